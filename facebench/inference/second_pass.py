"""The second pass: where the points disagree with their crop, crop again from them, upright.

A model has learnt where a face lies in its crop. A box of another kind puts the face elsewhere, and
the points then come out part of the way there.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facebench.geometry import Array, Crop, Frame, box_side, extent
from facebench.pipeline.crop import cut
from facebench.schemes import Scheme

MAX_PASSES = 6
CLOSER = 1.03
"""Crops from points are this much tighter than usual, which did best on validation faces."""
MAX_TALLER = 1.12
"""How much taller than its points a tall box may be. In a head box a model can lose the face, and
its points then fill the crop as usual, so that only the box's shape gives it away."""
MAX_WOBBLE = 0.02
"""Points that moved by more of their side in the last pass may have settled on a wrong fit."""
ANOTHER_FIT = 0.2
"""Two sets of points this far apart, in sides, cannot both be right."""
FACE_IN_HEAD = np.array([[0.15, 0.33], [0.85, 0.95]])
"""The corners of a face within a head box, as shares of its width and height."""
MAX_ZOOM = 2.5
"""The most that a later crop is larger or smaller than the first. Beyond it the model has lost the
face, as in a full profile, and the first pass stands."""


class Tolerance(NamedTuple):
    """How far points may be from their usual place: in its sides, as a ratio, and in radians."""

    shift: float
    scale: float
    roll: float


FITS = Tolerance(shift=0.07, scale=1.1, roll=math.radians(25))
"""For a box that was given. Most boxes of the model's own kind are within it."""
SETTLED = Tolerance(shift=0.03, scale=1.04, roll=math.radians(5))
"""For a crop that was made from points."""
NEVER = Tolerance(shift=-1, scale=1, roll=0)
"""No points meet it, so there is a second pass to measure their wobble by."""


class Window(NamedTuple):
    """One crop: a frame that is turned clockwise about its origin by `angle` radians.

    If it was made from a tall box, `tallness` is that box's height over its width.
    """

    frame: Frame
    angle: float = 0.0
    tallness: float = 0.0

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
        self.tallness = float(self.sides[1] / self.sides[0])
        self.level_pairs = [scheme.outer_eyes] if scheme.outer_eyes else scheme.mirror_pairs

    def from_boxes(self, image: Array, boxes: Array, tolerance: Tolerance | None) -> Array:
        """(faces, 4) -> (faces, points, 2), both in the image's frame.

        Where the points stay unsure, the box is also tried as a head's. If that gives quite another
        fit, the steadier one wins.
        """
        found, wobble = self.settle(image, [self.window_on(box) for box in boxes], tolerance)
        unsure = [row for row, moved in enumerate(wobble) if moved > MAX_WOBBLE]
        if unsure:
            low, high = boxes[unsure, None, :2], boxes[unsure, None, 2:]
            inner = (low + FACE_IN_HEAD * (high - low)).reshape(-1, 4)
            others = self.settle(image, [self.window_on(box) for box in inner], NEVER)
            for row, points, moved in zip(unsure, *others, strict=True):
                apart = np.hypot(*(points - found[row]).T).mean()
                if moved < wobble[row] and apart > ANOTHER_FIT * box_side(extent(points)):
                    found[row] = points
        return found

    def settle(
        self, image: Array, windows: list[Window], tolerance: Tolerance | None
    ) -> tuple[Array, list[float]]:
        """(faces, points, 2) in the image, and by what share of its side each face last moved.

        Each pass is one batch, of the faces that have not settled yet. With no tolerance there is
        one pass, on the very crops that a benchmark makes.
        """
        found, wobble = np.empty((len(windows), self.scheme.points, 2)), [0.0] * len(windows)
        waiting, quick = list(enumerate(windows)), tolerance is not None
        first_pass: dict[int, Array] = {}
        for passes_done in range(MAX_PASSES):
            crops = [cut(image, w.frame, self.crop, w.angle, quick) for _, w in waiting]
            shapes, unsettled = self.run(np.array(crops)), []
            for index, (row, window) in enumerate(waiting):
                points = window.to_image(shapes[index])
                if passes_done:
                    moves = (points - found[row]) / window.frame.step
                    wobble[row] = np.hypot(*moves.T).mean() / self.side
                found[row] = points
                if not tolerance or not self.disagrees(shapes[index], window, tolerance):
                    continue
                first_pass.setdefault(row, points)
                following = self.window_around(points)
                zoom = math.sqrt((following.frame.step / windows[row].frame.step).prod())
                if 1 / MAX_ZOOM <= zoom <= MAX_ZOOM:
                    unsettled.append((row, following))
                else:
                    found[row], wobble[row] = first_pass[row], math.inf
            if not unsettled:
                break
            waiting, tolerance = unsettled, SETTLED
        return found, wobble

    def disagrees(self, points: Array, window: Window, tolerance: Tolerance) -> bool:
        """Whether (points, 2) in crop pixels lie elsewhere than the model is used to a face."""
        # On lists, since every prediction comes here and NumPy is slow to start on so few numbers.
        xs, ys = points.T.tolist()
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        shift = math.hypot((left + right) / 2 - self.x, (top + bottom) / 2 - self.y) / self.side
        scale = math.sqrt((right - left) * (bottom - top)) / self.side
        fits = (
            shift <= tolerance.shift
            and 1 / tolerance.scale <= scale <= tolerance.scale
            and window.tallness * self.tallness * (right - left) <= MAX_TALLER * (bottom - top)
            and abs(self.roll(xs, ys)) <= tolerance.roll
        )
        return not fits and bool(np.isfinite(points).all())

    def roll(self, xs: list[float], ys: list[float]) -> float:
        """How far a face is turned clockwise, in radians, up to a quarter turn either way."""
        # Squaring doubles each angle, so that it does not matter which point of a pair is left.
        doubled = sum(complex(xs[a] - xs[b], ys[a] - ys[b]) ** 2 for a, b in self.level_pairs)
        return math.atan2(doubled.imag, doubled.real) / 2

    def window_on(self, box: Array) -> Window:
        x1, y1, x2, y2 = box.tolist()
        tallness = (y2 - y1) / (x2 - x1)
        is_tall = self.crop.keep_aspect and tallness > MAX_TALLER
        return Window(self.crop.frame(box), tallness=tallness if is_tall else 0.0)

    def window_around(self, points: Array) -> Window:
        """The crop in which (points, 2) of an image are upright and in their usual place."""
        angle = self.roll(*points.T.tolist())
        box = extent(_turned(points, -angle))
        step = (box[2:] - box[:2]) / self.sides
        if self.crop.keep_aspect:
            step[:] = math.sqrt(step[0] * step[1])
        origin = _turned((box[:2] + box[2:]) / 2 - step * self.centre, angle)
        return Window(Frame(origin, step), angle)


def _turned(points: Array, angle: float) -> Array:
    """(..., 2) points, turned clockwise about (0, 0) as an image is seen."""
    cos, sin = math.cos(angle), math.sin(angle)
    return points @ np.array([[cos, sin], [-sin, cos]])
