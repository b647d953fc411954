"""A user's own images, labelled in any format of landmarks."""

import warnings
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.copies import merge_photos
from facebench.datasets.faces import VALIDATION, Face, Faces
from facebench.datasets.labels import OTHER_FORMAT, Label, LabelReader
from facebench.datasets.layout import File, Layout
from facebench.errors import FacebenchError, FacebenchWarning, MissingDataError, require, some
from facebench.formats.entry import READABLE
from facebench.formats.images import IMAGE_SUFFIXES, ImageFile
from facebench.formats.landmarks import OTHER_KINDS, READERS
from facebench.schemes import Scheme, find_scheme


class Folder(Dataset):
    """Your own faces. Folders or label files named train, val and test make the splits.

    Without those, all faces are test faces, unless `test_share` splits them by image. `origin` is
    that of the labels: by default 1 for `.pts` and 0 for the rest. With `upright`, labels refer to
    the image as a viewer shows it, after its EXIF rotation. `label_files` is a pattern for the
    paths of the files to use. `allow_odd_shapes` accepts labels that are mirrored or fit no face.
    """

    scheme: str | Scheme = "68"
    origin: Literal[0, 1] | None = None
    test_share: float | None = None
    upright: bool = True
    normalizer: str = Dataset.normalizer
    label_files: str = "*"
    allow_odd_shapes: bool = False

    scheme_names = ()
    box_sources = ("ground_truth", "provided")
    how_to_get = (
        "Put images with .pts files of the same stem, or with COCO JSON, dlib's XML or a CSV, in "
        "train/ and test/ below one folder, and name it with --root or dataset.root=."
    )

    def schemes(self) -> list[Scheme]:
        return [find_scheme(self.scheme) if isinstance(self.scheme, str) else self.scheme]

    def refuses_odd_shapes(self) -> bool:
        return not self.allow_odd_shapes

    @cached_property
    def _reader(self) -> LabelReader:
        return LabelReader(Layout(self.folder), self.origin, self.one_face)

    @cached_property
    def _label_files(self) -> list[File]:
        files, listed = [], self._reader.layout.files
        records = {file.folders for file in listed if file.stem == "evaluation"}
        for file in listed:
            if file.suffix in IMAGE_SUFFIXES:
                continue
            if file.folders in records and "evaluations" in file.folders:
                self._reader.leave_out("records of runs", file.path)
            elif file.suffix not in READERS:
                kind = OTHER_KINDS.get(file.suffix, "neither images nor labels that we read")
                self._reader.leave_out(kind, file.path)
            elif fnmatchcase("/".join((*file.folders, file.path.name)), self.label_files):
                files.append(file)
            else:
                self._reader.leave_out("outside label_files", file.path)
        return files

    def has_split(self, split: str) -> bool:
        """Without a test part, the validation part is the test set."""
        if split != VALIDATION:
            return split in self.splits
        named = {file.split for file in (*self._label_files, *self._reader.layout.images)}
        return {VALIDATION, "test"} <= named and self._has_validation_labels

    @cached_property
    def _has_validation_labels(self) -> bool:
        labels, named = self._labels(VALIDATION)
        return bool(labels) and {VALIDATION, "test"} <= named

    def _labels(self, split: str) -> tuple[list[Label], set[str | None]]:
        """A split's labels, or all if nothing names a split; and the splits that are named.

        If each label file's path names its split, those of other splits are not opened.
        """
        files = self._label_files
        unsplit = [file for file in files if file.split is None]
        labels = self._reader.read(unsplit)
        if not labels:
            named = {file.split for file in files} - {None}
            wanted = _part_for(split, named)
            return self._reader.read(file for file in files if file.split == wanted), named

        if len(unsplit) < len(files):
            labels = self._reader.read(files)
        named = {label.file.split for label in labels} - {None}
        of_images = {label.split for label in labels} - {None}
        if self.test_share is None and (named or len(of_images) > 1):
            named = of_images
        if not named:
            return labels, named
        self._refuse_loose(labels)
        wanted = _part_for(split, named)
        return [label for label in labels if label.split == wanted], named

    def _refuse_loose(self, labels: list[Label]) -> None:
        placed = {label.picture for label in labels if label.split is not None}
        loose = set()
        for label in labels:
            if label.split is None and label.picture in placed:
                self._reader.leave_out(OTHER_FORMAT, label.file.path)
            elif label.split is None:
                loose.add(label.file.path)
        if loose:
            with self.one_face():
                raise FacebenchError(
                    f"{some(sorted(loose))}: in neither the train nor the test part; put 'train' "
                    "or 'test' in the path, or choose the files by the setting label_files"
                )

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        root, share = self.folder, self.test_share
        require(share is None or 0 < share < 1, "test_share must lie between 0 and 1")
        labels, named = self._labels(split)
        if named and share is not None:
            raise FacebenchError(f"{root}: test_share is for a folder with no train and test parts")
        if not labels and not named:
            raise self._nothing_to_read()
        if not named and share is None and split == "train":
            raise MissingDataError(
                f"{root}: no training faces; make train/ and test/, or set dataset.test_share=0.2",
                "the folder has no training faces",
            )
        self._warn_of_unused_labels()

        labels.sort(key=lambda label: label.name + label.suffix)
        photos = [label.name.removesuffix("_mirror") for label in labels]
        images = [self._image(label) for label in labels]
        if share is not None or (split == "train" and boxes is not None):
            photos = merge_photos(photos, images)
        scheme = self.schemes()[0]
        has_flags = any(label.entry.occluded is not None for label in labels)
        no_flags = np.zeros(scheme.points, bool) if has_flags else None
        for label, image, photo in zip(labels, images, photos, strict=True):
            if share is not None and _is_test_photo(photo, share) != (split == "test"):
                continue
            entry = label.entry
            if boxes is not None and image is not None and entry.size is not None:
                with self.one_face():
                    _check_size(label, image)
            yield Face(
                id=label.name + label.suffix,
                points={scheme.name: entry.points},
                image=image,
                box=entry.box,
                photo=photo,
                occluded=no_flags if entry.occluded is None else entry.occluded,
                source=label,
                tags=label.tags,
            )

    def _image(self, label: Label) -> ImageFile | None:
        return None if label.image is None else ImageFile(label.image.path, self.upright)

    def _nothing_to_read(self) -> MissingDataError:
        lines = [f"{self.folder}: it holds no labels. facebench reads {READABLE}"]
        lines += self._left_out()
        return MissingDataError("\n".join([*lines, self.how_to_get]), "the folder has no labels")

    def _warn_of_unused_labels(self) -> None:
        unused = self._reader.left_out.get(OTHER_FORMAT)
        if unused and self.problems is None:
            message = f"left out, as {OTHER_FORMAT}: {some(unused)}"
            warnings.warn(message, FacebenchWarning, stacklevel=2)

    def _left_out(self) -> list[str]:
        return [
            f"left out, as {reason} ({len(names)}): {some(names, limit=20)}"
            for reason, names in self._reader.left_out.items()
        ]

    def remarks(self, splits: dict[str, Faces]) -> list[str]:
        for image in self._reader.layout.images:
            if image not in self._reader.images_named:
                self._reader.leave_out("images without labels", image.path)
        return self._left_out()


def _part_for(split: str, named: set[str | None]) -> str:
    return VALIDATION if split == "test" and "test" not in named else split


def _is_test_photo(photo: str, share: float) -> bool:
    return zlib.crc32(photo.encode()) / 2**32 < share


def _check_size(label: Label, image: ImageFile) -> None:
    stated, (width, height) = label.entry.size, image.size()
    if stated is None or stated == (width, height):
        return
    cause = "the labels may be for another copy of it"
    if stated == (height, width):
        cause = f"if an EXIF rotation is the cause, set upright={str(not image.upright).lower()}"
    raise FacebenchError(
        f"{label}: its stated size is {stated[0]}x{stated[1]}, but {image} is {width}x{height}; "
        f"{cause}"
    )
