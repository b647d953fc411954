"""Which boxes can be a face's, and how boxes overlap. A box is (x1, y1, x2, y2) in pixels."""

from collections.abc import Sequence

import numpy as np

from facebench.geometry import Array, box_side

MIN_SIDE = 4
MAX_ASPECT = 4
MAX_SIZE = 10
"""The most that a box's side may be, in multiples of its image's longer side."""


def box_fault(box: Sequence[float], image: Array) -> str | None:
    """Why this cannot be the box of a face in the image, or None if it can."""
    x1, y1, x2, y2 = box
    height, width = image.shape[:2]
    if not (x2 > x1 and y2 > y1):
        return "has no area; a box is x1, y1, x2, y2"
    short, long = sorted((x2 - x1, y2 - y1))
    if long <= 1:
        return "is under one pixel; a box is in pixels, not in shares of the image"
    if short < MIN_SIDE:
        return f"is under {MIN_SIDE} pixels across, too small for a face"
    if x2 <= -0.5 or y2 <= -0.5 or x1 >= width - 0.5 or y1 >= height - 0.5:
        return f"lies wholly outside the {width}x{height} image"
    if long > MAX_SIZE * max(width, height):
        return f"is more than {MAX_SIZE} times as large as the {width}x{height} image"
    if long > MAX_ASPECT * short:
        return f"is more than {MAX_ASPECT} times as long as it is wide; a box is x1, y1, x2, y2"
    return None


def shared_area(first: Array, second: Array) -> Array:
    """(m, 4) and (n, 4) -> (m, n): the area that each pair has in common."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    areas: Array = (high - low).clip(0).prod(-1)
    return areas


def overlap(first: Array, second: Array) -> Array:
    """(m, 4) and (n, 4) -> (m, n): each pair's intersection over its union."""
    shared = shared_area(first, second)
    ratios: Array = shared / (box_side(first)[:, None] ** 2 + box_side(second) ** 2 - shared)
    return ratios
