"""Folders as people have them: every face is used or named, and none is on the wrong side."""

import json
import shutil
import zlib

import numpy as np
import pytest
from label_files import coco, dlib, put, put_faces, put_image, shape, table

from facebench import FacebenchError, FacebenchWarning, load_dataset, score
from facebench.datasets.base import open_dataset
from facebench.datasets.shapes import NEAREST_19_OF_68, odd_shapes, without_placeholders
from facebench.formats.pts import format_pts
from facebench.schemes import SCHEMES

CHECK = ("check", "--dataset", "folder", "--root", "faces")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "faces"


def load(split="test", **settings):
    return load_dataset("folder", split, root="faces", **settings)


def ids_by_split(**settings):
    dataset = open_dataset("folder", root="faces", **settings)
    splits = filter(dataset.has_split, ("train", "validation", "test"))
    return {split: dataset.load(split).ids for split in splits}


@pytest.mark.parametrize(
    "wanted",
    [
        {"train": ["train/a"], "validation": ["val/b"], "test": ["test/c"]},
        {"train": ["train2017/a"], "test": ["val2017/b"]},
        {"train": ["val_kilmer/train/a"], "test": ["test/val_kilmer/c", "val_kilmer/test/b"]},
        {"train": ["train_test_split/train/a"], "test": ["train_test_split/test/b"]},
        {"train": ["test_run/train/a"], "test": ["test_run/test/b"]},
        {"train": ["my_train/a"], "validation": ["val_images/b"], "test": ["helen/testset/c"]},
    ],
)
def test_the_splits_that_folders_name(root, wanted):
    put_faces(root, *(name for names in wanted.values() for name in names))
    put(root / "notes.json", '{"by": "us", "mean": [0.5, 0.5, 0.5]}')
    assert ids_by_split() == wanted


def test_a_flat_folder_is_a_test_set_even_with_val_kilmer_in_it(root, cli):
    put_faces(root, "al_pacino/a", "val_kilmer/b")
    shown = cli(*CHECK).out
    assert "test, full: 2 faces" in shown and "no faults" in shown


def test_a_second_file_is_used_or_named(root):
    for row, name in enumerate("abcd"):
        put_image(root / f"images/{name}.jpg", row)
    put(root / "train.json", coco({"a.jpg": shape(0)}))
    put(root / "test.json", coco({"b.jpg": shape(1)}))
    put(root / "test_more.xml", dlib({"images/c.jpg": shape(2)}))
    assert ids_by_split() == {"train": ["a"], "test": ["b", "images/c"]}
    put(root / "extra.json", coco({"d.jpg": shape(3)}))
    with pytest.raises(FacebenchError, match=r"extra\.json: in neither"):
        load()
    assert load(label_files="t*.json").ids == ["b"]


def test_one_list_takes_its_splits_from_its_images(root):
    faces = {"train/a.jpg": shape(0), "test/a.jpg": shape(1)}
    for row, name in enumerate(faces):
        put_image(root / name, row)
    put(root / "labels.csv", table(faces))
    assert ids_by_split() == {"train": ["train/a"], "test": ["test/a"]}


def test_predictions_that_lie_in_the_folder_do_not_become_labels(root):
    put_faces(root, "train/a", "test/b")
    put(root / "predicted.csv", table({"test/b": shape(1) + 2}))
    with pytest.warns(FacebenchWarning, match=r"predicted\.csv"):
        assert load().points["68"] == pytest.approx(shape(1)[None])


def test_reading_the_training_faces_opens_no_test_file(root):
    put_faces(root, "train/a", "train/b", "test/c")
    put(root / "test/c.pts", "n_points: 68")
    put(root / "test.json", "{broken")
    dataset = open_dataset("folder", root=root)
    assert not dataset.has_split("validation") and len(dataset.load("train")) == 2


@pytest.mark.parametrize("repeated", [1, 2])
def test_a_file_that_repeats_faces_is_a_subset(root, repeated):
    faces = [
        ("pair.jpg", shape(0)),
        ("pair.jpg", np.add(shape(1), [200, 0])),
        ("solo.jpg", shape(2)),
    ]
    put(root / "marks_test.json", coco(faces))
    put(root / "marks_test_dark.json", coco([faces[repeated]]))
    test = load(images=False)
    assert test.ids == ["pair#0", "pair#1", "solo"]
    assert {k: v.tolist() for k, v in test.rows_by_subset().items()} == {
        "dark": [repeated],
        "full": [0, 1, 2],
    }
    put(root / "marks_test_dark.json", coco({"solo.jpg": shape(2) + 1}))
    with pytest.raises(FacebenchError, match="other points for this face"):
        load(images=False)


def test_labels_find_their_images_in_a_sibling_folder_but_not_in_another_clip(root):
    for row, clip in enumerate("ab"):
        put_image(root / f"{clip}/frames/1.jpg", row)
        put(root / f"{clip}/marks/1.pts", format_pts(shape(row) + 1))
    assert [image.path.parts[-3] for image in load().images] == ["a", "b"]
    shutil.rmtree(root / "a/frames")
    with pytest.raises(FacebenchError, match="its image is missing"):
        load()


def test_check_names_what_is_left_out_without_a_fault(root, cli):
    put_faces(root, "a", "empty")
    put(root / "empty.pts", "version: 1\nn_points: 0\n{\n}")
    put_image(root / "spare.jpg", 3)
    put(root / "body.json", coco({"far.jpg": shape(4)}, "face_kpts", face_valid=False))
    put(root / "old.pkl", "")
    remarks = [line for line in cli(*CHECK).out.splitlines() if line.startswith("remark")]
    for reason, name in (
        ("without points", "empty.pts"),
        ("without labels", "spare.jpg"),
        ("face_valid", "far.jpg"),
        ("pickle", "old.pkl"),
    ):
        assert any(reason in line and name in line for line in remarks)


def test_a_stated_size_must_be_the_images(root, cli):
    put_image(root / "a.jpg", 0)
    put(root / "a.json", coco({"a.jpg": shape(0)}, image={"width": 128, "height": 128}))
    assert load().ids == ["a"]
    put(root / "a.json", coco({"a.jpg": shape(0)}, image={"width": 256, "height": 256}))
    assert "stated size is 256x256" in cli(*CHECK, status=1).out
    with pytest.raises(FacebenchError, match="is 128x128"):
        load()


@pytest.mark.parametrize("mark", [lambda p: -p, lambda p: 0, lambda p: -1, lambda p: -999])
def test_placeholders_are_unlabelled_points(root, mark):
    points = shape(0) + 1
    points[48:56] = mark(points[48:56])
    put(root / "a.pts", format_pts(points))
    assert np.flatnonzero(~load(images=False).labelled("68")).tolist() == [*range(48, 56)]


def test_negated_points_are_found_in_a_tight_crop_too():
    points = shape(0) - shape(0).min(0) - 0.5
    points[48:56] *= -1
    assert np.flatnonzero(np.isnan(without_placeholders(points)[:, 0])).tolist() == [*range(48, 56)]


def test_a_face_that_the_corner_cuts_keeps_its_points():
    points = shape(0) - shape(0)[30] + 0.5
    assert (points < 0).all(1).sum() > 5
    assert np.array_equal(without_placeholders(points), points)


@pytest.mark.parametrize(
    ("order", "fault"),
    [(SCHEMES["68"].mirror, "mirrored"), (np.random.default_rng(0).permutation(68), "no view")],
)
@pytest.mark.parametrize("scheme", ["68", "own.yaml"])
def test_odd_shapes_stop_a_command_unless_they_are_allowed(root, cli, order, fault, scheme):
    put(root.parent / "own.yaml", "points: 68")
    put_faces(root, *"abcd")
    put(root / "c.pts", format_pts(shape(2)[order] + 1))
    with pytest.raises(FacebenchError, match=f"(?s)labels of c fit.*{fault}.*allow_odd_shapes"):
        load(scheme=scheme, images=False)
    words = (*CHECK, "--set", f"scheme={scheme}")
    assert "fault: the labels of c fit" in cli(*words, status=1).out
    assert "remark: the labels of c" in cli(*words, "--set", "allow_odd_shapes=true").out


@pytest.mark.parametrize("name", ["300w", "300w_lp", "aflw2000", "wflw", "cofw68"])
def test_no_real_face_is_odd_and_most_mirrored_ones_are(real, name):
    split = "train" if name.startswith("300w") else "test"
    faces = load_dataset(name, split, images=False, root=real(name))
    assert odd_shapes(faces) == []
    for points in faces.points.values():
        points *= [-1, 1]
    assert "mirrored" in odd_shapes(faces)[0]


def test_labels_that_count_from_one_are_named_in_the_refusal(root, cli):
    truth = {f"{row}.jpg": shape(row) for row in range(6)}
    put(root / "test.json", coco({name: points + 1 for name, points in truth.items()}))
    predicted = put(
        root.parent / "p.csv", table({n: np.add(p, [0.3, -0.4]) for n, p in truth.items()})
    )
    words = ("score", predicted, "--dataset", "folder", "--root", root, "--json")
    refusal = cli(*words, status=1).err
    assert (
        "count from 1, give --set origin=1" in refusal and "as they are, give --origin 0" in refusal
    )
    wanted = np.mean([50 / np.linalg.norm(p[36] - p[45]) for p in truth.values()])
    assert json.loads(cli(*words, "--set", "origin=1").out)[0]["nme"] == pytest.approx(wanted)
    assert score(predicted, "folder", root=root, label_origin=1).get().nme == pytest.approx(wanted)


def test_the_normaliser_is_a_setting_and_falls_to_the_box(root):
    put_faces(root, "a")
    assert load(normalizer="box").normalizer == "box"
    put(root / "a.pts", format_pts(shape(0)[NEAREST_19_OF_68]))
    assert load(scheme="19").normalizer == "box"


@pytest.mark.parametrize(
    ("suffix", "options"), [(".jpg", {"comment": "x"}), (".png", {"compress_level": 1})]
)
def test_test_share_keeps_copies_together_and_moves_no_other_face(root, suffix, options):
    names = [f"face{row}" for row in range(12)]
    put_faces(root, *names, suffix=suffix)
    for row in range(8):
        put_image(root / f"other{row}{suffix}", row, **options)
        put(root / f"other{row}.pts", format_pts(shape(row) + 1))
    test = [name for name in names if zlib.crc32(name.encode()) < 2**31]
    test += [f"other{row}" for row in range(8) if names[row] in test]
    assert load(test_share=0.5).ids == load(test_share=0.5, images=False).ids == sorted(test)
    train = load("train", test_share=0.5)
    assert len(train) + len(test) == 20
    assert not set(train.picture_keys) & set(load(test_share=0.5).picture_keys)


def test_copies_never_part_between_training_and_validation(root):
    put_faces(root, *(f"train/{row}" for row in range(8)))
    shutil.copytree(root / "train", root / "train_again")
    kept, held = load("train").hold_out(0.5)
    assert len(held) == 8 and not set(kept.picture_keys) & set(held.picture_keys)


def test_runs_that_lie_in_the_folder_are_no_labels(root, cli):
    put_faces(root, "train/a", "train/b", "train/c", "test/d")
    before = ids_by_split()
    cli("run", "method=mean_shape", "dataset=folder", "dataset.root=faces", "runs=faces/runs")
    assert ids_by_split() == before
