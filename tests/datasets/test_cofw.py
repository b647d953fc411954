import json
import shutil

import numpy as np
import pytest
from helpers import write_cofw, write_synthetic_cofw
from PIL import Image
from scipy.io import savemat

from facebench import FacebenchError, load_dataset
from facebench.geometry import extent


@pytest.mark.parametrize(
    ("mode", "name"), [("RGB", "COFW_test_color.mat"), ("L", "a/b/COFW_test.mat")]
)
def test_real_rows_come_back_from_a_v73_file(real, tmp_path, mode, name):
    parts, rows = real("cofw-parts"), [420, 459]
    images = [np.asarray(Image.open(parts / f"test_{row + 1}.jpg").convert(mode)) for row in rows]
    points = np.loadtxt(parts / "keypoints_test.txt")[rows]
    boxes = np.loadtxt(parts / "boundingbox_test.txt")[rows]
    flags = np.eye(2, 29)
    write_cofw(tmp_path / name, "T", images, np.hstack([points, flags]), boxes)

    faces = load_dataset("cofw", root=tmp_path)
    assert faces.ids == ["test/1", "test/2"]
    assert faces.points["29"][1, 5].tolist() == [points[1, 5] - 1, points[1, 34] - 1]
    assert np.array_equal(faces.occluded, flags == 1)
    assert faces.boxes == pytest.approx(
        extent(faces.points["29"]) + np.array([-10, -10, 10, 10]), abs=2
    )
    for source, image in zip(faces.images, images, strict=True):
        assert (source.read()[0] == np.atleast_3d(image)).all()


def test_training_boxes_follow_the_test_rule(tmp_path):
    write_synthetic_cofw(tmp_path)
    for split in ("train", "test"):
        faces = load_dataset("cofw", split, root=tmp_path)
        assert faces.boxes == pytest.approx(
            extent(faces.points["29"]) + np.array([-10, -10, 10, 10])
        )


def test_a_truncated_file_is_named(tmp_path):
    write_synthetic_cofw(tmp_path)
    path = tmp_path / "COFW_test_color.mat"
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(FacebenchError, match=r"COFW_test_color\.mat.*truncated"):
        load_dataset("cofw", root=tmp_path)


def test_mcnet_learns_29_points_and_reports_occluded_ones(tmp_path, cli):
    write_synthetic_cofw(tmp_path / "data/cofw", (64, 16))
    errors = {}
    for method in (
        ["method=mean_shape"],
        ["method=mcnet", "method.steps=150", "method.crop.size=32", "method.augment.occlude=0"],
    ):
        cli("run", *method, "dataset=cofw", "budget=smoke")
        (run,) = tmp_path.glob(f"runs/{method[0][7:]}-*")
        row = json.loads(cli("evaluate", run, "--json").out)[0]
        errors[row["method"]] = row["nme"]
    assert errors["mcnet"] < 0.8 * errors["mean_shape"]
    assert row["nme"] == pytest.approx((8 * row["nme_occluded"] + 21 * row["nme_visible"]) / 29)
    assert "16/507 test faces" in row["notes"]


def test_a_68_point_model_is_tested_on_cofw68_but_not_on_cofw(tmp_path, cli, trained):
    write_synthetic_cofw(tmp_path / "data/cofw")
    faces, folder = load_dataset("synthetic").take(range(8)), tmp_path / "data/cofw68"
    (folder / "test_annotations").mkdir(parents=True)
    for row, points in enumerate(faces.points["68"], 1):
        savemat(
            folder / f"test_annotations/{row}_points.mat",
            {"Points": points + 1, "Occ": np.zeros(68)},
        )
    sized = np.hstack([faces.boxes[:, :2] + 1, faces.boxes[:, 2:] - faces.boxes[:, :2]])
    savemat(folder / "cofw68_test_bboxes.mat", {"bboxes": sized})
    run = shutil.copytree(trained("swift"), tmp_path / "run")

    assert load_dataset("cofw68").boxes == pytest.approx(faces.boxes)
    assert json.loads(cli("evaluate", run, "--dataset", "cofw68", "--json").out)[0]["faces"] == 8
    assert "labelled in 29" in cli("evaluate", run, "--dataset", "cofw", status=1).err
