"""The contract of a face detector."""

from typing import ClassVar

import numpy as np

from facebench.config.settings import Component, build
from facebench.errors import FacebenchError, require
from facebench.geometry import Array
from facebench.inference.boxes import box_fault
from facebench.registry import DETECTORS

DEFAULT_DETECTOR = "yunet"


class Detector(Component):
    """Implement `detect`. Its registered name is then a source of boxes for every dataset.

    Its boxes are cached by its code, its `version`, and the content of its settings of the type
    `Path`.
    """

    version: ClassVar[int] = 1

    def setup(self) -> None:
        """Load the model."""

    def detect(self, image: Array) -> Array:
        """(height, width, 3) RGB bytes -> (faces, 4), the surest first. It may be empty.

        A box is (x1, y1, x2, y2), 0-based, in the image's frame.
        """
        raise NotImplementedError


def make_detector(name: str) -> Detector:
    """A registered detector, before its `setup`."""
    detector: Detector = build(DETECTORS.get(name), {})
    is_detector = isinstance(detector, Detector)
    require(is_detector, f"detector '{name}' must be a subclass of facebench.Detector")
    return detector


def find_boxes(detector: Detector, image: Array) -> Array:
    """The (faces, 4) boxes that could be faces', the surest first.

    They are rounded to whole pixels, which hides the last bits of a machine's arithmetic.
    """
    boxes = np.asarray(detector.detect(image), float)
    if not boxes.size:
        return np.zeros((0, 4))
    if boxes.shape[1:] != (4,) or not (boxes[:, 2:] > boxes[:, :2]).all():
        raise FacebenchError(
            f"{type(detector).__name__}.detect must give (faces, 4) boxes as x1, y1, x2, y2, with "
            f"x1 < x2 and y1 < y2; it gave the shape {boxes.shape}, starting {boxes.ravel()[:4]}"
        )
    boxes = boxes.round()
    return boxes[[box_fault(box, image) is None for box in boxes.tolist()]]
