"""The anti-aliased crop of a decoded image. It needs OpenCV alone."""

import math

import cv2
import numpy as np

from facebench.geometry import Array, Crop, Frame, Pixels

BILINEAR_REACH = 1.25
"""The widest spacing of bilinear samples, in pixels, that does not alias visibly."""
QUICK_REACH = 2.0
"""That of a quick crop, where a little aliasing costs a network next to nothing."""
BORDERS = {"edge": cv2.BORDER_REPLICATE, "mirror": cv2.BORDER_REFLECT}


def cut(image: Pixels, frame: Frame, crop: Crop, angle: float = 0.0, quick: bool = False) -> Array:
    """Return the (size, size, channels) bytes of one crop of an RGB image.

    Only the face's region is touched. It is halved until two bilinear samples a crop pixel cover
    it, so every image pixel counts.

    With an `angle`, the frame is turned clockwise about its origin by that many radians. With
    `quick`, one sample serves for each pixel, and a large face is thinned out rather than halved,
    so that the time does not grow with its size. Training and benchmarks use neither.
    """
    (x, y), (across, down) = frame.origin.tolist(), frame.step.tolist()
    height, width = image.shape[:2]
    reach = QUICK_REACH if quick else 2 * BILINEAR_REACH
    factor = 1 << max(0, math.ceil(math.log2(math.sqrt(across * down) / reach)))
    factor = min(factor, 1 << (min(height, width).bit_length() - 1))
    # How far the image's x and y move for one column, and for one row, of the crop.
    cos, sin = math.cos(angle), math.sin(angle)
    x_column, x_row, y_column, y_row = across * cos, -down * sin, across * sin, down * cos

    left, right = _span(x, x_column, x_row, crop.size, factor, width)
    top, bottom = _span(y, y_column, y_row, crop.size, factor, height)
    pixels, halvings = image[top:bottom, left:right], factor.bit_length() - 1
    if quick and factor > 2:  # The mean of the central four pixels of each block.
        size = (right - left) // factor, (bottom - top) // factor
        pixels, halvings = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), 0
    if crop.grey:
        # Copying first halves the time: a copy fetches scattered rows from memory far faster.
        pixels = cv2.cvtColor(pixels.copy(), cv2.COLOR_RGB2GRAY)
    for _ in range(halvings):
        pixels = _halve(pixels)

    samples = 2 if not quick and max(across, down) > BILINEAR_REACH * factor else 1
    inset = (1 - 1 / samples) / 2
    first_x = (x - (x_column + x_row) * inset - left + 0.5) / factor - 0.5
    first_y = (y - (y_column + y_row) * inset - top + 0.5) / factor - 0.5
    shrink = samples * factor
    matrix = [
        [x_column / shrink, x_row / shrink, first_x],
        [y_column / shrink, y_row / shrink, first_y],
    ]
    shape, flags = (crop.size * samples,) * 2, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(pixels, np.array(matrix), shape, None, flags, BORDERS[crop.padding])
    if samples == 2:
        pixels = _halve(pixels)
    return pixels.reshape(crop.size, crop.size, -1)


def _span(
    origin: float, column: float, row: float, size: int, factor: int, length: int
) -> tuple[int, int]:
    """The pixels that a crop needs along one axis: within the image, a multiple of `factor`."""
    spare = abs(column) + abs(row) + 2 * factor
    lowest = origin + min(column, row, column + row, 0) * size
    highest = origin + max(column, row, column + row, 0) * size
    start = min(max(int(lowest - spare), 0), length - factor)
    end = min(max(int(highest + spare), start + factor), length)
    return start, end - (end - start) % factor


def _halve(pixels: Array) -> Array:
    """Average blocks of 2x2, which OpenCV does far faster than any other shrinking."""
    height, width = pixels.shape[:2]
    return cv2.resize(pixels, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
