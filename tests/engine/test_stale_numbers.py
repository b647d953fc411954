"""Ways in which a recorded figure could come from other code, data or weights than it says."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, forget_plugins, spec, write_folder
from PIL import Image

from facebench import load_dataset, load_plugins, score
from facebench.config.spec import BUDGETS, RunSpec
from facebench.engine.loader import Loader
from facebench.engine.prepare import prepare
from facebench.engine.run import run
from facebench.plugins import code_digest
from facebench.records.store import collect, find_trainings
from facebench.records.training import read_training
from facebench.registry import METHODS

SHIFTED = '''
"""A docstring."""
import facebench
from facebench.methods.mean_shape import MeanShapeMethod
from consts import SHIFT  # A comment.
from models.net import make


@facebench.register_method("shifted")
class Shifted(MeanShapeMethod):
    def predict(self, crops):
        from late import MORE

        return {k: v + SHIFT + make() + MORE for k, v in super().predict(crops).items()}


@facebench.register_metric("worst")
def worst(scored):
    return scored.errors.max()
'''
FILES = {
    "shifted.py": SHIFTED,
    "consts.py": "SHIFT = 0\n",
    "late.py": "MORE = 0\n",
    "models/net.py": "from .parts import ZERO\ndef make(): return ZERO + 0\n",
    "models/parts.py": "ZERO = 0\n",
}
RUN = ["run", "plugins=[code/shifted.py]", "method=shifted", "dataset=synthetic", "budget=smoke"]


@pytest.fixture
def edit(tmp_path):
    """Writes the plug-in, and returns a function that edits it for a later process."""
    for name, text in FILES.items():
        (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "code" / name).write_text(text)

    def change(name, old, new, restart=True):
        path = tmp_path / "code" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        if restart:
            forget_plugins(tmp_path)

    return change


def full_set(folder):
    results, problems = collect([folder])
    return [r for r in results if r.score.protocol.subset == "full" and r.own_normalizer], problems


@pytest.mark.parametrize("name", ["consts.py", "late.py", "models/net.py", "models/parts.py"])
def test_an_edit_of_anything_that_a_plugin_imports_is_a_new_run(cli, edit, tmp_path, name):
    cli(*RUN)
    edit(name, "0", "3")
    assert "reusing" not in cli(*RUN).out
    first, second = full_set(tmp_path / "runs")[0]
    assert abs(first.score.nme - second.score.nme) > 5


def test_an_edit_of_comments_or_docstrings_is_the_same_run(cli, edit):
    cli(*RUN)
    edit("shifted.py", "A comment.", "Another.")
    edit("shifted.py", "def predict(self, crops):", 'def predict(self, crops):\n        "Words."')
    edit("consts.py", "SHIFT = 0", '"""New."""\n\nSHIFT = (0)')
    assert "reusing" in cli(*RUN).out


def test_an_edit_during_a_sweep_changes_neither_the_code_nor_its_identity(cli, edit, tmp_path):
    load_plugins(["code/shifted.py"])
    before = code_digest(METHODS.get("shifted"))
    edit("late.py", "0", "3", restart=False)
    edit("shifted.py", "v + SHIFT", "v + 9 + SHIFT", restart=False)
    cli(*RUN)
    cli("run", "method=mean_shape", *RUN[3:])
    plain, shifted = full_set(tmp_path / "runs")[0]
    assert shifted.training.code == before and shifted.score.nme == pytest.approx(plain.score.nme)


def test_two_plugins_cannot_silently_share_a_helpers_name(cli, edit, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/consts.py").write_text("SHIFT = 5")
    (tmp_path / "other/second.py").write_text("import consts")
    words = ["list", "--plugin", "code/shifted.py", "--plugin", "other/second.py"]
    assert "not the one beside it" in cli(*words, status=1).err


def test_weights_under_edited_code_never_replace_the_runs_record(cli, edit, tmp_path):
    first = cli(*RUN).out
    (folder,) = tmp_path.glob("runs/shifted-*")
    edit("consts.py", "0", "3")
    shown = cli("evaluate", folder, "--plugin", "code/shifted.py")
    assert "the code that trained" in shown.err and "other plug-in code" in shown.out
    edit("consts.py", "3", "0")
    again = cli(*RUN).out
    assert "reusing" in again and again.splitlines()[-5:] == first.splitlines()[-5:]


def test_an_edited_metric_is_never_averaged_with_its_old_self(cli, tmp_path):
    metric = tmp_path / "metric.py"
    words = ["run", "plugins=[metric.py]", "method=mean_shape", *RUN[3:]]
    for seed, value in enumerate((1, 2)):
        metric.write_text(f"import facebench\nfacebench.register_metric('m')(lambda s: {value})")
        forget_plugins(tmp_path)
        cli(*words, f"seed={seed}")
    forget_plugins(tmp_path)
    results, (problem,) = full_set(tmp_path / "runs")
    assert [result.score.metrics.get("m") for result in results] == [None, 2]
    assert "the metric's code has changed" in problem


def test_auto_precision_resolved_two_ways_makes_two_models(tmp_path, monkeypatch):
    for seed, native in enumerate((True, False)):
        monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda native=native: native)
        run(spec("swift", tmp_path, {"steps": 1}, seed=seed, device="cpu"))
    first, second = full_set(tmp_path)[0]
    assert first.training.family == second.training.family and first.model != second.model


def test_two_scheme_files_of_one_name_are_two_protocols(tmp_path):
    faces = write_folder(tmp_path / "faces", train=0, test=3)
    protocols = []
    for folder, eyes in (("a", [36, 45]), ("b", [39, 42])):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.yaml").write_text(f"points: 68\nouter_eyes: {eyes}")
        settings = {"root": "faces", "scheme": f"{folder}/mine.yaml"}
        ids = load_dataset("folder", **settings).ids
        protocols.append(score(faces.points["68"], "folder", ids=ids, **settings).get().protocol)
    assert protocols[0] != protocols[1]


def test_corrected_visibility_flags_are_another_protocol(tmp_path, monkeypatch):
    load = Loader.faces

    def with_flag(point):
        def faces(self, settings, split, *rest):
            dataset, found, boxes = load(self, settings, split, *rest)
            flags = np.tile(np.arange(68) == point, (len(found), 1))
            return dataset, replace(found, occluded=flags if split == "test" else None), boxes

        return faces

    for point in (0, 30):
        monkeypatch.setattr(Loader, "faces", with_flag(point))
        run(spec("mean_shape", tmp_path))
    first, second = full_set(tmp_path)[0]
    assert first.score.protocol != second.score.protocol
    assert first.score.metrics["nme_occluded"] != second.score.metrics["nme_occluded"]


def test_of_two_trainings_of_one_run_the_newer_counts_in_any_order(tmp_path, cli):
    older, newer = (run(spec("mean_shape", tmp_path / name))[0].parents[1] for name in "ab")
    for order in ("ab", "ba"):
        results, (problem,) = collect([tmp_path / name for name in order])
        assert {result.folder.parents[1] for result in results} == {newer}
        assert str(older) in problem
    words = ["evaluate", older / "weights.safetensors", "--runs", newer.parent]
    assert "another training" in cli(*words, status=1).err
    assert "another training" in cli("archive", "a", "--out", "b", status=1).err


def test_a_run_that_is_trained_again_keeps_no_figure_of_its_lost_weights(tmp_path, cli):
    job = spec("mean_shape", tmp_path / "runs")
    folder = run(job)[0].parents[1]
    cli("evaluate", folder, "--displacement", "0.2")
    (folder / "weights.safetensors").unlink()
    run(replace(job, budget=replace(job.budget, test_faces=3)))
    assert [result.score.protocol.faces for result in full_set(tmp_path)[0]] == [6]
    assert len(list(folder.glob("replaced-*/evaluations/*"))) == 3


def test_a_half_zeroed_cache_file_is_built_again(tmp_path, cli, trained, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(trained("swift"), tmp_path / "run")
    before = cli("evaluate", folder, "--json").out
    for path in tmp_path.glob("cache/*.npy"):
        content = bytearray(path.read_bytes())
        content[1000 : len(content) // 2] = bytes(len(content) // 2 - 1000)
        path.write_bytes(content)
    assert cli("evaluate", folder, "--json").out == before


def test_evaluate_keeps_the_runs_split_and_scheme(tmp_path, cli):
    write_folder(tmp_path / "faces", train=12, test=0)
    (tmp_path / "schemes").mkdir()
    (tmp_path / "schemes/mine.yaml").write_text("points: 68\nouter_eyes: [36, 45]")
    settings = ["dataset.root=faces/train", "dataset.test_share=0.4"]
    cli("run", "method=mean_shape", "dataset=folder", *settings, "dataset.scheme=schemes/mine.yaml")
    ((recorded,), _), (folder,) = full_set(tmp_path / "runs"), tmp_path.glob("runs/mean*")
    row = json.loads(cli("evaluate", folder, "--root", "faces/train", "--json").out)[0]
    assert row["faces"] == recorded.score.protocol.faces < 12
    assert row["nme"] == recorded.score.nme


@pytest.mark.parametrize(
    ("suffix", "how"), [("png", {"compress_level": 1}), ("jpg", {"comment": "x"})]
)
def test_a_test_image_that_was_trained_on_is_refused(tmp_path, cli, suffix, how):
    faces = write_folder(tmp_path / "faces", train=6, test=2, suffix=suffix)
    Image.fromarray(faces.images[0].read()[0]).save(f"faces/test/copy.{suffix}", **how)
    shutil.copy("faces/train/0.pts", "faces/test/copy.pts")
    words = ["run", "method=swift", "budget=smoke", "dataset=folder", "dataset.root=faces"]
    assert "training images too: test/copy" in cli(*words, "validation=0", status=1).err
    assert not list(tmp_path.glob("runs/*/weights.safetensors"))

    cli(*words, "validation=0", "test=false")
    (weights,) = tmp_path.glob("runs/*/weights.safetensors")
    shutil.move("faces/train", "elsewhere")  # The weights themselves know what they have seen.
    assert "test/copy" in cli("evaluate", weights, "--root", "faces", status=1).err


def test_a_benchmarks_official_split_is_never_refused(w300, cli):
    for suffix in ("png", "pts"):
        shutil.copy(w300.root / f"afw/00_1.{suffix}", w300.root / f"ibug/50_1.{suffix}")
    assert (
        "challenging" in cli("run", "method=mean_shape", "boxes=ground_truth", "validation=0").out
    )


def test_a_released_run_is_kept_and_not_taken_for_one_with_todays_padding(tmp_path, cli):
    shutil.copytree(ROOT / "tests/released/format1/runs", tmp_path / "runs")
    settings = ["method.widths=[4,4,4,4]", "method.hidden=8", "method.read=2", "method.steps=60"]
    words = ["dataset=synthetic", "budget=smoke", "budget.test_faces=2", "precision=float32"]
    assert "training runs" in cli("run", "method=swift", *words, *settings).out
    trainings = [read_training(run) for run in tmp_path.glob("runs/swift-*")]
    assert sorted(t.settings["crop"]["padding"] for t in trainings) == ["edge", "mirror"]


def test_the_committed_records_count_as_done(real):
    kept = [training for _, training in find_trainings([ROOT / "results"])]
    loader, root = Loader(), real("300w")
    for name, dataset in [
        ("mean_shape", {"name": "300w", "root": root}),
        ("swift", {"name": "300w", "root": root}),
        ("madcl", {"name": "300w_lifted", "w300_root": root}),
    ]:
        job = prepare(RunSpec({"name": name}, dataset, BUDGETS["cpu"]), loader)
        assert any(job.training.same_run(training) for training in kept), name


def test_a_new_version_of_a_method_or_the_pipeline_is_a_new_run(trained):
    training = read_training(trained("mean_shape"))
    assert not training.same_run(replace(training, version=training.version + 1))
    assert not training.same_run(replace(training, pipeline=training.pipeline + 1))
    assert training.same_run(replace(training, settings=training.settings | {"later": None}))
