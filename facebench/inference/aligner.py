"""Aligners map images and boxes to points. Evaluation and prediction take any of them."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError, choose
from facebench.formats.images import MAX_SIDE, ImageFile, as_rgb, from_pil
from facebench.geometry import Array, Crop, extent, is_finite
from facebench.inference.boxes import box_fault
from facebench.inference.detection import DEFAULT_DETECTOR, Detector, find_boxes, make_detector
from facebench.inference.second_pass import FITS, SecondPass
from facebench.methods.output import Output
from facebench.notes import Note
from facebench.pipeline.cache import cached_crops
from facebench.records.training import Training
from facebench.schemes import Scheme

BATCH = 64
UNIT_BOX = np.array([0.0, 0.0, 1.0, 1.0])


class Aligner:
    """Call it with an image to get each face's landmarks, or with a box too for that face's.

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
        self.second_pass = True
        """Whether `locate` crops again where the points disagree with a box."""
        self.detector_name = DEFAULT_DETECTOR

    def outputs(self) -> list[Output]:
        """All that it predicts, the primary first."""
        raise NotImplementedError

    def align(self, faces: Faces, boxes: Array) -> dict[Output, Array]:
        """Every output for a dataset's faces, as (faces, points, 2). It reads no label."""
        pairs = zip(faces.images, boxes, strict=True)
        points = [self.locate(image.read()[0], box[None])[0] for image, box in pairs]
        return {self.output: np.array(points)}

    def locate(self, image: Array, boxes: Array) -> Array:
        """The selected output for RGB bytes and (boxes, 4), as (boxes, points, 2)."""
        raise NotImplementedError

    def follow(self, image: Array, shapes: Array) -> Array:
        """As `locate`, from the (faces, points, 2) that the faces had a moment ago."""
        return self.locate(image, extent(shapes))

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

    @cached_property
    def detector(self) -> Detector:
        """Loaded on first use, so that a call with a box needs no download."""
        detector = make_detector(self.detector_name)
        detector.setup()
        return detector

    def __call__(self, image: Any, box: Any = None) -> Array:
        """Return (points, 2) for one box, or (faces, points, 2) for several boxes or for none.

        `image` is a file, a PIL image, or RGB or grey bytes. A box is (x1, y1, x2, y2). All is
        0-based. With no box, the detector finds the faces, and they come from left to right.
        """
        pixels = _pixels(image)
        if box is None:
            return self.find(pixels)[1]
        given = np.asarray(box, float)
        if not given.size:
            return np.zeros((0, self.scheme.points, 2))
        if given.ndim > 2 or given.shape[-1:] != (4,):
            raise FacebenchError(
                f"a box is (x1, y1, x2, y2), but these have the shape {given.shape}"
            )
        boxes = given.reshape(-1, 4)
        for one in boxes.tolist():
            if fault := box_fault(one, pixels):
                raise FacebenchError(f"the box {','.join(f'{x:g}' for x in one)} {fault}")
        points = self.locate(pixels, boxes)
        return points[0] if given.ndim == 1 else points

    def find(self, image: Array) -> tuple[Array, Array]:
        """The (faces, 4) boxes and (faces, points, 2) of all faces in RGB bytes, left to right."""
        boxes = find_boxes(self.detector, image)
        if not len(boxes):
            return boxes, np.zeros((0, self.scheme.points, 2))
        boxes = boxes[np.argsort(boxes[:, 0] + boxes[:, 2], kind="stable")]
        points = self.locate(image, boxes)
        found = is_finite(points)
        return boxes[found], points[found]

    def on_faces(self, faces: Faces) -> Array:
        """The selected output for a dataset's faces, from their images and boxes."""
        return self.align(faces, faces.boxes)[self.output]


class CropAligner(Aligner):
    """An aligner whose model sees one fixed crop of each box."""

    def __init__(self, training: Training, crop: Crop) -> None:
        super().__init__(training)
        self.crop = crop

    def select(self, variant: str | None = None, scheme: str | None = None) -> None:
        super().select(variant, scheme)
        self.passes = SecondPass(self.run_in_batches, self.crop, self.scheme, self.usual_extent())

    def usual_extent(self) -> Array:
        """The box that a training face's points span, in crop pixels. By default, its own box."""
        corners: Array = self.crop.frame(UNIT_BOX).to_crop(UNIT_BOX.reshape(2, 2))
        return corners.ravel()

    def run_all(self, crops: Array) -> dict[Output, Array]:
        """(faces, size, size, channels) bytes -> (faces, points, 2) in crop pixels, by output."""
        raise NotImplementedError

    def run(self, crops: Array) -> Array:
        return self.run_all(crops)[self.output]

    def run_in_batches(self, crops: Array) -> Array:
        if len(crops) <= BATCH:
            return self.run(crops)
        starts = range(0, len(crops), BATCH)
        return np.concatenate([self.run(crops[at : at + BATCH]) for at in starts])

    def align(self, faces: Faces, boxes: Array) -> dict[Output, Array]:
        """Always one pass from each box: that is the benchmarks' protocol."""
        crops, frame = cached_crops(faces, boxes, self.crop), self.crop.frame(boxes)
        batches = [self.run_all(crops[at : at + BATCH]) for at in range(0, len(crops), BATCH)]
        found = {}
        for output in batches[0]:
            points = np.concatenate([batch[output] for batch in batches])
            found[output] = frame.to_image(points.astype(np.float64))
        return found

    def locate(self, image: Array, boxes: Array) -> Array:
        return self.passes.from_boxes(image, boxes, FITS if self.second_pass else None)

    def follow(self, image: Array, shapes: Array) -> Array:
        windows = [self.passes.window_around(shape) for shape in shapes]
        return self.passes.settle(image, windows, FITS if self.second_pass else None)[0]


def _pixels(image: Any) -> Array:
    if isinstance(image, str | Path):
        return ImageFile(Path(image)).read()[0]
    pixels = from_pil(image) if isinstance(image, Image) else np.asarray(image)
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
    if pixels.dtype != np.uint8 or not shaped or not pixels.size or max(pixels.shape) > MAX_SIDE:
        raise FacebenchError(
            f"an image is (height, width, 3) RGB or (height, width) grey uint8, at most {MAX_SIDE} "
            f"a side, not {pixels.shape} {pixels.dtype}"
        )
    return pixels if pixels.shape[2:] == (3,) else as_rgb(pixels)
