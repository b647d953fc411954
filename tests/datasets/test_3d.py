import numpy as np
import pytest
from helpers import write_menpo

from facebench import FacebenchError, load_dataset
from facebench.datasets.base import open_dataset
from facebench.datasets.lifting import load_lifter, refit
from facebench.notes import Note


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("flat", [False, True])
def test_menpo_files_join_300w(w300, flat, version):
    # In a flat folder LFPW's test files overwrite its training files of the same stem.
    write_menpo(w300.root.with_name("menpo3d"), w300.truth, flat, version)
    for split, count in (("train", 8 if flat else 12), ("test", 12)):
        faces = load_dataset("menpo3d", split)
        assert len(faces) == count
        assert faces.points["84"] == pytest.approx(
            np.array([w300.truth[i]["84"] for i in faces.ids])
        )
    assert faces.label_digest("68") == load_dataset("300w").label_digest("68")


def test_menpo_files_in_the_wrong_axis_order_are_refused(w300):
    write_menpo(w300.root.with_name("menpo3d"), w300.truth, swap=True)
    with pytest.raises(FacebenchError, match=r"ljson: its points are \[x, y\]"):
        load_dataset("menpo3d")


@pytest.mark.parametrize(("change", "message"), [(np.nan, "span no area"), (300, "another copy")])
def test_unfit_menpo_labels_are_refused(w300, change, message):
    w300.truth["ibug/50_1"]["84"] += change
    write_menpo(w300.root.with_name("menpo3d"), w300.truth)
    with pytest.raises(FacebenchError, match=rf"50_1\.ljson.*{message}"):
        load_dataset("menpo3d")


def test_lifted_labels_keep_the_inner_points_and_are_marked(w300):
    faces, dataset = load_dataset("300w_lifted"), open_dataset("300w_lifted")
    assert np.array_equal(faces.points["84"][:, 33:], faces.points["68"][:, 17:])
    assert dataset.labels("68") == ("300w", ())
    assert dataset.labels("84") == (
        "300w_lifted",
        (Note("model_labelled", values={"what": "3D points"}),),
    )


def test_lifting_follows_a_similarity_of_the_face():
    flat, turn = load_dataset("synthetic", images=False).points["68"], np.array([[3, 1], [-1, 3]])
    lift = load_lifter().lift
    assert lift(flat @ turn + 7) == pytest.approx(lift(flat) @ turn + 7)


def test_the_shipped_lifter_is_the_refitted_one(real):
    lifter, figures = refit(real("300w-lp"))
    assert figures["lifted"] < 2.5 and figures["unlifted"] > 14
    assert lifter.weights == pytest.approx(load_lifter().weights, abs=1e-5)


def test_the_synthetic_jaws_part_only_on_the_far_side_of_a_turned_face():
    faces = load_dataset("synthetic", images=False)
    gaps = np.linalg.norm(faces.points["84"][:, :33:2] - faces.points["68"][:, :17], axis=-1)
    assert gaps[faces.subsets == "challenging"].mean() > 2 * gaps[faces.subsets == "common"].mean()
    assert np.minimum(gaps[:, :8].max(1), gaps[:, 9:].max(1)).max() < 1e-6
