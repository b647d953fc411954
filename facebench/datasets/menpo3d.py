"""Menpo-3D (Zafeiriou et al.): 84 projected 3D points on 300-W's images."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from facebench.datasets.faces import Face
from facebench.datasets.w300 import OnW300
from facebench.errors import FacebenchError, some
from facebench.files import MIB, reading, walk
from facebench.formats.pts import stem_key
from facebench.geometry import Array, box_side, extent

MAX_GAP = 0.15
"""How far the inner points may lie from 300-W's own, on average, as a share of the face's side."""
SETS = ("afw", "helen_trainset", "helen_testset", "lfpw_trainset", "lfpw_testset", "ibug", "300w")


def read_ljson(path: Path) -> Array:
    """Read LJSON version 2 or 3 as (points, 2) in (x, y) order. A missing coordinate is NaN."""
    with reading(path, "LJSON", MIB):
        content = json.loads(path.read_bytes())
        groups = list(content["groups"].values()) if "groups" in content else [content]
        shapes = [np.array(group["landmarks"]["points"], float) for group in groups]
        fitting = [shape for shape in shapes if shape.shape == (84, 2)]
        if len(fitting) != 1:
            raise ValueError(
                f"expected one group of 84 2D points, not {some(s.shape for s in shapes)}"
            )
        return fitting[0][:, ::-1]


class Menpo3D(OnW300):
    """Menpo-3D's 84 points, joined with 300-W's images, 68 points and boxes."""

    how_to_get = (
        "Menpo-3D's labels have no public download; ask iBUG (ibug.doc.ic.ac.uk) for the 3D Menpo "
        "static set. Put its *projected_image_space folders of .ljson files below one folder, and "
        "name it with --root or dataset.root=, or make it $FACEBENCH_DATA/menpo3d. The images come "
        "from the dataset 300w. Without it, 300w_lifted has model-labelled 84-point labels."
    )

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        files = self._files()
        for face in self.base().read(split, boxes):
            part, _, stem = face.id.rpartition("/")
            own, loose = files[part.replace("/", "_"), stem], files[None, stem]
            if own or loose:
                with self.one_face():
                    # In one flat folder, LFPW's two sets reuse stems: only one face has the file.
                    joined = _join(face, own or loose, shared_name=not own and "lfpw" in part)
                    yield from filter(None, [joined])

    def _files(self) -> dict[tuple[str | None, str], list[Path]]:
        """Label files by the 300-W set that their folder names, if any, and by stem."""
        root = self.folder
        labels = [path for path in walk(root) if path.suffix.lower() == ".ljson"]
        projected = [p for p in labels if p.parent.name.lower().endswith("projected_image_space")]
        files = defaultdict(list)
        for path in projected or [path for path in labels if path.parent == root]:
            folders = [name.lower() for name in path.relative_to(root).parent.parts]
            part = next((name for name in reversed(folders) if name in SETS), None)
            files[part, stem_key(path.name)].append(path)
        if not files:
            raise self.missing(root / "annotations/*/gt_projected_image_space/*.ljson")
        return files


def _join(face: Face, paths: list[Path], shared_name: bool) -> Face | None:
    flat = face.points["68"]
    if len(flat) != 68:
        return replace(face, points={"68": flat, "84": flat})  # The common checks name the fault.

    def fits(points: Array) -> bool:
        gaps = np.linalg.norm(points[33:] - flat[17:], axis=1)
        return not gaps.mean() > MAX_GAP * box_side(extent(flat))  # A NaN is named later.

    read = {path: read_ljson(path) for path in paths}
    for path, points in read.items():
        if fits(points):
            return replace(face, points={"68": flat, "84": points}, source=path)
    if fits(read[paths[0]][:, ::-1]):
        raise FacebenchError(f"{paths[0]}: its points are [x, y], but LJSON's order is [y, x]")
    if shared_name:
        return None
    raise FacebenchError(
        f"{paths[0]}: its inner points are far from those in {face.source}; "
        "the labels may be for another copy of the images"
    )
