"""WFLW (Wu et al.): 98 points on WIDER FACE's images, with six overlapping test subsets."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import FULL, Face
from facebench.errors import FacebenchError
from facebench.files import MIB, locate, reading
from facebench.formats.images import ImageFile
from facebench.geometry import Array
from facebench.notes import Note
from facebench.schemes import NEAREST_68_OF_98

TAGS = {
    "pose": 326,
    "expression": 314,
    "illumination": 698,
    "makeup": 206,
    "occlusion": 736,
    "blur": 773,
}
"""A line's flags in their order, with the official number of test faces that have each."""
COORDINATES = 2 * 98
NUMBERS = COORDINATES + 4 + len(TAGS)
LISTS = "WFLW_annotations/list_98pt_rect_attr_train_test"


class WFLW(Dataset):
    """WFLW: 98 points, with six overlapping test subsets, and its nearest 68 points."""

    scheme_names = ("98", "68")
    box_sources = ("detector", "ground_truth")
    official = {"train": {FULL: 7500}, "test": {FULL: 2500, **TAGS}}
    how_to_get = (
        "Get WFLW_images.tar.gz and WFLW_annotations.tar.gz from "
        "https://wywu.github.io/projects/LAB/WFLW.html and unpack both in one folder. Name it with "
        "--root or dataset.root=, or make it $FACEBENCH_DATA/wflw."
    )

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        path = locate(self.folder, f"{LISTS}/list_98pt_rect_attr_{split}.txt")
        if not path.is_file():
            raise self.missing(path)
        images = locate(self.folder, "WFLW_images")
        if boxes is not None and not images.is_dir():
            raise self.missing(images)
        rows = list(self._rows(path))
        faces_in, seen = Counter(image for _, _, image in rows), Counter[str]()
        for where, numbers, image in rows:
            seen[image] += 1
            name = image.rpartition(".")[0].replace(" ", "")
            points = numbers[:COORDINATES].reshape(98, 2)
            box, flags = np.split(numbers[COORDINATES:], [4])
            file = locate(images, image) if boxes else None
            yield Face(
                id=f"{name}#{seen[image]}" if faces_in[image] > 1 else name,
                points={"98": points, "68": points[NEAREST_68_OF_98]},
                image=ImageFile(file, upright=False) if file and file.is_file() else None,
                box=box,
                tags=tuple(tag for tag, flag in zip(TAGS, flags, strict=True) if flag),
                photo=name,
                source=f"{where} ({image})",
            )

    def _rows(self, path: Path) -> Iterator[tuple[str, Array, str]]:
        """Each line's place for messages, its numbers, and its image's path."""
        with reading(path, "a list of WFLW", 256 * MIB):
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        seen: dict[str, int] = {}
        for number, line in enumerate(map(str.strip, lines), 1):
            if not line:
                continue
            where = f"{path}, line {number}"
            with self.one_face(), reading(where, "a face of WFLW"):
                if seen.setdefault(line, number) != number:
                    raise FacebenchError(f"{where}: it repeats line {seen[line]}")
                *cells, image = line.split(maxsplit=NUMBERS)
                if len(cells) != NUMBERS or not set(cells[-len(TAGS) :]) <= {"0", "1"}:
                    raise ValueError("expected 196 coordinates, a box, six flags and a path")
                yield where, np.array(cells, float), image.replace("\\", "/")

    def labels(self, scheme: str) -> tuple[str, tuple[Note, ...]]:
        if scheme == "68":
            return self.name, (Note("approximate_labels", values={"what": "68 points"}),)
        return self.name, ()
