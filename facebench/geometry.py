"""Boxes, and the transform between an image and a crop.

A point is (x, y), 0-based, with pixel centres at whole numbers. A box is (x1, y1, x2, y2).
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from facebench.config.settings import STRICT
from facebench.errors import require

Array = NDArray[Any]


class Pixels(Protocol):
    """A (height, width, 3) image whose slices are arrays: an array, or something lazier."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, spans: tuple[slice, slice], /) -> Array: ...


class Frame(NamedTuple):
    """Where crops lie in their images: `image point = origin + step * crop point`.

    Both are (..., 2), as arrays or as tensors. Points are (..., points, 2).
    """

    origin: Any
    step: Any

    def to_image(self, points: Any) -> Any:
        return self.origin[..., None, :] + self.step[..., None, :] * points

    def to_crop(self, points: Any) -> Any:
        return (points - self.origin[..., None, :]) / self.step[..., None, :]


@dataclass(frozen=True)
class Crop:
    """The square image that a method sees: `size` pixels over `margin` times the box's side.

    With `keep_aspect` the side is the square root of the box's area. Without it, the box's width
    and height are each stretched to the square. Beyond the image, `padding` repeats its `edge`
    or shows its `mirror` image, in which a face at the edge has a twin.
    """

    __pydantic_config__ = STRICT

    size: int = 64
    margin: float = 1.3
    grey: bool = False
    keep_aspect: bool = True
    padding: Literal["edge", "mirror"] = "edge"

    def __post_init__(self) -> None:
        require(8 <= self.size <= 1024, f"crop size must be from 8 to 1024, not {self.size}")
        require(self.margin > 0, f"crop margin must be positive, not {self.margin}")

    @property
    def channels(self) -> int:
        return 1 if self.grey else 3

    def frame(self, boxes: Any) -> Frame:
        """The crops of (..., 4) boxes. Training, evaluation and prediction all come here."""
        low, high = boxes[..., :2], boxes[..., 2:]
        sides = high - low
        if self.keep_aspect:
            sides = (sides[..., :1] * sides[..., 1:]) ** 0.5 + 0 * sides
        step = sides * (self.margin / self.size)
        return Frame((low + high) / 2 - step * ((self.size - 1) / 2), step)


def extent(points: Array) -> Array:
    """(..., points, 2) -> (..., 4): the tightest boxes. Points that are NaN do not count."""
    rows = np.ascontiguousarray(np.swapaxes(points, -1, -2))  # Several times as fast to reduce.
    return np.concatenate([np.fmin.reduce(rows, -1), np.fmax.reduce(rows, -1)], -1)


def is_finite(points: Array) -> Array:
    """(faces, points, 2) -> (faces,): False for a face that was not found, or has a NaN."""
    return np.asarray(np.isfinite(points).all((1, 2)))


def box_side(boxes: Array) -> Array:
    """The square root of each box's area."""
    return np.sqrt((boxes[..., 2:] - boxes[..., :2]).prod(-1))


def has_area(boxes: Array) -> Any:
    return np.isfinite(boxes).all(-1) & (boxes[..., 2:] > boxes[..., :2]).all(-1)


def from_corner_and_size(boxes: Array) -> Array:
    """(x, y, width, height) -> (x1, y1, x2, y2)."""
    boxes = np.asarray(boxes, float)
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], -1)


def displace(boxes: Array, ids: Sequence[str], share: float) -> Array:
    """Move each box by `share` of its side, in a direction that its face's id fixes."""
    angles = np.array([zlib.crc32(face.encode()) for face in ids]) * (2 * np.pi / 2**32)
    shifts = np.stack([np.cos(angles), np.sin(angles)], -1) * share * box_side(boxes)[:, None]
    return boxes + np.tile(shifts, 2)


def align(points: Array, target: Array) -> Array:
    """Rotate, scale and move each of (..., points, 2) shapes onto `target`, in least squares."""
    source, goal = points @ [1, 1j], target @ [1, 1j]
    source = source - source.mean(-1, keepdims=True)
    factor = (source.conj() * goal).sum(-1) / (np.abs(source) ** 2).sum(-1)
    moved = source * factor[..., None] + goal.mean(-1, keepdims=True)
    return np.stack([moved.real, moved.imag], -1)
