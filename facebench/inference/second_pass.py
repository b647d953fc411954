"""The second pass: where the points disagree with their crop, crop again from them, upright.

A model has learnt where a face lies in its crop. A box of another kind puts the face elsewhere, and
the points then come out part of the way there.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facebench.geometry import Array, Crop, Frame, extent
from facebench.pipeline.crop import cut
from facebench.schemes import Scheme

MAX_PASSES = 6
CLOSER = 1.03
"""Crops from points are this much tighter than usual, which did best on validation faces."""
MAX_ZOOM = 2.0
"""The most that one crop is larger or smaller than the one before it."""


class Tolerance(NamedTuple):
    """How far points may be from their usual place: in its sides, as a ratio, and in radians."""

    shift: float
    scale: float
    roll: float


FITS = Tolerance(shift=0.07, scale=1.1, roll=math.radians(25))
"""For a box that was given. Most boxes of the model's own kind are within it."""
SETTLED = Tolerance(shift=0.03, scale=1.04, roll=math.radians(5))
"""For a crop that was made from points."""


class Window(NamedTuple):
    """One crop: a frame that is turned clockwise about its origin by `angle` radians."""

    frame: Frame
    angle: float = 0.0

    def to_image(self, points: Array) -> Array:
        """(points, 2), from crop pixels to the image's frame."""
        offsets = self.frame.step * points
        if self.angle:
            offsets = _turned(offsets, self.angle)
        placed: Array = self.frame.origin + offsets
        return placed


class SecondPass:
    """`run` maps (faces, size, size, channels) bytes to (faces, points, 2) in crop pixels.

    `usual` is the box that a training face's points span on average, in crop pixels.
    """

    def __init__(
        self, run: Callable[[Array], Array], crop: Crop, scheme: Scheme, usual: Array
    ) -> None:
        self.run, self.crop, self.scheme = run, crop, scheme
        self.centre, self.sides = (usual[:2] + usual[2:]) / 2, (usual[2:] - usual[:2]) * CLOSER
        self.x, self.y = self.centre.tolist()
        self.side = math.sqrt(self.sides.prod())
        self.level_pairs = [scheme.outer_eyes] if scheme.outer_eyes else scheme.mirror_pairs

    def locate(self, image: Array, windows: list[Window], tolerance: Tolerance | None) -> Array:
        """(faces, points, 2) in the image's frame. Each pass is one batch of the unsettled faces.

        With no tolerance there is one pass, on the very crops that a benchmark makes.
        """
        found = np.empty((len(windows), self.scheme.points, 2))
        waiting, quick = list(enumerate(windows)), tolerance is not None
        for _ in range(MAX_PASSES):
            crops = [cut(image, frame, self.crop, angle, quick) for _, (frame, angle) in waiting]
            shapes, unsettled = self.run(np.array(crops)), []
            for index, (row, window) in enumerate(waiting):
                found[row] = window.to_image(shapes[index])
                if tolerance and self.disagrees(shapes[index], tolerance):
                    unsettled.append((row, self.window_around(found[row], window)))
            if not unsettled:
                break
            waiting, tolerance = unsettled, SETTLED
        return found

    def disagrees(self, points: Array, tolerance: Tolerance) -> bool:
        """Whether (points, 2) in crop pixels lie elsewhere than the model is used to a face."""
        # On lists, since every prediction comes here and NumPy is slow to start on so few numbers.
        xs, ys = points.T.tolist()
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        shift = math.hypot((left + right) / 2 - self.x, (top + bottom) / 2 - self.y) / self.side
        scale = math.sqrt((right - left) * (bottom - top)) / self.side
        fits = (
            shift <= tolerance.shift
            and 1 / tolerance.scale <= scale <= tolerance.scale
            and abs(self.roll(xs, ys)) <= tolerance.roll
        )
        return not fits and bool(np.isfinite(points).all())

    def roll(self, xs: list[float], ys: list[float]) -> float:
        """How far a face is turned clockwise, in radians, up to a quarter turn either way."""
        # Squaring doubles each angle, so that it does not matter which point of a pair is left.
        doubled = sum(complex(xs[a] - xs[b], ys[a] - ys[b]) ** 2 for a, b in self.level_pairs)
        return math.atan2(doubled.imag, doubled.real) / 2

    def window_around(self, points: Array, last: Window | None = None) -> Window:
        """The crop in which (points, 2) of an image are upright and in their usual place."""
        angle = self.roll(*points.T.tolist())
        box = extent(_turned(points, -angle))
        step = (box[2:] - box[:2]) / self.sides
        if self.crop.keep_aspect:
            step[:] = math.sqrt(step[0] * step[1])
        if last is not None:
            step = step.clip(last.frame.step / MAX_ZOOM, last.frame.step * MAX_ZOOM)
        origin = _turned((box[:2] + box[2:]) / 2 - step * self.centre, angle)
        return Window(Frame(origin, step), angle)


def _turned(points: Array, angle: float) -> Array:
    """(..., 2) points, turned clockwise about (0, 0) as an image is seen."""
    cos, sin = math.cos(angle), math.sin(angle)
    return points @ np.array([[cos, sin], [-sin, cos]])
