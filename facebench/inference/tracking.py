"""Follows faces through a video, each from its last points."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from facebench.geometry import Array, Crop, extent
from facebench.inference.aligner import Aligner
from facebench.inference.boxes import box_fault, overlap
from facebench.pipeline.crop import cut

DETECT_EVERY = 20
"""Frames between two detections, while every face is followed well."""
REMEMBERED = 30
"""For how many frames a lost face keeps its number."""
SAME_FACE = 0.3
"""The overlap at which two sets of points are taken for one face."""
THUMBNAIL = Crop(size=16, margin=1.0, grey=True)
MIN_LIKENESS = 0.6
"""A face is lost when its thumbnail correlates less than this with the last detection's."""


@dataclass
class _Track:
    number: int
    points: Array
    look: Array
    """Its thumbnail when it was last detected."""
    frame: int
    """The last one in which it was seen."""


class Tracker:
    """Call it with each frame's RGB bytes in turn, to get (points, 2) by each face's number.

    Faces are numbered from 1. The detector runs every `detect_every` frames, when a face is lost,
    and while there is none.
    """

    def __init__(self, model: Aligner, detect_every: int = DETECT_EVERY) -> None:
        self.model, self.detect_every = model, detect_every
        self.tracks: list[_Track] = []
        self.numbers = count(1)
        self.frame = self.last_detection = -1

    def __call__(self, image: Array) -> dict[int, Array]:
        visible = [track for track in self.tracks if track.frame == self.frame]
        self.frame += 1
        due = self.frame - self.last_detection >= self.detect_every
        if due or not visible or not self._follow(image, visible):
            self._detect(image)
        return {track.number: track.points for track in self.tracks if track.frame == self.frame}

    def _follow(self, image: Array, tracks: list[_Track]) -> bool:
        """Move all the tracks on and return True, unless one is lost."""
        shapes = self.model.follow(image, np.array([track.points for track in tracks]))
        boxes = extent(shapes)
        for track, box in zip(tracks, boxes, strict=True):
            if box_fault(box.tolist(), image) or _look(image, box) @ track.look < MIN_LIKENESS:
                return False
        if len(tracks) > 1 and np.triu(overlap(boxes, boxes), 1).max() > 2 * SAME_FACE:
            return False  # One track has slid onto another's face.
        for track, points in zip(tracks, shapes, strict=True):
            track.points, track.frame = points, self.frame
        return True

    def _detect(self, image: Array) -> None:
        """Start from the detector's faces. Each takes the number of the track that it overlaps."""
        self.last_detection = self.frame
        self.tracks = [track for track in self.tracks if self.frame - track.frame <= REMEMBERED]
        shapes = self.model.find(image)[1]
        shapes = shapes[[box_fault(box, image) is None for box in extent(shapes).tolist()]]
        if not len(shapes):
            return
        # Once more, as between detections: a crop of another kind would make the points jump.
        shapes = self.model.follow(image, shapes)
        shapes = shapes[[box_fault(box, image) is None for box in extent(shapes).tolist()]]
        boxes, earlier = extent(shapes), self._earlier_tracks(extent(shapes))
        for row, points in enumerate(shapes):
            look = _look(image, boxes[row])
            if row in earlier:
                earlier[row].points, earlier[row].look, earlier[row].frame = (
                    points,
                    look,
                    self.frame,
                )
            else:
                self.tracks.append(_Track(next(self.numbers), points, look, self.frame))

    def _earlier_tracks(self, boxes: Array) -> dict[int, _Track]:
        """Pair rows of (faces, 4) with tracks, the greatest overlap first."""
        pairs: dict[int, _Track] = {}
        if not self.tracks or not len(boxes):
            return pairs
        overlaps = overlap(boxes, np.array([extent(track.points) for track in self.tracks]))
        while overlaps.max() >= SAME_FACE:
            row, column = divmod(int(overlaps.argmax()), len(self.tracks))
            pairs[row] = self.tracks[column]
            overlaps[row, :] = overlaps[:, column] = 0
        return pairs


def _look(image: Array, box: Array) -> Array:
    """A thumbnail as a unit vector, so that the product of two is their correlation."""
    pixels = cut(image, THUMBNAIL.frame(box), THUMBNAIL, quick=True).ravel().astype(float)
    pixels -= pixels.mean()
    return pixels / (np.linalg.norm(pixels) + 1e-6)
