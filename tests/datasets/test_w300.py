import shutil

import numpy as np
import pytest
from helpers import write_boxes

from facebench import FacebenchError, load_dataset
from facebench.formats.matlab import read_variables
from facebench.geometry import extent


def box_rows(root):
    return read_variables(root / "Bounding Boxes/bounding_boxes_ibug.mat", "bounding_boxes")[0]


@pytest.mark.parametrize("split", ["train", "test"])
def test_points_and_boxes_are_zero_based(w300, split):
    faces = load_dataset("300w", split)
    assert len(faces) == 12
    assert faces.points["68"] == pytest.approx(
        np.array([w300.truth[i]["68"] for i in faces.ids]), abs=1e-3
    )
    assert faces.boxes == pytest.approx(np.array([w300.truth[i]["box"] for i in faces.ids]))
    tight = load_dataset("300w", split, boxes="ground_truth")
    assert np.array_equal(tight.boxes, extent(tight.points["68"]))


def test_the_quirks_of_copies_change_nothing(w300):
    before, ibug = load_dataset("300w").fingerprint, w300.root / "ibug"
    for suffix in ("png", "pts"):
        shutil.copy(ibug / f"50_1.{suffix}", ibug / f"50_1_mirror.{suffix}")
        (ibug / f"50_2.{suffix}").rename(ibug / f"50 _2.{suffix.upper()}")
    (ibug / "._50_1.pts").write_bytes(b"\0\5")
    rows = box_rows(w300.root)
    write_boxes(w300.root, "ibug", [*rows, rows[0] | {"bb_detector": np.array([1.0, 1, 9, 9])}])
    (w300.root / "lfpw").rename(w300.root / "LFPW")
    assert load_dataset("300w").fingerprint == before


def test_missing_detector_boxes_are_never_replaced(w300):
    shutil.rmtree(w300.root / "Bounding Boxes")
    with pytest.raises(FacebenchError, match=r"bounding_boxes\.zip from https://ibug"):
        load_dataset("300w")
    assert len(load_dataset("300w", boxes="ground_truth")) == 12


def test_validation_keeps_a_photograph_together(w300):
    learning, held = load_dataset("300w", "train").hold_out(0.4)
    assert len(held) and len(learning) + len(held) == 12
    assert not set(learning.photos) & set(held.photos)
    assert len(set(learning.photos + held.photos)) == 2 + 2 + 4


def drop_a_point(root):
    path = root / "ibug/50_1.pts"
    path.write_text("\n".join(path.read_text().splitlines()[4:-1]))


def flatten_a_box(root):
    first, *rest = box_rows(root)
    write_boxes(root, "ibug", [first | {"bb_detector": np.array([5.0, 5, 5, 50])}, *rest])


def cut_the_boxes(root):
    path = root / "Bounding Boxes/bounding_boxes_ibug.mat"
    path.write_bytes(path.read_bytes()[:400])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "300w is missing"),
        (lambda root: shutil.rmtree(root / "ibug"), "ibug is missing"),
        (
            lambda root: (root / "afw/00_1.png").write_text("no"),
            "00_1.png: cannot be read as an image",
        ),
        (
            lambda root: (root / "ibug/50_1.png").write_text("no"),
            "50_1.png: cannot be read as an image",
        ),
        (lambda root: (root / "ibug/50_1.png").unlink(), "50_1.pts: its image is missing"),
        (drop_a_point, "50_1.pts: 67 points, expected 68"),
        (flatten_a_box, "bounding_boxes_ibug.mat: the box of ibug/50_1 has no area"),
        (cut_the_boxes, "bounding_boxes_ibug.mat: cannot be read"),
    ],
)
def test_a_fault_stops_a_run_before_training_with_a_short_message(w300, cli, damage, message):
    damage(w300.root)
    error = cli("run", "method=mean_shape", status=1).err
    assert message in error
    assert "Traceback" not in error and len(error) < 700
    assert not list(w300.root.parents[1].glob("runs/*/weights.safetensors"))


def test_the_private_test_set(w300):
    for source, name in (("ibug", "01_Indoor"), ("afw", "02_Outdoor")):
        shutil.copytree(w300.root / source, w300.root.with_name("300w_private") / name)
    faces = load_dataset("300w_private")
    assert faces.subsets.tolist() == ["indoor"] * 4 + ["outdoor"] * 4


def test_the_real_copy(real):
    train, test = (load_dataset("300w", split, root=real("300w")) for split in ("train", "test"))
    assert (len(test), (test.subsets == "challenging").sum()) == (689, 135)
    assert "ibug/image_092_01" in test.ids
    assert 3000 < len(train) <= train.official_size() == 3148
    assert load_dataset("300w", root=real("300w-labels"), images=False).notes == ()
