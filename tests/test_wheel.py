"""The wheel works in an empty folder, with nothing that an editable install brings along."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import pytest
from helpers import ROOT, doc_block


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("wheel")
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "facebench", source / "facebench")
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", installed, source]
    subprocess.run(pip, check=True)
    return installed


@pytest.fixture
def facebench(installed):
    def run(*words):
        # -S skips the hooks in site-packages, among them the editable install's.
        path = os.pathsep.join([str(installed), sysconfig.get_path("purelib")])
        done = subprocess.run(
            [sys.executable, "-S", installed / "bin/facebench", *words],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_first_example_can_be_followed(facebench, installed, tmp_path):
    (tmp_path / "tiny.py").write_text(doc_block("adding-a-method.md", "python"))
    assert "tiny: conforms" in facebench("conform", "--plugin", "tiny.py", "tiny")
    facebench("run", "plugins=[tiny.py]", "method=tiny", "dataset=synthetic", "budget=smoke")
    facebench("report")
    assert "tiny" in (tmp_path / "report/index.html").read_text(encoding="utf-8")
    shipped = (
        "datasets/lifter.json",
        "inference/shipped/swift.onnx",
        "experiments/published/mcnet_1.yaml",
    )
    assert all((installed / "facebench" / file).exists() for file in shipped)


def test_the_heat_map_example_goes_from_a_search_to_one_test(facebench, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    code = doc_block("adding-a-method.md", "python", 1)
    assert len(code.splitlines()) <= 50
    (tmp_path / "heat.py").write_text(code)
    lines = doc_block("adding-a-method.md", "sh", 1).replace("\\\n", "").splitlines()
    search, _, fine_tune, evaluate = (shlex.split(line)[1:] for line in lines)
    small = ["dataset=synthetic", "budget=smoke", "method.crop.size=32", "budget.train_faces=20"]

    shown = facebench(*[word.replace("n_trials=8", "n_trials=2") for word in search], *small)
    ranking = re.findall(r"(runs/heat\S+) +1 +([\d.]+)", shown.partition("Ranked by validation")[2])
    (winner, best), (_, other) = ranking
    (results,) = tmp_path.glob("runs/sweeps/*/optimization_results.yaml")
    assert float(best) <= float(other)
    assert float(results.read_text().split()[-1]) == pytest.approx(float(best), abs=1e-3)

    events = EventAccumulator(str(tmp_path / winner / "tensorboard")).Reload()
    assert {"loss", "loss/distance", "loss/size", "rate"} < set(events.Tags()["scalars"])
    assert events.Scalars("validation")[-1].value == pytest.approx(float(best), abs=2e-3)

    shown = facebench(*[word.replace("WINNER", winner) for word in fine_tune], *small)
    tuned = re.search(r"runs/heat\S+", shown)[0]
    assert not list(tmp_path.glob("runs/*/evaluations/synthetic*"))
    shown = facebench(*[word.replace("FINE_TUNED", tuned) for word in evaluate])
    assert "fine-tuned from heat" in shown and "ImageNet" in shown and "challenging" in shown
