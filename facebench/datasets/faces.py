"""Labelled faces: one as a reader yields it, and a split of them as arrays."""

import os
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from facebench.datasets.images import ImageSource
from facebench.errors import FacebenchError
from facebench.files import digest
from facebench.geometry import Array
from facebench.schemes import Scheme

FULL = "full"
HASHED_AT_ONCE = 16


@dataclass(frozen=True)
class Face:
    """`points` maps a scheme's name to (points, 2); `box` is (x1, y1, x2, y2). Both are 0-based.

    A face with no `box` gets its points' extent when `ground_truth` boxes are asked for. Faces
    with the same `photo` never part between training and validation. `source` is the label's
    file, for messages.
    """

    id: str
    points: dict[str, Array]
    image: ImageSource | None = None
    box: Array | None = None
    subset: str = FULL
    photo: str | None = None
    occluded: Array | None = None
    source: object = None


@dataclass(frozen=True)
class Faces:
    """One split of a dataset. `images` and `boxes` are empty if only labels were loaded.

    `points` maps a scheme's name to (faces, points, 2), and `occluded` holds (faces, points) flags
    for the first scheme. `official` gives the official size of each subset, and `notes` what must
    be said beside every number, such as "synthetic".
    """

    ids: list[str]
    schemes: dict[str, Scheme]
    points: dict[str, Array]
    images: list[ImageSource]
    boxes: Array
    subsets: Array
    photos: list[str]
    occluded: Array | None
    official: dict[str, int]
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Sequence[int] | Array) -> Self:
        rows = np.asarray(rows, int)
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            points={name: points[rows] for name, points in self.points.items()},
            images=[self.images[row] for row in rows] if self.images else [],
            boxes=self.boxes[rows] if self.images else self.boxes,
            subsets=self.subsets[rows],
            photos=[self.photos[row] for row in rows],
            occluded=None if self.occluded is None else self.occluded[rows],
        )

    def few(self, count: int | None) -> Self:
        """At most `count` faces of each subset, evenly spread. None keeps them all."""
        if count is None:
            return self
        groups = [np.flatnonzero(self.subsets == name) for name in set(self.subsets)]
        spread = [rows[np.linspace(0, len(rows) - 1, count).astype(int)] for rows in groups]
        return self.take(np.unique(np.concatenate(spread)))

    def hold_out(self, share: float) -> tuple[Self, Self]:
        """Split into training and validation faces by photograph, the same way in every run."""
        photos = sorted(set(self.photos))
        if len(photos) < 2:
            raise FacebenchError("training needs two photographs or more, since one is held out")
        random.Random(0).shuffle(photos)
        held = set(photos[: min(max(1, round(share * len(photos))), len(photos) - 1)])
        mask = np.array([photo in held for photo in self.photos])
        return self.take(np.flatnonzero(~mask)), self.take(np.flatnonzero(mask))

    def counted(self, what: str) -> list[str]:
        """A note such as "3050/3148 training faces", if the size is not the official one."""
        official = sum(self.official.values())
        return [f"{len(self)}/{official} {what} faces"] if official not in (0, len(self)) else []

    def label_digest(self, scheme: str) -> str:
        """A hash of the ids, the subsets and one scheme's labels."""
        return digest(self.ids, self.subsets.tolist(), _rounded(self.points[scheme]))

    @cached_property
    def image_digests(self) -> list[str]:
        """Hashed in threads, since every run begins by reading all of its images."""
        starts = range(0, len(self.images), HASHED_AT_ONCE)
        groups = (self.images[start : start + HASHED_AT_ONCE] for start in starts)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [*chain(*pool.map(lambda group: [image.digest() for image in group], groups))]

    def input_digest(self) -> str:
        """A hash of the images and boxes. Empty if only labels were read."""
        return digest(_rounded(self.boxes), self.image_digests) if self.images else ""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the labels, boxes and images. Paths and dates play no part."""
        labels = [self.label_digest(scheme) for scheme in self.points]
        occluded = None if self.occluded is None else self.occluded.tobytes()
        return digest(labels, occluded, _rounded(self.boxes), self.image_digests)


def _rounded(coordinates: Array) -> bytes:
    # The odd offset keeps decimal labels away from ties, where the last bit would decide.
    return np.floor(coordinates * 1000 + 0.4321987).astype("<i8").tobytes()
