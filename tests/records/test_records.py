import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import spec

from facebench import FacebenchError, load_model
from facebench.engine.loader import Loader
from facebench.engine.prepare import prepare
from facebench.engine.run import run
from facebench.formats.pts import format_pts, read_pts
from facebench.notes import describe
from facebench.records import training as training_module
from facebench.records.evaluation import read_points
from facebench.records.store import collect
from facebench.records.training import read_training
from facebench.records.weights import read_weights, write_weights

W300 = {"name": "300w"}


def identity(run_spec):
    return prepare(run_spec, Loader()).training


def test_identity_follows_settings_and_data_but_not_places(w300, tmp_path):
    base = spec("mcnet", tmp_path, dataset=W300)
    first = identity(base)
    moved = {"name": "300w", "root": str(shutil.copytree(w300.root, tmp_path / "moved"))}
    assert identity(replace(base, dataset=moved, runs=tmp_path / "x", threads=7)).id == first.id
    assert identity(spec("mcnet", tmp_path, {"eta": 125}, W300)).id == first.id

    other_seed = identity(replace(base, seed=1))
    assert other_seed.id != first.id and other_seed.family == first.family
    ablated = identity(spec("mcnet", tmp_path, {"eta": 5, "solver": {"kind": "adamw"}}, W300))
    assert ablated.ablation == "solver.kind=adamw, eta=5.0"
    families = {first.family, ablated.family, identity(replace(base, boxes="ground_truth")).family}
    for name in ("00_1.png", "00_1.pts"):
        shutil.copy(w300.root / "afw" / name.replace("00", "01"), w300.root / "afw" / name)
        families.add(identity(base).family)
    assert len(families) == 5


def test_with_detector_boxes_test_labels_change_no_prediction(w300, tmp_path):
    job = spec("mcnet", tmp_path / "runs", dataset=W300, boxes="detector")
    before, _ = run(job)
    for path in (w300.root / "ibug").glob("*.pts"):
        path.write_text(format_pts(read_pts(path) * 0.9 + 3))
    after, _ = run(job)
    assert after != before and after.parent == before.parent
    old, new = (read_points(folder, 0)[1] for folder in (before, after))
    assert all(np.array_equal(old[face], new[face]) for face in old)


def test_a_record_holds_its_provenance_and_no_paths(w300, tmp_path):
    folder = run(spec("swift", tmp_path / "runs", dataset=W300 | {"root": str(w300.root)}))[
        0
    ].parents[1]
    training = read_training(folder)
    assert (
        "11/3148 training faces, and 1 held out" in describe(training.notes)
        and training.samples == 6 * 16
    )
    assert {"commit", "torch", "numpy", "created"} <= set(training.provenance)
    assert training.hardware["threads"] >= 1 and training.config["method"]["steps"] == 6
    assert all(str(tmp_path) not in path.read_text() for path in folder.rglob("*.json"))
    assert read_weights(folder).training == training


def test_damaged_or_newer_weights_give_a_clear_error(trained, tmp_path, monkeypatch):
    content = (trained("swift") / "weights.safetensors").read_bytes()
    path = tmp_path / "w.safetensors"
    for damaged, message in (
        (content[:-100], "cannot be read"),
        (content[:-9] + b"123456789", "checksum"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(FacebenchError, match=rf"w\.safetensors.*{message}"):
            load_model(path)
    weights = read_weights(trained("swift"))
    with monkeypatch.context() as patch:
        patch.setattr(training_module, "FORMAT", 99)
        write_weights(path, weights)
    with pytest.raises(FacebenchError, match=r"format is 99.*upgrade"):
        load_model(path)


@pytest.mark.parametrize("name", ["training.json", "evaluation.json", "errors.npz"])
def test_a_damaged_record_is_named_and_the_next_run_mends_it(tmp_path, name):
    jobs = [spec("mean_shape", tmp_path, seed=seed) for seed in (0, 1)]
    (first, _), _ = map(run, jobs)
    path = first.parents[1] / name if name == "training.json" else first / name
    path.write_bytes(path.read_bytes()[:200])
    results, (problem,) = collect([tmp_path])
    results = [result for result in results if result.score.protocol.subset == "full"]
    assert str(path) in problem and {result.training.seed for result in results} == {1}
    run(jobs[0])
    assert collect([tmp_path])[1] == []


def test_an_archive_reports_the_same_without_weights_or_predictions(trained, tmp_path, cli):
    cli("archive", trained("mcnet"), "--out", "kept")
    assert {path.name for path in tmp_path.glob("kept/**/*.*")} == {
        "training.json",
        "evaluation.json",
        "errors.npz",
    }
    original, kept = (
        [r.score.row() for r in collect([f])[0]] for f in (trained("mcnet"), tmp_path / "kept")
    )
    assert json.dumps(original) == json.dumps(kept)
