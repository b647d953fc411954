"""Gathers the faces in a user's label files, each once, and keeps account of what is left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from math import isnan
from pathlib import Path

import numpy as np

from facebench.datasets.faces import FULL, VALIDATION
from facebench.datasets.layout import File, Layout, split_of
from facebench.datasets.shapes import without_placeholders
from facebench.errors import FacebenchError
from facebench.formats.entry import Entry, NoPointsError, OtherKindError
from facebench.formats.images import IMAGE_SUFFIXES
from facebench.formats.landmarks import READERS, read_entries
from facebench.formats.pts import read_pts
from facebench.geometry import box_side, extent

NO_POINTS = "labels without points"
OTHER_FORMAT = "labels of images that are labelled in another file too"
SAME_FACE = 0.1
"""Two labels whose points lie within this share of the face's side are of one face."""


@dataclass(slots=True)
class Label:
    """One face. `entry` is 0-based, with NaN for unlabelled points. `name` is its image's id."""

    entry: Entry
    file: File
    image: File | None
    name: str
    split: str | None
    suffix: str = ""
    tags: tuple[str, ...] = ()

    @property
    def picture(self) -> str:
        """What the labels of one image share, whether or not the image is here."""
        if self.image is not None:
            return self.image.name
        if self.file.suffix == ".pts":
            return self.name
        return "/".join((*self.file.folders, self.name))

    def __str__(self) -> str:
        if self.file.suffix == ".pts":
            return str(self.file.path)
        return f"{self.file.path}, {self.entry.name}{self.suffix}"


@dataclass
class LabelReader:
    """`origin` overrides that of each format. `one_face` wraps what may fail for one face.

    `left_out` lists names under each reason, and `images_named` the images that have a label.
    """

    layout: Layout
    origin: int | None
    one_face: Callable[[], AbstractContextManager[None]]
    left_out: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    images_named: set[File | None] = field(default_factory=set)

    def leave_out(self, reason: str, name: object) -> None:
        self.left_out[reason][str(name)] = None

    def read(self, files: Iterable[File]) -> list[Label]:
        """Where two formats label one image, the first of `READERS` counts."""
        by_format = defaultdict(list)
        for file in files:
            by_format[file.suffix].append(file)
        found: list[Label] = []
        for suffix in filter(by_format.__contains__, READERS):
            pictures = {label.picture for label in found}
            lists = [self._labels(file) for file in by_format[suffix]]
            if suffix == ".pts":
                found = [label for labels in lists for label in labels]
                continue
            for label in self._merged(lists):
                if label.picture in pictures:
                    self.leave_out(OTHER_FORMAT, label.file.path)
                else:
                    found.append(label)
        _make_ids_unique(found)
        return found

    def _labels(self, file: File) -> list[Label]:
        labels = []
        with self.one_face():
            if file.suffix == ".pts":
                return self._pts_label(file)
            for entry in self._entries(file, read_entries):
                with self.one_face():
                    labels.append(self._listed_label(entry, file))
        return labels

    def _entries(self, file: File, read: Callable[[Path], list[Entry]]) -> list[Entry]:
        """The entries that are faces, 0-based."""
        try:
            entries = read(file.path)
        except (NoPointsError, OtherKindError) as error:
            self.leave_out(getattr(error, "kind", NO_POINTS), file.path)
            return []
        origin = int(file.suffix == ".pts") if self.origin is None else self.origin
        faces = []
        for entry in entries:
            points = without_placeholders(entry.points)
            if entry.labelled is not None:
                points = np.where(entry.labelled[:, None], points, np.nan)
            if len(points) and not (isnan(points[0, 0]) and np.isnan(points).all()):
                box = None if entry.box is None else entry.box - origin
                faces.append(entry._replace(points=points - origin, box=box))
            else:
                where = file.path if file.suffix == ".pts" else f"{entry.name} in {file.path}"
                self.leave_out(entry.left_out or NO_POINTS, where)
        return faces

    def _pts_label(self, file: File) -> list[Label]:
        image = self.layout.image_beside(file)
        self.images_named.add(image)
        entries = self._entries(file, lambda path: [Entry("", read_pts(path))])
        return [Label(entry, file, image, file.name, file.split) for entry in entries]

    def _listed_label(self, entry: Entry, file: File) -> Label:
        stated = entry.name.replace("\\", "/").removeprefix("./")
        image = self.layout.image_named(stated, file)
        self.images_named.add(image)
        stem, dot, suffix = stated.rpartition(".")
        name = stem if (dot + suffix).lower() in IMAGE_SUFFIXES else stated
        split = file.split or split_of(image.folders if image else stated.split("/")[:-1])
        return Label(entry, file, image, name.replace(" ", ""), split)

    def _merged(self, lists: list[list[Label]]) -> list[Label]:
        """A file that repeats faces of a larger one is a subset, and gives its faces a tag."""
        in_picture: dict[tuple[str | None, str], list[Label]] = defaultdict(list)
        for labels in sorted(lists, key=lambda labels: (-len(labels), _name_length(labels))):
            members, whole = [], None
            for label in labels:
                with self.one_face():
                    others = in_picture[label.split, label.picture]
                    twin = _twin(label, others)
                    if twin is None:
                        others.append(label)
                    else:
                        whole = twin.file
                    members.append(twin or label)
            if whole is not None:
                for label in members:
                    label.tags += (_tag(labels[0].file, whole),)
        for labels in in_picture.values():
            if len(labels) > 1:
                keys = [label.entry.key for label in labels]
                has_keys = all(keys) and len(set(keys)) == len(keys)
                for number, label in enumerate(labels, 1):
                    label.suffix = f"#{label.entry.key if has_keys else number}"
        return [label for labels in in_picture.values() for label in labels]


def _name_length(labels: list[Label]) -> int:
    return len(labels[0].file.stem) if labels else 0


def _twin(label: Label, others: list[Label]) -> Label | None:
    """The label of the same face in an earlier file."""
    points = label.entry.points
    for other in others:
        if other.entry.points.shape != points.shape:
            continue
        equal = np.allclose(points, other.entry.points, rtol=0, atol=0.01, equal_nan=True)
        if other.file is label.file:
            if equal:
                raise FacebenchError(f"{label}: this face is in the file twice")
            continue
        if equal:
            return other
        gaps = np.linalg.norm(points - other.entry.points, axis=1)
        if (gaps < SAME_FACE * box_side(extent(points))).sum() > np.isfinite(gaps).sum() / 2:
            raise FacebenchError(
                f"{label}: {other.file.path} has other points for this face; remove one, or "
                "choose the files by the setting label_files"
            )
    return None


def _tag(part: File, whole: File) -> str:
    """`dark`, for `marks_test_dark.json` beside `marks_test.json`."""
    shared = re.findall(r"[^\W_]+", whole.name.lower())
    words = [word for word in re.findall(r"[^\W_]+", part.name.lower()) if word not in shared]
    tag = "_".join(words)
    return tag if tag not in ("", FULL, VALIDATION) else part.path.name


def _make_ids_unique(labels: list[Label]) -> None:
    """Lists in different folders may each name their own `001.jpg`."""
    listed = [label for label in labels if label.file.suffix != ".pts"]
    if not listed:
        return
    counts = Counter((label.split, label.name, label.suffix) for label in labels)
    for label in listed:
        if counts[label.split, label.name, label.suffix] > 1:
            label.name = label.picture.replace(" ", "")
