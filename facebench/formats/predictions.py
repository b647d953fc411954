"""Prediction files: any format of landmarks, or a folder of `.pts` files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facebench.errors import FacebenchError
from facebench.files import walk, write_json, write_text, writing
from facebench.formats.csv_points import write_csv as write_csv
from facebench.formats.entry import READABLE
from facebench.formats.landmarks import read_entries
from facebench.formats.pts import format_pts, read_pts
from facebench.geometry import Array

Predictions = list[tuple[str, Array]]
"""Each face's id as it was written, and its (points, 2)."""


def usual_origin(path: Path) -> int:
    """`.pts` files count pixels from 1, and the other formats from 0."""
    return int(path.is_dir() or path.suffix.lower() == ".pts")


def read_predictions(path: Path, origin: int | None = None) -> Predictions:
    """Read any of the formats, as 0-based points."""
    if path.is_dir():
        files = [file for file in walk(path) if file.suffix.lower() == ".pts"]
        found = [(file.relative_to(path).as_posix(), read_pts(file)) for file in files]
    else:
        entries = [entry for entry in read_entries(path) if not entry.left_out]
        faces_in = Counter(entry.name for entry in entries if entry.key)
        found = [
            (f"{entry.name}#{entry.key}" if faces_in[entry.name] > 1 else entry.name, entry.points)
            for entry in entries
        ]
    if not found:
        raise FacebenchError(f"{path}: it holds no predictions. facebench reads {READABLE}")
    shift = usual_origin(path) if origin is None else origin
    return [(face, points - shift) for face, points in found] if shift else found


def write_predictions(path: Path, ids: Sequence[str], points: Array) -> None:
    """Write (faces, points, 2) in the format of `path`'s extension.

    With none, it is a folder of `.pts` files. Those are 1-based; the other formats are 0-based.
    """
    suffix = path.suffix.lower()
    if suffix == ".csv":
        with writing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, ids, points)
    elif suffix == ".json":
        write_json(path, dict(zip(ids, points.tolist(), strict=True)))
    elif suffix == ".npz":
        with writing(path) as partial, partial.open("wb") as binary:
            np.savez(binary, ids=np.array(ids), points=points)
    elif suffix == ".pts" and len(ids) == 1:
        write_text(path, format_pts(points[0] + 1))
    elif suffix == "":
        if any(".." in Path(face).parts or Path(face).is_absolute() for face in ids):
            raise FacebenchError(f"{path}: an id leads outside this folder; write a .csv file")
        for face, shape in zip(ids, points, strict=True):
            write_text(path / f"{face}.pts", format_pts(shape + 1))
    else:
        raise FacebenchError(
            f"{path}: write .csv, .json, .npz, .pts (one face), or a folder for a .pts file a face"
        )
