import json

import numpy as np
import pytest
from PIL import Image

from facebench import FacebenchError, load_dataset
from facebench.formats.pts import format_pts

FIVE = [36, 45, 30, 48, 54]


@pytest.fixture
def own(tmp_path):
    """Twelve images in two splits, with no labels yet."""
    faces, root = load_dataset("synthetic").take(range(12)), tmp_path / "mes visages é"
    paths = [root / ("train" if row < 8 else "Test") / f"face {row:02}.png" for row in range(12)]
    for path, image in zip(paths, faces.images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.read()[0]).save(path)
    (tmp_path / "five.yaml").write_text(
        "points: 5\nouter_eyes: [0, 1]\nmirror_pairs: [[0, 1], [3, 4]]"
    )
    return root, paths, faces.points["68"]


def write_coco(path, images, shapes):
    annotations = [
        {
            "id": n,
            "image_id": n,
            "bbox": [9, 9, 90, 90],
            "keypoints": np.c_[s, [2, 2, 1, 2, 2]].ravel().tolist(),
        }
        for n, s in enumerate(shapes)
    ]
    listed = [{"id": n, "file_name": image.name} for n, image in enumerate(images)]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"images": listed, "annotations": annotations}))


def test_pts_files(own):
    root, paths, points = own
    for path, shape in zip(paths, points, strict=True):
        path.with_suffix(".pts").write_text(format_pts(shape + 1))
    test = load_dataset("folder", root=root)
    assert test.ids == [f"Test/face{row:02}" for row in range(8, 12)]
    assert test.points["68"] == pytest.approx(points[8:], abs=1e-3)
    assert len(load_dataset("folder", "train", root=root)) == 8

    with pytest.raises(FacebenchError, match="test_share"):
        load_dataset("folder", "train", root=root / "train")
    parts = [
        load_dataset("folder", s, root=root / "train", test_share=0.5).ids
        for s in ("train", "test")
    ]
    assert sorted(parts[0] + parts[1]) == load_dataset("folder", root=root / "train").ids


def test_coco_files_in_a_scheme_of_ones_own_train_and_score(own, cli):
    root, paths, points = own
    write_coco(root / "annotations/faces_train.json", paths[:8], points[:8, FIVE])
    write_coco(root / "annotations/faces_val.json", paths[8:], points[8:, FIVE])
    test = load_dataset("folder", root=root, scheme="five.yaml", boxes="provided")
    assert test.points["five"] == pytest.approx(points[8:, FIVE])
    assert test.boxes[0].tolist() == [9, 9, 99, 99]
    assert test.occluded[0].tolist() == [False, False, True, False, False]

    shown = cli(
        "run", "budget=smoke", "dataset=folder", f"dataset.root={root}", "dataset.scheme=five.yaml"
    ).out
    assert "scheme five" in shown and "inter-ocular" in shown and "inter-pupil" not in shown


def test_check_lists_every_fault(own, cli, tmp_path):
    root, paths, points = own
    for path, shape in zip(paths, points, strict=True):
        path.with_suffix(".pts").write_text(format_pts(shape + 1))
    assert "no faults" in cli("check", "--dataset", "folder", "--root", root).out
    assert Image.open(tmp_path / "report/check-folder.png").width > 1000

    paths[0].write_text("not an image")
    paths[1].unlink()
    paths[2].with_suffix(".pts").write_text(format_pts(points[2, :67]))
    paths[3].with_suffix(".pts").write_text(format_pts(points[3] + 500))
    Image.open(paths[4]).save(paths[11], compress_level=1)
    shown = cli("check", "--dataset", "folder", "--root", root, status=1).out
    for fault in (
        "00.png: cannot be read",
        "01.pts: its image is missing",
        "02.pts: 67 points",
        "face03: most of its points are outside",
        "Test/face11 = train/face04",
    ):
        assert fault in shown


def test_check_says_where_to_get_an_absent_dataset(cli):
    assert "COFW_color.zip" in cli("check", "--dataset", "cofw", status=1).err
