"""Landmarks drawn on faces. Images are RGB bytes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facebench.errors import FacebenchError
from facebench.files import writing
from facebench.geometry import Array, Crop, box_side, extent
from facebench.pipeline.crop import cut

BLUE, ORANGE, WHITE = (86, 180, 233), (255, 159, 0), (255, 255, 255)
Colour = tuple[int, int, int]
SUBPIXEL = 4
FONT = cv2.FONT_HERSHEY_SIMPLEX


def dots(image: Array, points: Array, colour: Colour, radius: float = 1.6) -> None:
    """Draw those of (points, 2) that are not NaN."""
    placed = points[np.isfinite(points).all(-1)].clip(-1e6, 1e6)
    for x, y in np.round(placed * 2**SUBPIXEL).astype(int).tolist():
        cv2.circle(image, (x, y), round(radius * 2**SUBPIXEL), colour, -1, cv2.LINE_AA, SUBPIXEL)


def rectangle(image: Array, box: Array, colour: Colour = WHITE, width: int = 1) -> None:
    x1, y1, x2, y2 = np.round(box).astype(int).tolist()
    cv2.rectangle(image, (x1, y1), (x2, y2), colour, width)


def annotated(image: Array, shapes: Mapping[int, Array], boxes: Iterable[Array] = ()) -> Array:
    """A copy with the boxes and each face's (points, 2), and its number if there are several."""
    picture = image.copy()
    for box in boxes:
        rectangle(picture, box, width=max(1, round(float(box_side(box)) / 200)))
    for number, points in shapes.items():
        if not np.isfinite(points).all():
            continue
        span = extent(points)
        side = float(box_side(span))
        dots(picture, points, ORANGE, max(0.6, side / 100))
        if len(shapes) > 1:
            corner = round(span[0]), round(span[1] - side / 10)
            size, width = max(0.35, side / 150), max(1, round(side / 100))
            cv2.putText(picture, str(number), corner, FONT, size, BLUE, width, cv2.LINE_AA)
    return picture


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
    cv2.putText(strip, caption[-crop.size // 6 :], (3, 13), FONT, 0.36, WHITE, 1, cv2.LINE_AA)
    return np.vstack([pixels, strip])


def sheet(tiles: Sequence[Array], across: int = 8) -> Array:
    across = min(across, len(tiles))
    blanks = -len(tiles) % across
    padded = list(tiles) + [np.zeros_like(tiles[0])] * blanks
    rows = [np.hstack(padded[at : at + across]) for at in range(0, len(padded), across)]
    return np.vstack(rows)


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise FacebenchError(f"{path}: a picture is written as .png or .jpg")


def save_picture(path: Path, image: Array) -> None:
    check_picture_name(path)
    with writing(path) as partial:
        # PNG's usual level takes several times as long, for a file a tenth smaller.
        Image.fromarray(image).save(partial, compress_level=1, quality=90)
