"""Prediction from an exported ONNX file, without torch."""

import json
from pathlib import Path

from facebench.errors import FacebenchError, choose
from facebench.files import MIB, digest, reading
from facebench.geometry import Array, Crop
from facebench.inference.predictor import Predictor
from facebench.records.training import parse_training
from facebench.settings import validated

NEEDS_EXTRA = 'ONNX needs the onnx extra: pip install ".[onnx]" in facebench\'s folder'
CHECKSUM_MARK = b"facebench-checksum:"


class ExportedPredictor(Predictor):
    """The file holds one variant and scheme, the crop rule, and the training's record.

    One thread is the fastest for one face at a time.
    """

    def __init__(
        self, path: Path, variant: str | None = None, scheme: str | None = None, threads: int = 1
    ) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise FacebenchError(NEEDS_EXTRA) from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        with reading(path, "a model that facebench exported", 2048 * MIB):
            content = path.read_bytes()
            self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            stored = self.session.get_modelmeta().custom_metadata_map
            self.training = parse_training(stored["facebench"], path)
            if stamped(content) != content:
                raise FacebenchError(f"{path}: the model is damaged; its checksum does not match")
            self.crop = validated(Crop, json.loads(stored["crop"]), path)
            choose("variant", variant or stored["variant"], [stored["variant"]])
            name = choose("scheme", scheme or stored["scheme"], [stored["scheme"]])
            self.scheme = {s.name: s for s in self.training.schemes}[name]

    def run(self, crops: Array) -> Array:
        points: Array = self.session.run(["points"], {"crops": crops})[0]
        return points


def stamped(content: bytes) -> bytes:
    """Set the 16 digits after the checksum's mark to the hash of everything around them."""
    before, mark, after = content.rpartition(CHECKSUM_MARK)
    return before + mark + digest(before, after[16:]).encode() + after[16:]
