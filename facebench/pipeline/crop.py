"""The anti-aliased crop of a decoded image. It needs OpenCV alone."""

import math

import cv2
import numpy as np

from facebench.geometry import Array, Crop, Frame, Pixels

BILINEAR_REACH = 1.25
"""The widest spacing of bilinear samples, in pixels, that does not alias visibly."""


def cut(image: Pixels, frame: Frame, crop: Crop) -> Array:
    """Return the (size, size, channels) bytes of one crop of an RGB image.

    Only the face's region is touched. It is halved until two bilinear samples a crop pixel cover
    it, so every image pixel counts. Beyond its edges the image is mirrored, since a blank border
    would tell a network where the face is.
    """
    (x, y), (across, down) = frame.origin.tolist(), frame.step.tolist()
    step = math.sqrt(across * down)
    factor = 1 << max(0, math.ceil(math.log2(step / (2 * BILINEAR_REACH))))
    factor = min(factor, 1 << (min(image.shape[:2]).bit_length() - 1))
    left, right = _span(x, across, crop.size, factor, image.shape[1])
    top, bottom = _span(y, down, crop.size, factor, image.shape[0])
    pixels = image[top:bottom, left:right]
    if crop.grey:
        # Copying first halves the time: a copy fetches scattered rows from memory far faster.
        pixels = cv2.cvtColor(pixels.copy(), cv2.COLOR_RGB2GRAY)
    for _ in range(factor.bit_length() - 1):
        pixels = _halve(pixels)

    samples = 2 if max(across, down) > BILINEAR_REACH * factor else 1
    inset = (1 - 1 / samples) / 2
    matrix = [
        [across / samples / factor, 0, (x - across * inset - left + 0.5) / factor - 0.5],
        [0, down / samples / factor, (y - down * inset - top + 0.5) / factor - 0.5],
    ]
    shape, flags = (crop.size * samples,) * 2, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(pixels, np.array(matrix), shape, None, flags, cv2.BORDER_REFLECT)
    return (_halve(pixels) if samples == 2 else pixels).reshape(crop.size, crop.size, -1)


def _span(origin: float, step: float, size: int, factor: int, length: int) -> tuple[int, int]:
    """The pixels that a crop needs along one axis: within the image, a multiple of `factor`."""
    spare = step + 2 * factor
    start = min(max(int(origin - spare), 0), length - factor)
    end = min(max(int(origin + step * size + spare), start + factor), length)
    return start, end - (end - start) % factor


def _halve(pixels: Array) -> Array:
    """Average blocks of 2x2, which OpenCV does far faster than any other shrinking."""
    height, width = pixels.shape[:2]
    return cv2.resize(pixels, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
