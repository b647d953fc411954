"""Labelled faces: one as a reader yields it, and a split of them as arrays."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from facebench.errors import FacebenchError
from facebench.files import digest
from facebench.formats.images import ImageSource
from facebench.geometry import Array
from facebench.notes import Note
from facebench.schemes import Scheme
from facebench.threads import map_in_threads

FULL = "full"
VALIDATION = "validation"


@dataclass(frozen=True)
class Face:
    """`points` maps a scheme's name to (points, 2); `box` is (x1, y1, x2, y2). Both are 0-based.

    A point that is not labelled is NaN. A face with no `box` gets its points' extent when
    `ground_truth` boxes are asked for. It lies in one `subset`, and in any number of further
    subsets, which may overlap: its `tags`. Faces with the same `photo` never part between training
    and validation. `source` is the label's file, for messages.
    """

    id: str
    points: dict[str, Array]
    image: ImageSource | None = None
    box: Array | None = None
    subset: str = FULL
    photo: str | None = None
    occluded: Array | None = None
    source: object = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Faces:
    """One split of a dataset. `images` and `boxes` are empty if only labels were loaded.

    `points` maps a scheme's name to (faces, points, 2), and `occluded` holds (faces, points) flags
    for the first scheme. `official` gives the official size of each subset and tag. `normalizer`
    is the dataset's own, and `whole` the name of the subset that holds every face.
    """

    ids: list[str]
    schemes: dict[str, Scheme]
    points: dict[str, Array]
    images: list[ImageSource]
    boxes: Array
    subsets: Array
    tags: list[tuple[str, ...]]
    photos: list[str]
    occluded: Array | None
    official: dict[str, int]
    normalizer: str
    notes: tuple[Note, ...] = ()
    whole: str = FULL

    def __len__(self) -> int:
        return len(self.ids)

    def labelled(self, scheme: str) -> Array:
        """(faces, points): which points have a label."""
        return ~np.isnan(self.points[scheme][..., 0])

    def take(self, rows: Sequence[int] | Array) -> Self:
        rows = np.asarray(rows, int)
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            points={name: points[rows] for name, points in self.points.items()},
            images=[self.images[row] for row in rows] if self.images else [],
            boxes=self.boxes[rows] if self.images else self.boxes,
            subsets=self.subsets[rows],
            tags=[self.tags[row] for row in rows],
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
            raise FacebenchError("one photograph leaves none to hold out; give validation=0")
        random.Random(0).shuffle(photos)
        held = set(photos[: min(max(1, round(share * len(photos))), len(photos) - 1)])
        mask = np.array([photo in held for photo in self.photos])
        return self.take(np.flatnonzero(~mask)), self.take(np.flatnonzero(mask))

    def as_validation(self) -> Self:
        """These faces as the one subset `validation`."""
        return replace(
            self,
            subsets=np.full(len(self), VALIDATION),
            tags=[()] * len(self),
            official={},
            whole=VALIDATION,
        )

    def rows_by_subset(self) -> dict[str, Array]:
        """The rows of each subset and tag, then of the whole set unless a subset is absent."""
        found = {}
        for name in dict.fromkeys(self.subsets.tolist()):
            if name != self.whole:
                found[name] = np.flatnonzero(self.subsets == name)
        for tag in sorted(set(chain(*self.tags))):
            found[tag] = np.flatnonzero([tag in tags for tags in self.tags])
        found = {name: found[name] for name in self.official if name in found} | found
        # A dataset whose subsets overlap states its whole size, and may lack any of them.
        if FULL in self.official or self.official.keys() <= found.keys():
            found[self.whole] = np.arange(len(self))
        return found

    def official_size(self, subset: str = FULL) -> int | None:
        if subset == FULL and FULL not in self.official:
            return sum(self.official.values()) or None
        return self.official.get(subset)

    def label_digest(self, scheme: str) -> str:
        """A hash of the ids, the subsets and one scheme's labels."""
        return digest(self.ids, self.subsets.tolist(), _rounded(self.points[scheme]))

    @cached_property
    def image_digests(self) -> list[str]:
        return map_in_threads(lambda image: image.digest(), self.images)

    @cached_property
    def picture_keys(self) -> Array:
        """A 64-bit number for each face's picture, which all copies of that picture share."""
        keys = map_in_threads(lambda image: digest(image.picture_digest()), self.images)
        return np.array([int(key, 16) for key in keys], np.uint64)

    def input_digest(self) -> str:
        """A hash of the images and boxes. Empty if only labels were read."""
        return digest(_rounded(self.boxes), self.image_digests) if self.images else ""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the labels, flags, tags, boxes and images. Paths and dates play no part."""
        labels = [self.label_digest(scheme) for scheme in self.points]
        occluded = None if self.occluded is None else self.occluded.tobytes()
        parts: list[object] = [labels, occluded, _rounded(self.boxes), self.image_digests]
        if any(self.tags):
            parts.append(self.tags)
        return digest(*parts)


def concatenate(parts: Sequence[Faces]) -> Faces:
    """Several sets of faces as one, to train on. A scheme that a set lacks is unlabelled there."""
    schemes = {name: scheme for part in parts for name, scheme in part.schemes.items()}
    points = {}
    for name, scheme in schemes.items():
        shapes = []
        for part in parts:
            unlabelled = np.full((len(part), scheme.points, 2), np.nan)
            shapes.append(part.points.get(name, unlabelled))
        points[name] = np.concatenate(shapes)
    return replace(
        parts[0],
        ids=[face for part in parts for face in part.ids],
        schemes=schemes,
        points=points,
        images=[image for part in parts for image in part.images],
        boxes=np.concatenate([part.boxes for part in parts]),
        subsets=np.concatenate([part.subsets for part in parts]),
        tags=[tags for part in parts for tags in part.tags],
        photos=[photo for part in parts for photo in part.photos],
        occluded=None,
    )


def _rounded(coordinates: Array) -> bytes:
    # The odd offset keeps decimal labels away from ties, where the last bit would decide.
    rounded = np.floor(coordinates * 1000 + 0.4321987)
    return np.nan_to_num(rounded, copy=False, nan=-1e15).astype("<i8").tobytes()
