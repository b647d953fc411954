"""300-W (Sagonas et al.): 68 points, in the layout of the official archives."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import FULL, Face, Faces
from facebench.errors import FacebenchError, MissingDataError
from facebench.files import entries, locate, reading
from facebench.formats.images import ImageFile
from facebench.formats.matlab import read_variables
from facebench.formats.pts import pair_files, read_pts, stem_key
from facebench.geometry import Array, box_side, extent, has_area
from facebench.notes import Note

PAGE = "https://ibug.doc.ic.ac.uk/resources/300-W/"
HELEN_FACE_SIDE = 400
"""HELEN's original faces have a median side well above this many pixels."""


class W300(Dataset):
    """300-W: 68 points, with the test subsets common and challenging."""

    box_sources: ClassVar[tuple[str, ...]] = ("detector", "ground_truth")
    official = {"train": {FULL: 3148}, "test": {"common": 554, "challenging": 135}}
    how_to_get = (
        "Get AFW, HELEN, LFPW and IBUG from "
        "https://ibug.doc.ic.ac.uk/resources/facial-point-annotations/ and unpack them as afw/, "
        "helen/trainset/, helen/testset/, lfpw/trainset/, lfpw/testset/ and ibug/ in one folder. "
        "Name it with --root or dataset.root=, or set FACEBENCH_DATA to the folder above 300w/."
    )
    parts = {
        "train": {"afw": FULL, "helen/trainset": FULL, "lfpw/trainset": FULL},
        "test": {"helen/testset": "common", "lfpw/testset": "common", "ibug": "challenging"},
    }

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        for part, subset in self.parts[split].items():
            folder = locate(self.folder, part)
            if not folder.is_dir():
                if boxes is None and self._subset_is_absent(split, subset):
                    continue  # Predictions can be scored on the subsets that are there.
                raise self.missing(folder)
            detected = self._detector_boxes(part) if boxes == "detector" else None
            files = [p for p in entries(folder) if not stem_key(p.name).endswith("_mirror")]
            for label, image in pair_files(files):
                with self.one_face():
                    if label is not None:
                        yield self._face(part, subset, label, image, detected)
                    elif boxes is not None:
                        raise FacebenchError(f"{image}: its .pts file is missing")

    def _subset_is_absent(self, split: str, subset: str) -> bool:
        parts = [part for part, name in self.parts[split].items() if name == subset]
        return not any(locate(self.folder, part).is_dir() for part in parts)

    def _face(
        self,
        part: str,
        subset: str,
        label: Path,
        image: Path | None,
        detected: dict[str, Array] | None,
    ) -> Face:
        stem = stem_key(label.name)
        box = None if detected is None else detected.get(stem)
        if detected is not None and (box is None or not has_area(box)):
            fault = "is missing" if box is None else "has no area"
            raise FacebenchError(f"{self._box_file(part)}: the box of {part}/{stem} {fault}")
        # AFW and HELEN store a photograph once for each face in it, as NAME_1, NAME_2.
        photo = stem.rpartition("_")[0] if part.startswith(("afw", "helen")) else ""
        return Face(
            id=f"{part}/{stem}",
            points={"68": read_pts(label) - 1},
            image=ImageFile(image, upright=False) if image else None,
            box=box,
            subset=subset,
            photo=f"{part}/{photo or stem}",
            source=label,
        )

    def _box_file(self, part: str) -> Path:
        return locate(self.folder, f"Bounding Boxes/bounding_boxes_{part.replace('/', '_')}.mat")

    def _detector_boxes(self, part: str) -> dict[str, Array]:
        path = self._box_file(part)
        if not path.is_file():
            raise MissingDataError(
                f"{self.name}: {path} is missing\nDetector boxes are a separate download: get "
                f"bounding_boxes.zip from {PAGE} and unpack it in {self.folder}. Ground-truth "
                "boxes need no file (boxes=ground_truth), but are another protocol.",
                "300-W's detector boxes are absent",
            )
        (rows,) = read_variables(path, "bounding_boxes")
        with reading(path, "300-W boxes"):
            # Reversed so that the first row wins: IBUG's file ends in rows left over from AFW's.
            return {
                stem_key(row["imgName"]): np.asarray(row["bb_detector"], float).reshape(4) - 1
                for row in ([rows] if isinstance(rows, dict) else reversed(rows))
            }

    def notes(self, faces: Faces) -> tuple[Note, ...]:
        helen = faces.points["68"][[face.startswith("helen/") for face in faces.ids]]
        reduced = len(helen) and np.median(box_side(extent(helen))) < HELEN_FACE_SIDE
        return (Note("reduced_copy"),) if reduced else ()

    def remarks(self, splits: dict[str, Faces]) -> list[str]:
        """By name, since a copy may have cut each face of a photograph differently."""

        def helen(split: str) -> set[str]:
            photos = splits[split].photos if split in splits else []
            return {photo.rpartition("/")[2] for photo in photos if photo.startswith("helen/")}

        return [
            f"the official split has HELEN's photograph {photo} on both sides"
            for photo in sorted(helen("train") & helen("test"))
        ]


class W300Private(W300):
    """300-W's private test set: 68 points, with the subsets indoor and outdoor."""

    box_sources = ("ground_truth",)
    splits = ("test",)
    official = {"test": {"indoor": 300, "outdoor": 300}}
    how_to_get = (
        f"Get the four parts of 300w.zip from {PAGE} and unpack them so that one folder holds "
        "01_Indoor/ and 02_Outdoor/. Name it with --root, or make it $FACEBENCH_DATA/300w_private."
    )
    parts = {"test": {"01_Indoor": "indoor", "02_Outdoor": "outdoor"}}


class OnW300(Dataset):
    """Adds 84-point labels to 300-W's faces. Its 68-point protocol is that of `300w`."""

    w300_root: Path | None = None

    scheme_names = ("68", "84")
    box_sources = W300.box_sources
    official = W300.official
    label_notes: ClassVar[tuple[Note, ...]] = ()

    def base(self) -> W300:
        base = W300(root=self.w300_root)
        base.name, base.problems = "300w", self.problems
        return base

    def notes(self, faces: Faces) -> tuple[Note, ...]:
        return self.base().notes(faces)

    def remarks(self, splits: dict[str, Faces]) -> list[str]:
        return self.base().remarks(splits)

    def labels(self, scheme: str) -> tuple[str, tuple[Note, ...]]:
        return ("300w", ()) if scheme == "68" else (self.name, self.label_notes)
