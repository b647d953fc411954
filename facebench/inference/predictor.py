"""What every predictor shares: from an image and boxes to crops, and from crop points back."""

from pathlib import Path
from typing import Any

import numpy as np

from facebench.datasets.faces import Faces
from facebench.datasets.images import MAX_SIDE, ImageFile, as_rgb
from facebench.errors import FacebenchError
from facebench.geometry import Array, Crop
from facebench.pipeline.cache import cached_crops
from facebench.pipeline.crop import cut
from facebench.records.training import Training
from facebench.schemes import Scheme

BATCH = 64
MAX_BOX = 10
"""The most that a box's side may be, in multiples of its image's longer side."""


class Predictor:
    """Call it with an image and a box to get that face's landmarks."""

    training: Training
    crop: Crop
    scheme: Scheme

    def run(self, crops: Array) -> Array:
        """(faces, size, size, channels) bytes -> (faces, points, 2) in crop pixels."""
        raise NotImplementedError

    def __call__(self, image: Array | Path | str, box: Any) -> Array:
        """Return (points, 2) for one box, or (boxes, points, 2) for several.

        `image` is a file, or RGB or grey bytes. A box is (x1, y1, x2, y2). All is 0-based.
        """
        pixels, boxes = _pixels(image), np.asarray(box, float)
        if boxes.ndim == 1 and len(boxes) == 4:
            _check_box(boxes, pixels)
            frame = self.crop.frame(boxes)
            points: Array = frame.to_image(self.run(cut(pixels, frame, self.crop)[None])[0])
            return points
        if boxes.size and boxes.shape[1:] != (4,):
            raise FacebenchError(
                f"a box is (x1, y1, x2, y2), but these have the shape {boxes.shape}"
            )
        return np.array([self(pixels, one) for one in boxes]).reshape(-1, self.scheme.points, 2)

    def on_faces(self, faces: Faces) -> Array:
        """(faces, points, 2) for a dataset's faces, from their images and boxes."""
        points = np.concatenate(
            [self.run(batch) for batch in crop_batches(faces, faces.boxes, self.crop)]
        )
        found: Array = self.crop.frame(faces.boxes).to_image(points)
        return found


def crop_batches(faces: Faces, boxes: Array, crop: Crop) -> list[Array]:
    crops = cached_crops(faces, boxes, crop)
    return [crops[start : start + BATCH] for start in range(0, len(crops), BATCH)]


def _pixels(image: Array | Path | str) -> Array:
    if isinstance(image, str | Path):
        return ImageFile(Path(image)).read()[0]
    pixels = np.asarray(image)
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
    if pixels.dtype != np.uint8 or not shaped or not 0 < max(pixels.shape) <= MAX_SIDE:
        raise FacebenchError(
            f"an image is (height, width, 3) RGB or (height, width) grey uint8, at most {MAX_SIDE} "
            f"a side, not {pixels.shape} {pixels.dtype}"
        )
    return pixels if pixels.shape[2:] == (3,) else as_rgb(pixels)


def _check_box(box: Array, pixels: Array) -> None:
    (x1, y1, x2, y2), (height, width) = box.tolist(), pixels.shape[:2]
    if not (x2 > x1 and y2 > y1):
        fault = "has no area; a box is x1, y1, x2, y2"
    elif x2 <= -0.5 or y2 <= -0.5 or x1 >= width - 0.5 or y1 >= height - 0.5:
        fault = f"lies wholly outside the {width}x{height} image"
    elif max(x2 - x1, y2 - y1) > MAX_BOX * max(width, height):
        fault = f"is more than {MAX_BOX} times as large as the {width}x{height} image"
    else:
        return
    raise FacebenchError(f"the box {x1:g},{y1:g},{x2:g},{y2:g} {fault}")
