"""300W-LP (Zhu et al.): 300-W's faces, turned up to profile by a 3D model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import FULL, Face, Faces
from facebench.errors import FacebenchError, some
from facebench.files import entries, locate, reading
from facebench.formats.images import ImageFile
from facebench.formats.matlab import read_variables
from facebench.formats.pts import images_by_stem, stem_key
from facebench.geometry import Array
from facebench.schemes import PROJECTED_68

PAGE = "http://www.cbsr.ia.ac.cn/users/xiangyuzhu/projects/3DDFA/main.htm"
PARTS = ("AFW", "HELEN", "LFPW", "IBUG")
LABEL_SUFFIX = "_pts.mat"
FIRST_HELEN_TEST = "296814969"
"""HELEN's test set is the end of its list in alphabetical order, from this photograph on."""


def photograph(label: Path) -> str:
    """`PART_PHOTO` of a file `PART_PHOTO_FACE_POSE_pts.mat`. LFPW's names have no FACE."""
    name = label.name.lower().removesuffix(LABEL_SUFFIX)
    return name.rsplit("_", 1 if name.startswith("lfpw") else 2)[0]


def is_training_photograph(photo: str) -> bool:
    """Whether its name shows that it is in none of 300-W's test sets."""
    part, _, name = photo.partition("_")
    if part == "helen":
        return name.isdigit() and name < FIRST_HELEN_TEST
    return part == "afw" or (part == "lfpw" and "train" in name)


def read_pair(label: Path) -> Array:
    """(2, 68, 2): a face's 2D points and its projected 3D points, 1-based."""
    with reading(label, "300W-LP's 68 2D and 3D points"):
        pair = np.array(read_variables(label, "pts_2d", "pts_3d"), float)
        if pair.shape != (2, 68, 2):
            raise ValueError(f"they have the shape {pair.shape[1:]}, not (68, 2)")
        return pair


class W300LP(Dataset):
    """300W-LP: 68 2D and 68 projected 3D points, to train on. 300-W's test photos are left out."""

    scheme_names = ("68", PROJECTED_68)
    splits = ("train",)
    official = {"train": {FULL: 61225}}
    normalizer = "box"
    how_to_get = (
        f"Get 300W-LP.zip from {PAGE} and unpack it, so that one folder holds landmarks/ and any "
        "of AFW/, HELEN/ and LFPW/. Name it with --root or dataset.root=, or make it "
        "$FACEBENCH_DATA/300w_lp. Models trained on it are tested on aflw2000."
    )

    def _labels(self, part: str) -> list[Path]:
        files = entries(locate(self.folder, f"landmarks/{part}"))
        return [path for path in files if path.name.lower().endswith(LABEL_SUFFIX)]

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        for part in PARTS:
            images = images_by_stem(entries(locate(self.folder, part)))
            for label in self._labels(part):
                stem = stem_key(label.name).removesuffix(LABEL_SUFFIX)
                image = images.pop(stem, None)
                if not is_training_photograph(photograph(label)):
                    continue
                with self.one_face():
                    flat, projected = read_pair(label) - 1
                    yield Face(
                        id=f"{part.lower()}/{stem}",
                        points={"68": flat, PROJECTED_68: projected},
                        image=ImageFile(image, upright=False) if image else None,
                        photo=photograph(label),
                        source=label,
                    )
            for stem, image in images.items():
                with self.one_face():
                    if is_training_photograph(photograph(Path(stem + LABEL_SUFFIX))):
                        raise FacebenchError(f"{image}: its file in landmarks/{part} is missing")

    def remarks(self, splits: dict[str, Faces]) -> list[str]:
        remarks = []
        labels = [label for part in PARTS for label in self._labels(part)]
        unused = [label.name for label in labels if not is_training_photograph(photograph(label))]
        if unused:
            remarks.append(
                f"left out, as faces of 300-W's test photographs ({len(unused)}): {some(unused)}"
            )
        flipped = [p.name for p in entries(self.folder) if p.name.lower().endswith("_flip")]
        if flipped:
            remarks.append(f"left out, since training flips faces itself: {some(flipped)}")
        return remarks
