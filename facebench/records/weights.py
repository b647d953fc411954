"""Weights files: safetensors, with the training's record and a checksum as metadata."""

import base64
import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from facebench.errors import FacebenchError
from facebench.files import MIB, digest, reading, writing
from facebench.geometry import Array
from facebench.records.training import Training, parse_training

WEIGHTS_FILE = "weights.safetensors"
MAX_BYTES = 8192 * MIB


@dataclass(frozen=True)
class Weights:
    """`half` says that the matrices were rounded to half precision after training.

    `seen` holds the `Faces.picture_keys` of all that was trained on, so that no test repeats one.
    """

    training: Training
    arrays: dict[str, Array]
    half: bool = False
    seen: Array = field(default_factory=lambda: np.zeros(0, np.uint64))

    def halved(self) -> "Weights":
        def shrink(array: Array) -> Array:
            large = array.dtype == np.float32 and array.ndim > 1 and array.size > 1024
            return array.astype(np.float16) if large else array

        return replace(self, arrays={k: shrink(v) for k, v in self.arrays.items()}, half=True)


def pack_keys(keys: Array) -> str:
    return base64.b64encode(keys.astype("<u8").tobytes()).decode()


def unpack_keys(text: str) -> Array:
    return np.frombuffer(base64.b64decode(text), "<u8")


def checksum(arrays: dict[str, Array]) -> str:
    return digest(*(arrays[name].tobytes() for name in sorted(arrays)))


def write_weights(path: Path, weights: Weights) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in weights.arrays.items()}
    metadata = {
        "facebench": json.dumps(weights.training.content()),
        "checksum": checksum(arrays),
        "half": json.dumps(weights.half),
        "seen": pack_keys(weights.seen),
    }
    with writing(path) as partial:
        partial.write_bytes(save(arrays, metadata))


def read_weights(model: Path) -> Weights:
    """Read a weights file, or the one in a run's folder."""
    path = model / WEIGHTS_FILE if model.is_dir() else model
    with reading(path, "facebench weights", MAX_BYTES), safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        training = parse_training(metadata["facebench"], path)
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if checksum(arrays) != metadata["checksum"]:
            raise FacebenchError(f"{path}: the weights are damaged; their checksum does not match")
        seen = unpack_keys(metadata.get("seen", ""))
        return Weights(training, arrays, json.loads(metadata["half"]), seen)
