"""Landmarks drawn on faces. Images are RGB bytes."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facebench.errors import FacebenchError
from facebench.files import writing
from facebench.geometry import Array, Crop
from facebench.pipeline.crop import cut

BLUE, ORANGE, WHITE = (86, 180, 233), (255, 159, 0), (255, 255, 255)
Colour = tuple[int, int, int]
SUBPIXEL = 4


def dots(image: Array, points: Array, colour: Colour, radius: float = 1.6) -> None:
    for x, y in np.round(np.clip(points, -1e6, 1e6) * 2**SUBPIXEL).astype(int).tolist():
        cv2.circle(image, (x, y), round(radius * 2**SUBPIXEL), colour, -1, cv2.LINE_AA, SUBPIXEL)


def rectangle(image: Array, box: Array, colour: Colour = WHITE, width: int = 1) -> None:
    x1, y1, x2, y2 = np.round(box).astype(int).tolist()
    cv2.rectangle(image, (x1, y1), (x2, y2), colour, width)


def tile(
    image: Array,
    box: Array,
    shapes: Sequence[tuple[Array, Colour]],
    caption: str,
    crop: Crop | None = None,
) -> Array:
    """A face with its box and some shapes, all given in the image's frame, above a caption."""
    crop = crop or Crop(size=192, margin=1.5)
    frame = crop.frame(box)
    pixels = cut(image, frame, crop).copy()
    rectangle(pixels, frame.to_crop(box.reshape(2, 2)).ravel())
    for points, colour in shapes:
        dots(pixels, frame.to_crop(points), colour)
    strip = np.zeros((18, crop.size, 3), np.uint8)
    cv2.putText(
        strip,
        caption[-crop.size // 6 :],
        (3, 13),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.36,
        WHITE,
        1,
        cv2.LINE_AA,
    )
    return np.vstack([pixels, strip])


def sheet(tiles: Sequence[Array], across: int = 8) -> Array:
    across = min(across, len(tiles))
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % across)]
    return np.vstack([np.hstack(padded[i : i + across]) for i in range(0, len(padded), across)])


def save_picture(path: Path, image: Array) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise FacebenchError(f"{path}: a picture is written as .png or .jpg")
    with writing(path) as partial:
        Image.fromarray(image).save(partial)
