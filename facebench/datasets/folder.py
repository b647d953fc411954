"""A user's own images, labelled with `.pts` files or COCO keypoint JSON."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal

from facebench.datasets.base import Dataset
from facebench.datasets.faces import Face
from facebench.errors import FacebenchError, require, some
from facebench.files import walk
from facebench.formats.coco import read_coco
from facebench.formats.images import IMAGE_SUFFIXES, ImageFile
from facebench.formats.pts import pair_files, read_pts
from facebench.schemes import Scheme, find_scheme

_SPLIT_NAME = re.compile(r"(?<![a-z])(train|test|val)(?:ing|set|id|idation)?(?![a-z])")


class Folder(Dataset):
    """Your own faces. Folders or JSON files named train and test (else val) make the splits.

    Without those, all faces are test faces, unless `test_share` splits them by image. `origin` is
    that of the labels: by default 1 for `.pts` and 0 for COCO. With `upright`, labels refer to the
    image as a viewer shows it, after its EXIF rotation.
    """

    scheme: str | Scheme = "68"
    origin: Literal[0, 1] | None = None
    test_share: float | None = None
    upright: bool = True

    scheme_names = ()
    box_sources = ("ground_truth", "provided")
    how_to_get = (
        "Put images with .pts files of the same stem, or with COCO keypoint JSON, in train/ and "
        "test/ below one folder, and name it with --root or dataset.root=."
    )

    def schemes(self) -> list[Scheme]:
        return [find_scheme(self.scheme) if isinstance(self.scheme, str) else self.scheme]

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        root, share = self.folder, self.test_share
        files = list(walk(root))
        labels = [p for p in files if p.suffix.lower() == ".pts"]
        reader = self._pts_faces if labels else self._coco_faces
        labels = labels or [p for p in files if p.suffix.lower() == ".json"]
        splits = {path: _split_of(path.relative_to(root)) for path in labels}
        if named := set(splits.values()) - {None}:
            require(
                share is None, f"{root}: test_share is for a folder with no train and test parts"
            )
            if not labels[0].name.lower().endswith(".json") and None in splits.values():
                loose = [path for path, name in splits.items() if name is None]
                raise FacebenchError(f"{some(loose)}: in neither the train nor the test folder")
            wanted = "val" if split == "test" and "test" not in named else split
            labels = [path for path in labels if splits[path] == wanted]
        elif share is None and split == "train":
            raise FacebenchError(
                f"{root}: no training faces; make train/ and test/, or set dataset.test_share=0.2"
            )
        require(share is None or 0 < share < 1, "test_share must lie between 0 and 1")
        images = [p for p in files if p.suffix.lower() in IMAGE_SUFFIXES]
        for face in sorted(reader(labels, images), key=lambda face: face.id):
            if share is None or (zlib.crc32(str(face.photo).encode()) / 2**32 < share) == (
                split == "test"
            ):
                yield face

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).with_suffix("").as_posix().replace(" ", "")

    def _pts_faces(self, labels: list[Path], images: list[Path]) -> Iterator[Face]:
        scheme, origin = self.schemes()[0].name, 1 if self.origin is None else self.origin
        for label, image in pair_files([*labels, *images]):
            if label is not None:
                with self.one_face():
                    name = self._name(label)
                    yield Face(
                        id=name,
                        points={scheme: read_pts(label) - origin},
                        image=ImageFile(image, self.upright) if image else None,
                        photo=name.removesuffix("_mirror"),
                        source=label,
                    )

    def _coco_faces(self, labels: list[Path], images: list[Path]) -> Iterator[Face]:
        scheme, origin = self.schemes()[0].name, self.origin or 0
        by_name = defaultdict(list)
        for image in images:
            by_name[image.name.lower()].append(image)
        for label in labels:
            for entry in read_coco(label):
                with self.one_face():
                    stated = PurePosixPath(entry.image)
                    file = self._image(label, stated, by_name[stated.name.lower()])
                    name = str(stated.with_suffix("")).replace(" ", "")
                    yield Face(
                        id=name + entry.suffix,
                        points={scheme: entry.points - origin},
                        image=ImageFile(file, self.upright) if file else None,
                        box=None if entry.box is None else entry.box - origin,
                        photo=name.removesuffix("_mirror"),
                        occluded=entry.occluded,
                        source=f"{label}, {entry.image}{entry.suffix}",
                    )

    def _image(self, label: Path, stated: PurePosixPath, alike: list[Path]) -> Path | None:
        """Among the images of the stated name, the one at its path, or in the label's split."""
        split = _split_of(label.relative_to(self.folder))
        for fits in (
            lambda path: path in (label.parent / stated, self.folder / stated),
            lambda path: path.as_posix().endswith(f"/{stated}"),
            lambda path: _split_of(path.relative_to(self.folder).parent) == split,
        ):
            alike = [path for path in alike if fits(path)] or alike
        if len(alike) > 1:
            raise FacebenchError(f"{label}: {stated} could be {some(alike)}")
        return alike[0] if alike else None


def _split_of(label: Path) -> str | None:
    """The split that a label file's folders name, or a JSON file's own name."""
    named = label.parent if label.suffix.lower() == ".pts" else label
    found = _SPLIT_NAME.search(named.as_posix().lower())
    return found[1] if found else None
