"""Prediction from an exported ONNX file, without torch."""

import json
from pathlib import Path

import numpy as np

from facebench.config.settings import validated
from facebench.errors import FacebenchError
from facebench.files import MIB, digest, reading
from facebench.geometry import Array, Crop
from facebench.inference.aligner import CropAligner
from facebench.inference.sessions import open_session
from facebench.methods.output import Output
from facebench.notes import Note
from facebench.records import format1
from facebench.records.training import DEFAULT_VARIANT, parse_training
from facebench.records.weights import unpack_keys

CHECKSUM_MARK = b"facebench-checksum:"


class OnnxAligner(CropAligner):
    """The file holds one variant and scheme, the crop rule, and the training's record."""

    def __init__(
        self, path: Path, variant: str | None = None, scheme: str | None = None, device: str = "cpu"
    ) -> None:
        with reading(path, "a model that facebench exported", 2048 * MIB):
            content = path.read_bytes()
            self.session = open_session(content, device)
            stored = self.session.get_modelmeta().custom_metadata_map
            training = parse_training(stored["facebench"], path)
            if stamped(content) != content:
                raise FacebenchError(f"{path}: the model is damaged; its checksum does not match")
            crop = validated(Crop, format1.crop(json.loads(stored["crop"])), path)
            super().__init__(training, crop)
            self.only_output = Output(stored["variant"], stored["scheme"])
            self.stored_extent = json.loads(stored.get("usual_extent", "null"))
            self.select(variant, scheme)
            self.primary_variant = stored.get("primary_variant", DEFAULT_VARIANT)
            self.seen = unpack_keys(stored.get("seen", ""))
            self.other_code = stored.get("other_code", "")
            kinds = ["exported", *stored.get("notes", "").split()]
            self.notes = tuple(Note(kind) for kind in kinds)

    def outputs(self) -> list[Output]:
        return [self.only_output]

    def usual_extent(self) -> Array:
        return np.array(self.stored_extent) if self.stored_extent else super().usual_extent()

    def run(self, crops: Array) -> Array:
        points: Array = self.session.run(["points"], {"crops": crops})[0]
        return points

    def run_all(self, crops: Array) -> dict[Output, Array]:
        return {self.output: self.run(crops)}


def stamped(content: bytes) -> bytes:
    """Set the 16 digits after the checksum's mark to the hash of everything around them."""
    before, mark, after = content.rpartition(CHECKSUM_MARK)
    return before + mark + digest(before, after[16:]).encode() + after[16:]
