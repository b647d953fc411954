"""COFW (Burgos-Artizzu et al.), and COFW-68, its test set relabelled by Ghiasi and Fowlkes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import FULL, Face
from facebench.errors import FacebenchError
from facebench.files import entries, locate, reading, walk
from facebench.formats.matlab import CellImage, read_variables
from facebench.geometry import Array, extent, from_corner_and_size

TEST_BOX_PADDING = np.array([-10, -10, 10, 10])
MAX_ROWS = 1_000_000


class COFW(Dataset):
    """COFW: 29 points with occlusion flags, from the official `.mat` files, colour or grey.

    The provided test boxes are the points' extent plus 10 pixels a side, but the provided training
    boxes are much looser. So training faces get their boxes by the test set's rule.
    """

    scheme_names = ("29",)
    box_sources = ("provided", "ground_truth")
    official = {"train": {FULL: 1345}, "test": {FULL: 507}}
    how_to_get = (
        "Get COFW_color.zip or COFW.zip from Caltech's data repository (data.caltech.edu, "
        "'Caltech Occluded Faces in the Wild') and unpack it, so that COFW_train_color.mat and "
        "COFW_test_color.mat, or the grey files, lie below one folder. Name it with --root or "
        "dataset.root=, or make it $FACEBENCH_DATA/cofw."
    )

    def file(self, split: str) -> Path:
        found = {path.name.lower(): path for path in reversed(list(walk(self.folder)))}
        path = found.get(f"cofw_{split}_color.mat") or found.get(f"cofw_{split}.mat")
        if path is None:
            raise self.missing(self.folder / f"COFW_{split}_color.mat")
        return path

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        import h5py

        path, tag = self.file(split), "Tr" if split == "train" else "T"
        with reading(path, "a MATLAB v7.3 file of COFW"), h5py.File(path, "r") as file:
            count = file[f"Is{tag}"].size
            shapes = file[f"phis{tag}"].shape, file[f"bboxes{tag}"].shape
            if shapes != ((87, count), (4, count)) or count > MAX_ROWS:
                raise ValueError(
                    f"it has {count} images, but labels and boxes of the shapes {shapes}"
                )
            labels, provided = file[f"phis{tag}"][()].T, file[f"bboxes{tag}"][()].T
        for row, (x, y, flags) in enumerate(labels.reshape(count, 3, 29)):
            points = np.stack([x, y], 1).astype(float) - 1
            box = from_corner_and_size(provided[row]) - 1
            yield Face(
                id=f"{split}/{row + 1}",
                points={"29": points},
                image=CellImage(path, f"Is{tag}", row),
                box=box if split == "test" else extent(points) + TEST_BOX_PADDING,
                occluded=flags == 1,
                source=f"{path}, row {row + 1}",
            )


class COFW68(Dataset):
    """COFW's test images with 68 points, to test models that were trained on 300-W."""

    cofw_root: Path | None = None

    box_sources = ("detector", "ground_truth")
    splits = ("test",)
    official = {"test": {FULL: 507}}
    how_to_get = (
        "Get test_annotations/ and cofw68_test_bboxes.mat from "
        "https://github.com/golnazghiasi/cofw68-benchmark and put them in one folder. Name it with "
        "--root, or make it $FACEBENCH_DATA/cofw68. Its images are those of the dataset cofw."
    )

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        folder = locate(self.folder, "test_annotations")
        if not folder.is_dir():
            raise self.missing(folder)
        named = {path.name.lower().removesuffix("_points.mat"): path for path in entries(folder)}
        cofw = COFW(root=self.cofw_root)
        cofw.name = "cofw"
        images = cofw.file("test") if boxes else None
        detected = self._detector_boxes() if boxes == "detector" else np.empty((0, 4))
        for row, path in sorted(
            (int(name), path) for name, path in named.items() if name.isdigit()
        ):
            with self.one_face(), reading(path, "COFW-68 labels"):
                points, flags = read_variables(path, "Points", "Occ")
                yield Face(
                    id=f"test/{row}",
                    points={"68": np.asarray(points, float) - 1},
                    image=CellImage(images, "IsT", row - 1) if images else None,
                    box=detected[row - 1] if 0 < row <= len(detected) else None,
                    occluded=np.reshape(flags, 68) == 1,
                    source=path,
                )

    def _detector_boxes(self) -> Array:
        path = locate(self.folder, "cofw68_test_bboxes.mat")
        if not path.is_file():
            raise self.missing(path)
        (boxes,) = read_variables(path, "bboxes")
        if np.shape(boxes)[-1:] != (4,):
            raise FacebenchError(f"{path}: bboxes is {np.shape(boxes)}, expected (507, 4)")
        return from_corner_and_size(np.atleast_2d(boxes)) - 1
