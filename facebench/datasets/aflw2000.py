"""AFLW2000-3D (Zhu et al.): 68 projected 3D points on faces of every yaw."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import Face, Faces
from facebench.datasets.w300_lp import PAGE
from facebench.errors import FacebenchError
from facebench.files import entries, locate, reading
from facebench.formats.images import ImageFile
from facebench.formats.matlab import read_variables
from facebench.formats.pts import images_by_stem, pair_files
from facebench.notes import Note
from facebench.schemes import PROJECTED_68

YAW_SUBSETS = {"yaw_0_30": 30.0, "yaw_30_60": 60.0, "yaw_60_90": np.inf}
"""Each subset's greatest absolute yaw, in degrees."""
IMAGE_SIZE = (450, 450)


class AFLW2000(Dataset):
    """AFLW2000-3D: 68 projected 3D points in three subsets by yaw, to test 300w_lp's models."""

    scheme_names = (PROJECTED_68,)
    splits = ("test",)
    official = {"test": dict(zip(YAW_SUBSETS, (1312, 383, 305), strict=True))}
    normalizer = "box"
    how_to_get = (
        f"Get AFLW2000-3D.zip from {PAGE} and unpack it, so that one folder holds the "
        "imageNNNNN.jpg and .mat files. Name it with --root, or make it $FACEBENCH_DATA/aflw2000."
    )

    def _files(self) -> list[Path]:
        return entries(locate(self.folder, "AFLW2000")) or entries(self.folder)

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        for label, image in pair_files(self._files(), label_suffix=".mat"):
            with self.one_face():
                if label is not None:
                    yield _face(label, image)
                elif boxes is not None:
                    raise FacebenchError(f"{image}: its .mat file is missing")

    def notes(self, faces: Faces) -> tuple[Note, ...]:
        for image in images_by_stem(self._files()).values():
            with suppress(FacebenchError):  # Whatever needs its pixels names a damaged image.
                if ImageFile(image, upright=False).size() != IMAGE_SIZE:
                    return (Note("reduced_copy"),)
        return ()


def _face(label: Path, image: Path | None) -> Face:
    with reading(label, "AFLW2000-3D's labels"):
        points, pose = read_variables(label, "pt3d_68", "Pose_Para")
        yaw = abs(np.degrees(float(pose[1])))
        if np.shape(points) != (3, 68):
            raise ValueError(f"pt3d_68 has the shape {np.shape(points)}, not (3, 68)")
        if np.isnan(yaw):
            raise ValueError("its yaw is not a number")
    return Face(
        id=label.stem.lower(),
        points={PROJECTED_68: np.asarray(points, float)[:2].T - 1},
        image=ImageFile(image, upright=False) if image else None,
        subset=next(name for name, most in YAW_SUBSETS.items() if yaw <= most),
        source=label,
    )
