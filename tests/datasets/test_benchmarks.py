"""WFLW, 300W-LP and AFLW2000-3D."""

import json
import shutil

import numpy as np
import pytest
from label_files import put, put_image, shape
from scipy.io import loadmat, savemat

from facebench import FacebenchError, load_dataset, score
from facebench.datasets.lifting import refit
from facebench.datasets.w300_lp import is_training_photograph
from facebench.datasets.wflw import LISTS
from facebench.formats.predictions import write_predictions
from facebench.schemes import NEAREST_68_OF_98

TAGS = ["pose", "expression", "illumination", "makeup", "occlusion", "blur"]
TRAINING_NAMES = ["AFW_10_1_0", "AFW_10_2_3", "HELEN_2960256451_1_0", "LFPW_image_train_0001_0"]
TEST_NAMES = [
    "HELEN_296814969_1_0",
    "HELEN_30427236_2_0",
    "LFPW_image_test_0001_0",
    "IBUG_image_003_1_0",
]


def noise(shapes):
    return np.random.default_rng(0).normal(0, 2, np.shape(shapes))


def wflw_line(row, flags, image):
    points = np.tile(shape(row)[30], (98, 1))
    points[NEAREST_68_OF_98], points[96:] = shape(row), shape(row)[[37, 44]]
    return " ".join([*map(str, points.ravel()), "20 30 100 110", *flags, image])


def test_wflw_has_both_splits_both_boxes_and_several_faces_in_an_image(tmp_path, cli):
    root = tmp_path / "data/wflw"
    put_image(root / "WFLW_images/0--Parade/a b.jpg", 0)
    lines = [
        wflw_line(row, flags, "0--Parade/a b.jpg") for row, flags in enumerate(["100001", "000001"])
    ]
    test = put(root / LISTS / "list_98pt_rect_attr_test.txt", "\n".join(lines))
    put(root / LISTS / "list_98pt_rect_attr_train.txt", wflw_line(2, "000000", "0--Parade/a b.jpg"))
    faces = load_dataset("wflw")
    assert faces.ids == ["0--Parade/ab#1", "0--Parade/ab#2"]
    assert faces.tags == [("pose", "blur"), ("blur",)]
    assert faces.boxes[0].tolist() == [20, 30, 100, 110]
    assert load_dataset("wflw", boxes="ground_truth").boxes[0, 0] == shape(0)[:, 0].min()
    assert np.array_equal(faces.points["68"][1], shape(1))
    assert "approximate 68 points" in repr(score(faces.points["68"], "wflw", ids=faces.ids))

    shown = cli("check", "--dataset", "wflw").out
    assert "test, pose: 1 faces of the official 326" in shown
    assert "remark: in the official split, 2 test images are training images too" in shown
    put(test, lines[0] + "\n" + lines[1].replace(" 110", ""))
    with pytest.raises(FacebenchError, match=r"line 2.*expected 196 coordinates"):
        load_dataset("wflw")


def test_each_subset_of_wflw_matches_a_hand_calculation(real):
    root = real("wflw")
    rows = [line.split() for line in (root / LISTS / "list_98pt_rect_attr_test.txt").open()]
    truth = np.array([row[:196] for row in rows], float).reshape(-1, 98, 2)
    misses = noise(truth)
    errors = 100 * np.hypot(*misses.T).mean(0) / np.hypot(*(truth[:, 60] - truth[:, 72]).T)
    scores = score(truth + misses, "wflw", ids=[row[-1] for row in rows], root=root)
    assert scores.get().nme == pytest.approx(errors.mean())
    for column, tag in enumerate(TAGS, 200):
        assert scores.get(tag).nme == pytest.approx(errors[[r[column] == "1" for r in rows]].mean())


def test_each_subset_of_aflw2000_and_their_mean_match_a_hand_calculation(real, cli, tmp_path):
    files = sorted(real("aflw2000").glob("*.mat"))
    stored = [loadmat(file) for file in files]
    truth = np.array([content["pt3d_68"][:2].T for content in stored], float) - 1
    yaw = np.abs([content["Pose_Para"][0, 1] * 180 / np.pi for content in stored])
    misses = noise(truth)
    errors = 100 * np.hypot(*misses.T).mean(0) / np.sqrt(np.ptp(truth, axis=1).prod(1))
    means = [errors[rows].mean() for rows in (yaw <= 30, (yaw > 30) & (yaw <= 60), yaw > 60)]
    write_predictions(tmp_path / "p.npz", [file.stem for file in files], truth + misses)
    shown = cli("score", "p.npz", "--dataset", "aflw2000", "--root", real("aflw2000"), "--json")
    rows = [row for row in json.loads(shown.out) if row["normalizer"] == "box"]
    assert [row["subset"] for row in rows] == ["yaw_0_30", "yaw_30_60", "yaw_60_90", "full"]
    assert [row["nme"] for row in rows] == pytest.approx([*means, errors.mean()])
    assert [row.get("nme_yaw_mean") for row in rows] == [None] * 3 + [pytest.approx(np.mean(means))]


@pytest.fixture
def lp(tmp_path):
    root = tmp_path / "data/300w_lp"
    for row, name in enumerate(TRAINING_NAMES + TEST_NAMES):
        part = name.partition("_")[0]
        put_image(root / part / f"{name}.jpg", row)
        (root / "landmarks" / part).mkdir(parents=True, exist_ok=True)
        pair = {"pts_2d": shape(row) + 1, "pts_3d": shape(row) + 2}
        savemat(root / "landmarks" / part / f"{name}_pts.mat", pair)
    return root


def test_the_test_photographs_of_300w_reach_neither_a_model_nor_a_lifter(lp, cli):
    faces = load_dataset("300w_lp", "train")
    assert [face.partition("/")[2] for face in faces.ids] == [n.lower() for n in TRAINING_NAMES]
    assert faces.photos == ["afw_10", "afw_10", "helen_2960256451", "lfpw_image_train_0001"]
    assert faces.points["68"][0] == pytest.approx(shape(0))
    assert faces.points["68_3d"][0] == pytest.approx(shape(0) + 1)
    assert refit(lp)[1]["faces"] == len(TRAINING_NAMES)
    assert "300-W's test photographs (4)" in cli("check", "--dataset", "300w_lp").out


def test_the_rule_for_helen_fits_the_real_split(real):
    def photos(folder):
        return {f"helen_{path.name.partition('_')[0]}" for path in folder.glob("*.pts")}

    train, test = photos(real("300w/helen/trainset")), photos(real("300w/helen/testset"))
    assert set(filter(is_training_photograph, train | test)) == train - test


def test_madcl_learns_both_schemes_and_only_the_3d_one_meets_aflw2000(lp, tmp_path, cli):
    folder = tmp_path / "data/aflw2000"
    for row, yaw in enumerate([0.1, -0.8, 1.4]):
        put_image(folder / f"image{row:05}.jpg", 20 + row)
        content = {"pt3d_68": np.c_[shape(20 + row) + 1, np.zeros(68)].T, "Pose_Para": [0, yaw, 0]}
        savemat(folder / f"image{row:05}.mat", content)
    words = ["run", "budget=smoke", "dataset=300w_lp", "tests=[{dataset: {name: aflw2000}}]"]
    shown = cli(*words, "method=madcl", "method.agents=[68,68_3d]").out
    assert "aflw2000, scheme 68_3d" in shown and "reduced copy" in shown
    assert "labelled in 68_3d" in cli(*words, "method=mean_shape", status=1).err


def test_check_remarks_on_the_photograph_that_helen_has_on_both_sides(w300, cli):
    for suffix in (".png", ".pts"):
        shutil.copy(
            w300.root / f"helen/trainset/10_1{suffix}", w300.root / f"helen/testset/10_3{suffix}"
        )
    shown = cli("check", "--dataset", "300w", "--boxes", "ground_truth").out
    assert "remark: the official split has HELEN's photograph 10 on both sides" in shown
    assert "helen/testset/10_3 = helen/trainset/10_1" in shown and "no faults" in shown
