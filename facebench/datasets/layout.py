"""What the names in a user's folder say: the splits, and which image a label belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from facebench.errors import FacebenchError, some
from facebench.files import walk
from facebench.formats.images import IMAGE_SUFFIXES
from facebench.formats.pts import stem_key

Folders = tuple[str, ...]
SPLITS = {"train": "train", "test": "test", "val": "validation"}
_SPLIT_WORD = re.compile(r"(?<![a-z])(train|test|val)(?:ing|id|idation)?(?:[_ -]?set)?(?![a-z])")
_LETTER = re.compile(r"[^\W\d_]")
_PART_OF_A_SET = re.compile(r"(?<![a-z])(images?|imgs?|labels?|annotations?|data|faces|split)")


@lru_cache(maxsize=4096)
def _split_named(name: str) -> tuple[str | None, bool]:
    """The one split in a folder's or file's name, and whether the name says nothing more."""
    name = name.lower()
    words = list(_SPLIT_WORD.finditer(name))
    if len({word[1] for word in words}) != 1:  # Such as train_test_split.
        return None, False
    before, after = name[: words[0].start()], name[words[0].end() :]
    if words[0][0] == "val" and not before and _LETTER.search(_PART_OF_A_SET.sub("", after)):
        return None, False  # Val is a first name too.
    return SPLITS[words[0][1]], not _LETTER.search(before + after)


def split_of(names: Sequence[str]) -> str | None:
    """The outermost name that is a split's and no more, else the outermost that holds one."""
    named = [found for found in map(_split_named, names) if found[0]]
    return max(named, key=lambda found: found[1])[0] if named else None


class File(NamedTuple):
    """`folders` lead from the root to it. `key` is its name as `stem_key` has it."""

    path: Path
    folders: Folders
    stem: str
    suffix: str
    key: str

    @property
    def name(self) -> str:
        """Its path below the root, without extension or spaces."""
        return "/".join((*self.folders, self.stem)).replace(" ", "")

    @property
    def split(self) -> str | None:
        """A file that lists many faces may have its split in its own name."""
        one_face = self.suffix == ".pts" or self.suffix in IMAGE_SUFFIXES
        return split_of(self.folders if one_face else (*self.folders, self.stem))


class Layout:
    """The files below a root. None of them is opened."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = list(self._list())
        self.images = [file for file in self.files if file.suffix in IMAGE_SUFFIXES]
        self._image_folders: dict[Folders, list[Folders]] = {}

    def _list(self) -> Iterator[File]:
        known: dict[str, Folders] = {}
        for path in walk(self.root):
            parent, name = os.path.split(path)
            if parent not in known:
                known[parent] = path.parent.relative_to(self.root).parts
            stem, dot, suffix = name.rpartition(".")
            stem, suffix = (stem, f".{suffix.lower()}") if dot else (name, "")
            yield File(path, known[parent], stem, suffix, stem.lower().replace(" ", ""))

    @cached_property
    def _by_place(self) -> dict[Folders, dict[str, list[File]]]:
        found: dict[Folders, dict[str, list[File]]] = {}
        for image in self.images:
            found.setdefault(image.folders, {}).setdefault(image.key, []).append(image)
        return found

    @cached_property
    def _by_key(self) -> dict[str, list[File]]:
        found = defaultdict(list)
        for image in self.images:
            found[image.key].append(image)
        return found

    @cached_property
    def _unlabelled_folders(self) -> dict[Folders, list[Folders]]:
        """Folders with images and no `.pts` file, under each path that is theirs less one name."""
        labelled = {file.folders for file in self.files if file.suffix == ".pts"}
        found = defaultdict(list)
        for folders in self._by_place:
            if folders not in labelled:
                for shorter in _less_one_name(folders):
                    found[shorter].append(folders)
        return found

    def image_beside(self, label: File) -> File | None:
        """The image of a `.pts` file's stem: in its folder, or in one whose path differs by a name.

        So `clip/marks/` finds `clip/frames/`, and `labels/test/` finds `images/test/`.
        """
        if label.folders not in self._image_folders:
            self._image_folders[label.folders] = self._folders_for(label)
        found = []
        for folders in self._image_folders[label.folders]:
            found += self._by_place[folders].get(label.key, [])
        if len(found) > 1:
            raise FacebenchError(f"{label.path}: its image could be {some(f.path for f in found)}")
        return found[0] if found else None

    def _folders_for(self, label: File) -> list[Folders]:
        if label.folders in self._by_place:
            return [label.folders]
        for shorter in _less_one_name(label.folders):
            near = self._unlabelled_folders.get(shorter, [])
            if near := [folders for folders in near if split_of(folders) in (None, label.split)]:
                return near
        return []

    def image_named(self, stated: str, label: File) -> File | None:
        """The image that a list names: at that path, else with its ending, else in its split."""
        *folders, name = stated.split("/")
        key, inner = stem_key(name), tuple(part for part in folders if part not in ("", "."))
        for place in (label.folders + inner, inner):
            if alike := self._by_place.get(place, {}).get(key):
                break
        else:
            alike = self._by_key.get(key, [])
        for fits in (
            lambda image: (image.stem + image.suffix).lower() == name.lower(),
            lambda image: image.folders[len(image.folders) - len(inner) :] == inner,
            lambda image: image.split == label.split,
            lambda image: image.folders[: len(label.folders)] == label.folders,
        ):
            if len(alike) > 1:
                alike = [image for image in alike if fits(image)] or alike
        if len(alike) > 1:
            raise FacebenchError(f"{label.path}: {stated} could be {some(f.path for f in alike)}")
        return alike[0] if alike else None


def _less_one_name(folders: Folders) -> Iterable[Folders]:
    """A path itself, then without each of its names, the innermost first."""
    shorter = [folders[:i] + folders[i + 1 :] for i in reversed(range(len(folders)))]
    return dict.fromkeys([folders, *shorter])
