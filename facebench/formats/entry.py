"""What every reader of landmarks yields, for labels and predictions alike."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facebench.errors import FacebenchError
from facebench.geometry import Array

READABLE = "CSV, JSON (COCO keypoints, or ids with points), dlib's XML, .npz with ids, and .pts"
ID_NAMES = (
    *("id", "image", "filename", "file", "path", "name", "file_name", "image_name", "image_path"),
    *("image_file", "img", "img_name", "img_path", "file_path", "filepath", "input", "image_id"),
)
"""What tools call the column or key that says which face is meant."""


class Entry(NamedTuple):
    """One face as a file has it: (points, 2) and a box (x1, y1, x2, y2), in the file's origin.

    `name` is its image or id, and `key` tells apart the faces of one image. `size` is the image's
    stated width and height. `labelled` and `occluded` flag points, where the format does.
    `left_out` says why an entry is no face.
    """

    name: str
    points: Array
    key: str = ""
    box: Array | None = None
    size: tuple[int, int] | None = None
    labelled: Array | None = None
    occluded: Array | None = None
    left_out: str = ""


NO_POINTS = np.empty((0, 2))


class OtherKindError(FacebenchError):
    """A file is sound as far as we know, but is not one of landmarks that facebench reads."""

    def __init__(self, path: Path, kind: str) -> None:
        super().__init__(f"{path}: it is {kind}. facebench reads {READABLE}")
        self.kind = kind


class NoPointsError(FacebenchError):
    """A file of a kind that we read is empty."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: it holds no points")


def as_points(face: str, values: Any) -> Array:
    """Accept rows of (x, y), rows of (x, y, depth or score), or x0, y0, x1, y1, ... in a row."""
    try:
        points = np.asarray(values, float)
    except (TypeError, ValueError):
        raise ValueError(f"the points of {face} are not (x, y) numbers") from None
    if points.ndim == 1 and len(points) % 2 == 0:
        return points.reshape(-1, 2)
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise ValueError(f"the points of {face} have the shape {points.shape}, not (points, 2)")
    return points[:, :2]
