"""Validation, fine-tuning, several datasets, unlabelled points, and models made elsewhere."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, spec, write_folder

import facebench
from facebench import FacebenchError, load_dataset, load_model
from facebench.config.spec import MixSpec
from facebench.engine.loader import Loader
from facebench.engine.prepare import prepare
from facebench.engine.run import run
from facebench.formats.pts import format_pts, read_pts
from facebench.geometry import extent
from facebench.notes import describe
from facebench.records.store import read_results
from facebench.records.training import read_training
from facebench.records.weights import read_weights
from facebench.registry import METHODS

FOLDER = {"name": "folder", "root": "faces"}
OPENED = []
sys.addaudithook(lambda event, arguments: OPENED.append(arguments[0]) if event == "open" else None)


def weights_of(job):
    run(job)
    return read_weights(prepare(job, Loader()).folder).arrays


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_validation_is_recorded_for_the_model_that_the_run_ends_with(tmp_path):
    settings = {"center_steps": 40, "center_solver": {"rate": 0.05}, "batch_size": 4}
    *_, folder = run(spec("mcnet", tmp_path, settings))
    scores = {r.variant: r.score for r in read_results([folder])[0] if r.own_normalizer}
    curve = read_training(folder.parents[1]).stages[-1]["curve"]
    assert scores["combined"].protocol.subset == "validation"
    assert curve[-1][2] == pytest.approx(scores["combined"].nme, abs=1e-4)
    assert abs(scores["combined"].nme - scores["basic"].nme) > 0.01


def test_without_a_test_no_test_file_is_opened(tmp_path, w300):
    write_folder(tmp_path / "faces", train=6, test=3)
    OPENED.clear()
    for dataset in (FOLDER, {"name": "300w"}):
        (folder,) = run(spec("swift", tmp_path / "runs", dataset=dataset, test=False))
        assert folder.name.startswith("validation")
    paths = [str(path) for path in OPENED if isinstance(path, str | Path)]
    assert any("faces/train/0" in path for path in paths) and any("afw" in path for path in paths)
    assert not [p for p in paths if "faces/test/" in p or "testset" in p or "ibug" in p]


def test_validation_faces_are_never_trained_on_unless_validation_is_0(tmp_path):
    write_folder(tmp_path / "faces", train=8, test=0)
    held = spec(
        "swift", tmp_path / "runs", dataset=FOLDER, test=False, validation=0.25, device="cpu"
    )
    every = replace(held, validation=0)
    before = weights_of(held), weights_of(every)
    ids = prepare(held, Loader()).data.validation.faces.ids
    for face in ids:
        path = tmp_path / f"faces/{face}.pts"
        path.write_text(format_pts(read_pts(path) * 0.9))
    assert len(ids) == 2 and same(before[0], weights_of(held))
    assert not same(before[1], weights_of(every))
    assert [prepare(job, Loader()).training.faces for job in (held, every)] == [6, 8]


def test_a_sweep_of_settings_is_ranked_by_validation_and_shows_no_test_figure(cli):
    words = ["run", "-m", "method=sdm", "dataset=synthetic", "budget=smoke"]
    shown = cli(*words, "method.ridge=100,0.002").out
    rows = shown.partition("Ranked by validation")[2].splitlines()[2:4]
    assert "the recipe" in rows[0] and "ridge=100" in rows[1] and "challenging" not in shown
    assert "challenging" in cli(*words, "seed=0").out


def test_fine_tuning_starts_from_its_parent_with_a_new_head_for_another_scheme(tmp_path, trained):
    parent = trained("swift")
    theirs = read_weights(parent).arrays
    assert same(theirs, weights_of(spec("swift", tmp_path, {"steps": 0}, init_from=parent)))

    job = spec("swift", tmp_path, {"steps": 0}, init_from=parent, scheme="29")
    ours = weights_of(job)
    assert np.array_equal(ours["stem.1.0.weight"], theirs["stem.1.0.weight"])
    assert ours["first.weight"].shape[0] == 58 and not ours["first.weight"].any()
    assert ours["anchor.points"].std() > 5

    child = prepare(job, Loader()).training
    assert "fine-tuned from swift after 96 samples of synthetic" in describe(child.notes)
    others = [replace(job, init_from=other) for other in (None, trained("swift", steps=2))]
    assert child.family not in [prepare(other, Loader()).training.family for other in others]


def test_a_parent_of_another_network_is_refused_with_its_settings(tmp_path, trained):
    with pytest.raises(FacebenchError, match=r"method\.hidden=16"):
        run(spec("swift", tmp_path, init_from=trained("swift", hidden=16)))


def test_faces_that_a_parent_was_trained_on_never_validate_its_child(tmp_path):
    write_folder(tmp_path / "faces", train=8, test=0)
    job = spec("swift", tmp_path / "runs", dataset=FOLDER, test=False)
    run(replace(job, validation=0))
    (parent,) = tmp_path.glob("runs/swift-*")
    with pytest.raises(FacebenchError, match=r"validation faces .* are training images too"):
        run(replace(job, init_from=parent))


def register_faces(name, scheme, change=lambda points: points, **attributes):
    def read(self, split, boxes):
        faces = load_dataset("synthetic", split).take(range(100, 140))
        for face, points, image in zip(faces.ids, faces.points[scheme], faces.images, strict=True):
            yield facebench.Face(face, {scheme: change(points.copy())}, image)

    own = {"scheme_names": (scheme,), "read": read, "__module__": __name__, **attributes}
    facebench.register_dataset(name)(type("Faces", (facebench.Dataset,), own))
    return {"name": name}


def test_datasets_of_two_schemes_teach_one_network_both(tmp_path, cli):
    other = register_faces("other", "29", normalizer="box")
    mix = (MixSpec(other, weight=2),)
    job = spec("swift", tmp_path / "runs", {"steps": 120}, mix=mix, boxes="ground_truth")
    folders = {"swift": run(job)[0], "mean": run(replace(job, method={"name": "mean_shape"}))[0]}
    errors = {}
    for name, folder in folders.items():
        for result in read_results([folder])[0]:
            if result.own_normalizer and result.score.protocol.subset == "full":
                errors[name, result.score.protocol.scheme] = result.score.nme
    assert all(errors["swift", scheme] < 0.8 * errors["mean", scheme] for scheme in ("68", "29"))
    assert "also trained on 40 faces of other" in describe(result.notes)
    faces = load_dataset("synthetic").take([0])
    assert load_model(folders["swift"].parents[1], scheme=29).on_faces(faces).shape == (1, 29, 2)


def without_chin(points):
    points[8] = np.nan
    return points


@pytest.mark.parametrize("name", [n for n in METHODS.built_in if not n.startswith("madcl")])
def test_an_unlabelled_points_place_has_no_effect_on_any_built_in_method(
    tmp_path, monkeypatch, name
):
    dataset = register_faces("holes", "68", without_chin)
    settings = {"batch_size": 2, "steps": 2} if name not in ("sdm", "mean_shape") else {}
    job = spec(name, tmp_path / "a", settings, dataset, test=False, validation=0, device="cpu")
    first, apply = weights_of(job), facebench.Augment.apply

    def moved(self, batch):
        assert not batch.masks["68"][:, 8].any() and batch.masks["68"][:, 9:].all()
        batch.points["68"][:, 8] += 7
        return apply(self, batch)

    monkeypatch.setattr(facebench.Augment, "apply", moved)
    assert same(first, weights_of(replace(job, runs=tmp_path / "b")))


def test_a_method_that_ignores_masks_is_refused_unlabelled_points(tmp_path):
    @facebench.register_method("careless")
    class Careless(facebench.LoopMethod):
        pass

    with pytest.raises(FacebenchError, match="masks_unlabelled"):
        run(spec("careless", tmp_path, dataset=register_faces("holes", "68", without_chin)))


def test_a_face_without_its_normalisers_points_is_named(tmp_path):
    def without_eye(points):
        points[36] = np.nan
        return points

    with pytest.raises(FacebenchError, match="train/0100: the points of its inter-ocular distance"):
        run(spec("swift", tmp_path, dataset=register_faces("blind", "68", without_eye)))


def test_a_model_that_needs_no_training_has_a_row_and_may_miss_faces(tmp_path, cli):
    faces = write_folder(tmp_path / "faces", train=0, test=4)
    (tmp_path / "shift.txt").write_text("0")

    @facebench.register_method("oracle")
    class Oracle(facebench.PretrainedMethod):
        file: Path = Path("shift.txt")
        outside_data = "knows the answers"

        def locate(self, image, box):
            row = np.abs(faces.points["68"].min(1) - box[:2]).sum(1).argmin()
            return faces.points["68"][row] + float(self.file.read_text()) if row else None

    words = ["run", "method=oracle", "dataset=folder", "dataset.root=faces"]
    assert "knows the answers" in cli(*words).out
    (folder,) = tmp_path.glob("runs/oracle*")
    row = json.loads(cli("evaluate", folder, "--root", "faces", "--json").out)[0]
    assert (row["found"], row["failure_rate"], row["train_samples"]) == (75, 25, None)
    assert row["nme"] < 0.01
    (tmp_path / "shift.txt").write_text("5")
    assert "reusing" not in cli(*words).out


def test_dlibs_shipped_model_is_marked_on_300w_alone(w300, cli):
    plugin = ROOT / "examples/dlib_pretrained.py"
    facebench.load_plugins([plugin])
    if not METHODS.get("dlib_shipped").model.exists():
        pytest.skip("needs Debian's libdlib-data")
    words = ["run", f"plugins=[{plugin}]", "method=dlib_shipped", "budget=smoke"]
    assert "may have been trained on these test images" in cli(*words).out
    elsewhere = cli(*words, "dataset=synthetic").out
    assert "trained elsewhere" in elsewhere and "may have been" not in elsewhere


def test_a_model_knows_where_its_training_boxes_put_a_face(tmp_path):
    """The provided boxes are 4 pixels wider than the points on each side."""
    folder = run(spec("mean_shape", tmp_path, boxes="provided"))[0].parents[1]
    model = load_model(folder)
    assert model.usual_extent() == pytest.approx(extent(model.method.shape))
    assert 0.3 < model.usual_extent()[0] < 1.5


def test_a_trained_dino_predicts_with_no_download(trained, monkeypatch):
    folder = trained("dino")
    monkeypatch.setattr("facebench.methods.dino.download", None)
    assert np.isfinite(load_model(folder).on_faces(load_dataset("synthetic").take([0]))).all()


def test_a_finished_run_and_its_cache_are_used_without_writing(tmp_path, cli, monkeypatch):
    words = ["run", "method=mean_shape", "dataset=synthetic", "budget=smoke"]
    cli(*words)
    (folder,) = tmp_path.glob("runs/mean*")
    cli("predict", folder, "--dataset", "synthetic")

    def refuse(*arguments, **options):
        raise PermissionError("read-only")

    for name in ("engine.run.locked", "pipeline.cache.locked", "pipeline.cache.Path.touch"):
        monkeypatch.setattr(f"facebench.{name}", refuse)
    assert "reusing" in cli(*words).out
    assert len(cli("predict", folder, "--dataset", "synthetic").out.splitlines()) == 151
    shutil.rmtree(folder / "evaluations")
    assert "read-only" in cli(*words, status=1).err
