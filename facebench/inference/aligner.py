"""Aligners map images and boxes to points. Evaluation and prediction take any of them."""

from pathlib import Path
from typing import Any

import numpy as np

from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError, choose
from facebench.formats.images import MAX_SIDE, ImageFile, as_rgb
from facebench.geometry import Array, Crop, Frame
from facebench.methods.output import Output
from facebench.notes import Note
from facebench.pipeline.cache import cached_crops
from facebench.pipeline.crop import cut
from facebench.records.training import Training
from facebench.schemes import Scheme

BATCH = 64
MAX_BOX = 10
"""The most that a box's side may be, in multiples of its image's longer side."""


class Aligner:
    """Call it with an image and a box to get that face's landmarks.

    Points are in the image's frame. With `may_miss`, those of a face that was not found are NaN.
    """

    may_miss = False

    def __init__(self, training: Training) -> None:
        self.training = training
        self.seen: Array = np.zeros(0, np.uint64)
        """The keys of the pictures that it was trained on, where they are known."""
        self.notes: tuple[Note, ...] = ()
        """How it differs from its run's own weights and code."""
        self.other_code = ""

    def outputs(self) -> list[Output]:
        """All that it predicts, the primary first."""
        raise NotImplementedError

    def align(self, faces: Faces, boxes: Array) -> dict[Output, Array]:
        """Every output for a dataset's faces, as (faces, points, 2). It reads no label."""
        raise NotImplementedError

    def locate(self, image: Array, boxes: Array) -> Array:
        """The selected output for RGB bytes and (boxes, 4), as (boxes, points, 2)."""
        raise NotImplementedError

    def notes_on(self, dataset: str) -> tuple[Note, ...]:
        """What must be said beside its figures on a test set."""
        return self.notes

    def select(self, variant: str | None = None, scheme: str | None = None) -> None:
        """Choose the output that `locate` and a call return. By default it is the primary."""
        outputs = self.outputs()
        self.primary_variant = outputs[0].variant
        variants = dict.fromkeys(output.variant for output in outputs)
        variant = choose("variant", variant or self.primary_variant, variants)
        schemes = [output.scheme for output in outputs if output.variant == variant]
        self.output = Output(variant, choose("scheme", scheme or schemes[0], schemes))
        self.scheme: Scheme = next(s for s in self.training.schemes if s.name == self.output.scheme)

    def __call__(self, image: Array | Path | str, box: Any) -> Array:
        """Return (points, 2) for one box, or (boxes, points, 2) for several.

        `image` is a file, or RGB or grey bytes. A box is (x1, y1, x2, y2). All is 0-based.
        """
        pixels, given = _pixels(image), np.asarray(box, float)
        if not given.size:
            return np.zeros((0, self.scheme.points, 2))
        if given.ndim > 2 or given.shape[-1:] != (4,):
            raise FacebenchError(
                f"a box is (x1, y1, x2, y2), but these have the shape {given.shape}"
            )
        boxes = given.reshape(-1, 4)
        for one in boxes:
            _check_box(one, pixels)
        points = self.locate(pixels, boxes)
        return points[0] if given.ndim == 1 else points

    def on_faces(self, faces: Faces) -> Array:
        """The selected output for a dataset's faces, from their images and boxes."""
        return self.align(faces, faces.boxes)[self.output]


class CropAligner(Aligner):
    """An aligner whose model sees one fixed crop of each box."""

    def __init__(self, training: Training, crop: Crop) -> None:
        super().__init__(training)
        self.crop = crop

    def run_all(self, crops: Array) -> dict[Output, Array]:
        """(faces, size, size, channels) bytes -> (faces, points, 2) in crop pixels, by output."""
        raise NotImplementedError

    def run(self, crops: Array) -> Array:
        return self.run_all(crops)[self.output]

    def align(self, faces: Faces, boxes: Array) -> dict[Output, Array]:
        crops, frame = cached_crops(faces, boxes, self.crop), self.crop.frame(boxes)
        batches = [self.run_all(crops[at : at + BATCH]) for at in range(0, len(crops), BATCH)]
        found = {}
        for output in batches[0]:
            points = np.concatenate([batch[output] for batch in batches])
            found[output] = frame.to_image(points.astype(np.float64))
        return found

    def locate(self, image: Array, boxes: Array) -> Array:
        frames = self.crop.frame(boxes)
        crops = [cut(image, Frame(*frame), self.crop) for frame in zip(*frames, strict=True)]
        points: Array = frames.to_image(self.run(np.array(crops)))
        return points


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
