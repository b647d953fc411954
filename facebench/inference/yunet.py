"""The YuNet face detector (Wu, Peng and Yu, 2023), in ONNX Runtime."""

import hashlib
import math
import os
from pathlib import Path

import cv2
import numpy as np

from facebench.errors import FacebenchError
from facebench.files import MIB, reading
from facebench.geometry import Array, box_side
from facebench.hub import download
from facebench.inference.boxes import shared_area
from facebench.inference.detection import Detector
from facebench.inference.sessions import open_session

REPOSITORY, FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
VARIABLE = "FACEBENCH_DETECTOR"

STRIDES = (8, 16, 32)
OUTPUTS = [f"{head}_{stride}" for head in ("cls", "obj", "bbox") for stride in STRIDES]
FIXED_SIZE = b"\n\x03\x08\x80\x05" * 2
FREE_SIZE = b"\n\x03\x12\x01h\n\x03\x12\x01w"
"""The file declares an input of 640x640, though the network takes any multiple of 32. These are
that height and width in its encoding, and two named dimensions of the same length in bytes."""

LARGEST_VIEW, SMALLEST_VIEW, VIEW_RATIO = 2560, 96, 4
"""The network finds faces of about 10 to 300 pixels, so it sees an image at several sizes."""
FIRST_SHRINK, WHOLE_UP_TO = 0.75, 480
"""A larger image is first shrunk. That nearly halves the time, and loses only faces that are too
small for landmarks."""
MIN_SCORE = 0.5
SAME_FACE = 0.6
"""Two boxes are of one face if they share this much of the smaller one."""


class YuNet(Detector):
    """A small, fast detector from OpenCV's model zoo. Its boxes include the forehead."""

    def setup(self) -> None:
        self.session = open_session(read_model().replace(FIXED_SIZE, FREE_SIZE))

    def detect(self, image: Array) -> Array:
        size = np.array(image.shape[1::-1])
        boxes, scores, view = [], [], image
        for side in _view_sides(max(size)):
            view = _resized(view, np.maximum(size * side / max(size), 1).round().astype(int))
            in_view, sureness = self.candidates(view)
            boxes.append(in_view * np.tile(size / view.shape[1::-1], 2) - 0.5)
            scores.append(sureness)
        return _one_for_each_face(np.concatenate(boxes), np.concatenate(scores))

    def candidates(self, view: Array) -> tuple[Array, Array]:
        """RGB bytes -> (n, 4) boxes, measured from the view's corner, and their (n,) scores."""
        height, width = view.shape[:2]
        padded = [math.ceil(side / STRIDES[-1]) * STRIDES[-1] for side in (height, width)]
        planes = np.zeros((1, 3, *padded), np.float32)
        for plane, channel in zip(planes[0, ::-1], cv2.split(view), strict=True):  # As BGR.
            plane[:height, :width] = channel
        outputs = dict(zip(OUTPUTS, self.session.run(OUTPUTS, {"input": planes}), strict=True))

        boxes, scores = [], []
        for stride in STRIDES:
            squared = (outputs[f"cls_{stride}"] * outputs[f"obj_{stride}"]).ravel()
            cells = np.flatnonzero(squared >= MIN_SCORE**2)
            rows, columns = np.divmod(cells, padded[1] // stride)
            coded = outputs[f"bbox_{stride}"][0, cells]
            centres = np.column_stack([columns, rows]) + coded[:, :2]
            halves = np.exp(coded[:, 2:]) / 2
            boxes.append(stride * np.hstack([centres - halves, centres + halves]))
            scores.append(np.sqrt(squared[cells]))
        return np.concatenate(boxes), np.concatenate(scores)


def read_model() -> bytes:
    """The file that `$FACEBENCH_DETECTOR` names, else the hub's. Either must have the hash."""
    if os.environ.get(VARIABLE):
        path = Path(os.environ[VARIABLE]).expanduser()
        remedy = f"point ${VARIABLE} at {FILE} from https://huggingface.co/{REPOSITORY}"
    else:
        otherwise = f"Fetch that file elsewhere and set ${VARIABLE} to its path, or give boxes."
        path = download(REPOSITORY, FILE, otherwise)
        remedy = f"delete it and {path.resolve()}, and it is downloaded again"
    with reading(path, "the face detector", MIB):
        content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise FacebenchError(f"{path}: its SHA-256 is not that of YuNet's file; {remedy}")
    return content


def _view_sides(longer_side: int) -> list[float]:
    """The longer side of each view, the largest first."""
    first = max(min(longer_side, WHOLE_UP_TO), FIRST_SHRINK * longer_side)
    sides = [float(np.clip(first, SMALLEST_VIEW, LARGEST_VIEW))]
    while sides[-1] / VIEW_RATIO >= SMALLEST_VIEW:
        sides.append(sides[-1] / VIEW_RATIO)
    return sides


def _resized(image: Array, size: Array) -> Array:
    """Bilinear steps of at most a half, which do not alias and are far faster than area means."""
    width, height = size.tolist()
    while image.shape[:2] != (height, width):
        step = max(width, image.shape[1] // 2), max(height, image.shape[0] // 2)
        image = cv2.resize(image, step, interpolation=cv2.INTER_LINEAR)
    return image


def _one_for_each_face(boxes: Array, scores: Array) -> Array:
    """Keep the surest box, drop the others of its face, and so on."""
    waiting, kept = boxes[np.argsort(-scores, kind="stable")], []
    while len(waiting):
        kept.append(waiting[0])
        smaller = np.minimum(box_side(waiting), box_side(waiting[0])) ** 2
        waiting = waiting[shared_area(waiting[:1], waiting)[0] < SAME_FACE * smaller]
    return np.reshape(kept, (-1, 4))
