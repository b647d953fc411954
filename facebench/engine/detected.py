"""A detector as the source of a dataset's boxes.

The detector sees whole images and no label. Labels only say which of its boxes is whose.
"""

import json
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

import numpy as np
from tqdm import tqdm

from facebench.datasets.faces import Faces
from facebench.files import digest, write_json
from facebench.formats.images import ImageSource
from facebench.geometry import Array, box_side, extent
from facebench.inference.boxes import overlap, shared_area
from facebench.inference.detection import Detector, find_boxes, make_detector
from facebench.methods.identity import file_digests
from facebench.pipeline.cache import cache_folder
from facebench.plugins import code_digest

VERSION = 1
MISSED = np.array([0.0, 0.0, 1.0, 1.0])
"""The box of a face that was not found. It can be cropped, and no detection is that small."""
MIN_COVER = 0.5
"""The share of the labels' extent that a face's box must hold."""
MAX_LOOSENESS = 4
"""The most that its side may be, in sides of that extent. Five inner points span little."""


def detected_boxes(faces: Faces, detector: str) -> Array:
    """(faces, 4): each face's box, or `MISSED`."""
    rows_by_image = defaultdict(list)
    for row, image_digest in enumerate(faces.image_digests):
        rows_by_image[image_digest].append(row)
    labelled = extent(next(iter(faces.points.values())))
    detections, boxes = _Detections(detector), np.empty((len(faces), 4))
    for rows in tqdm(rows_by_image.values(), desc="finding faces", leave=False, disable=None):
        boxes[rows] = match(labelled[rows], detections.of(faces.images[rows[0]]))
    return boxes


def match(labelled: Array, detections: Array) -> Array:
    """Give each of one image's (faces, 4) extents one of its (n, 4) detections, or `MISSED`.

    A detection belongs to the face that it overlaps most. A face takes the first of its own, which
    is the surest: taking the one that fits best would let the labels choose a better box.
    """
    sides, overlaps = box_side(labelled)[:, None], overlap(labelled, detections)
    eligible = (
        (overlaps == overlaps.max(0))
        & (shared_area(labelled, detections) >= MIN_COVER * sides**2)
        & (box_side(detections) <= MAX_LOOSENESS * sides)
    )
    return np.array([detections[own][0] if own.any() else MISSED for own in eligible])


class _Detections:
    """A detector's boxes, cached by the content of each image. It is loaded only for a new one."""

    def __init__(self, name: str) -> None:
        self.unloaded = detector = make_detector(name)
        code = code_digest(type(detector))
        key = digest(VERSION, name, detector.version, code, file_digests(detector))
        self.folder = cache_folder() / "detections" / key

    @cached_property
    def detector(self) -> Detector:
        self.unloaded.setup()
        return self.unloaded

    def of(self, image: ImageSource) -> Array:
        path = self.folder / f"{digest(image.digest())}.json"
        with suppress(OSError, ValueError, KeyError, TypeError):  # Absent or damaged.
            stored = json.loads(path.read_bytes())
            if digest(stored["boxes"]) == stored["checksum"]:
                return np.array(stored["boxes"], float).reshape(-1, 4)
        boxes = find_boxes(self.detector, image.read()[0])
        with suppress(OSError):  # A read-only cache only costs time.
            write_json(path, {"boxes": boxes.tolist(), "checksum": digest(boxes.tolist())})
        return boxes
