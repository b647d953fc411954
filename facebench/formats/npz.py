"""Landmarks in NumPy's `.npz`: `ids` with `points`, or one array for each id."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facebench.errors import some
from facebench.files import MIB
from facebench.formats.entry import Entry, OtherKindError, as_points

MAX_UNPACKED = 512 * MIB
POINT_NAMES = ("points", "landmarks", "keypoints", "0")
"""The last is the first output in a run's predictions.npz."""


def read_npz(path: Path) -> Iterator[Entry]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
            raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED // MIB} MiB")
    with np.load(path, allow_pickle=False) as arrays:
        named = {name.lower(): name for name in arrays.files}
        if "ids" not in named:
            for name in arrays.files:
                values = arrays[name]
                if values.ndim > 2 or values.dtype.kind not in "iuf":
                    raise OtherKindError(path, f"a .npz without 'ids', only {some(arrays.files)}")
                yield Entry(name, as_points(name, values))
            return
        key = next((named[name] for name in POINT_NAMES if name in named), None)
        if key is None:
            raise OtherKindError(path, "a .npz without 'points'")
        ids, points = arrays[named["ids"]].astype(str).tolist(), arrays[key]
    if len(ids) != len(points):
        raise ValueError(f"it has {len(ids)} ids and {len(points)} sets of points")
    for face, values in zip(ids, points, strict=True):
        yield Entry(face, as_points(face, values))
