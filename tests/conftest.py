import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import forget_plugins, spec, write_300w
from hypothesis import settings

from facebench.cli.main import main
from facebench.registry import CALLBACKS, DATASETS, DETECTORS, METHODS, METRICS

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import torch  # noqa: E402 (it reads the number of threads as it is imported)

HAS_GPU = torch.cuda.is_available()
REAL_DATA = os.environ.get("FACEBENCH_DATA") and Path(os.environ["FACEBENCH_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["FACEBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has an empty folder, no datasets and no plug-ins."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FACEBENCH_DATA", raising=False)
    for registry in (METHODS, DATASETS, METRICS, DETECTORS, CALLBACKS):
        monkeypatch.setattr(registry, "added", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    forget_plugins(tmp_path)


@pytest.fixture(autouse=True)
def on_the_cpu(request, monkeypatch):
    """Only a CPU repeats a run exactly, so only the tests that are marked `gpu` see a GPU."""
    if request.node.get_closest_marker("gpu"):
        if not HAS_GPU:
            pytest.skip("needs a GPU")
    elif HAS_GPU:
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def real():
    def folder(name):
        if not REAL_DATA or not (REAL_DATA / name).exists():
            pytest.skip(f"needs $FACEBENCH_DATA/{name}")
        return REAL_DATA / name

    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit status."""

    def run(*words, status=0):
        code = main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert code == status, out + err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def w300(tmp_path):
    """A small stand-in for 300-W, in the place where it is looked for by default."""
    root = tmp_path / "data" / "300w"
    return SimpleNamespace(root=root, truth=write_300w(root))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a method's brief run on the synthetic faces. Copy it before changing it."""
    from facebench.engine.run import run

    runs = tmp_path_factory.mktemp("runs")
    return lambda method, **settings: run(spec(method, runs, settings))[0].parents[1]
