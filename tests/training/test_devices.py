"""The choice of a GPU and the locks of a cluster, on stand-ins for both."""

import errno
import os
import weakref

import pytest
import torch
from helpers import run_process

import facebench
from facebench import FacebenchError, FacebenchWarning, locks
from facebench.methods.mean_shape import MeanShapeMethod
from facebench.training.devices import claim_device, find_device


@pytest.fixture
def gpus(monkeypatch, tmp_path):
    def pretend(*capabilities, available=True, built=("sm_80", "sm_90a", "sm_100")):
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: capabilities[index])
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "an old card")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(built))

    return pretend


@pytest.mark.parametrize(
    ("capability", "available", "reason"),
    [
        ((9, 0), False, "driver"),
        ((6, 1), True, "no kernels for an old card"),
        ((12, 0), True, "12.0"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_explained(gpus, capability, available, reason):
    gpus(capability, available=available)
    with pytest.warns(FacebenchWarning, match=reason):
        assert find_device("auto").type == "cpu"
    with pytest.raises(FacebenchError, match=reason):
        find_device("cuda")


def test_only_supported_gpus_are_chosen(gpus):
    gpus((6, 1), (8, 6))
    assert str(find_device()) == "cuda:1"
    gpus((12, 0), built=("sm_90", "compute_90"))
    assert str(find_device()) == "cuda:0"


def test_a_job_takes_the_gpu_that_is_free(gpus):
    gpus((8, 0), (8, 0))
    with claim_device("auto") as long_job:
        for _ in range(2):
            with claim_device("auto") as short_job, claim_device("auto") as third:
                assert (long_job, short_job, third) == ("cuda:0", "cuda:1", "cuda:0")


@pytest.mark.parametrize("command", ["demo", "conform", "evaluate", "predict"])
def test_each_command_that_runs_a_model_takes_a_device(cli, trained, command):
    model = [trained("mean_shape"), "--dataset", "synthetic"]
    words = model if command in ("evaluate", "predict") else []
    assert "unknown device 'tpu'" in cli(command, *words, "--device", "tpu", status=1).err


def test_a_failed_job_frees_its_tensors_for_the_rest_of_the_sweep(cli):
    tensors, alive = [], []

    @facebench.register_method("failing")
    class Failing(MeanShapeMethod):
        def fit(self, trainer):
            alive.append([tensor() is not None for tensor in tensors])
            large = torch.zeros(9)
            tensors.append(weakref.ref(large))
            raise RuntimeError("out of memory")

    cli("run", "-m", "method=failing", "dataset=synthetic", "budget=smoke", "seed=0,1", status=1)
    assert alive == [[], [False]]


def test_submitit_local_shows_a_job_the_gpus_of_its_sweep(tmp_path):
    (tmp_path / "spy.py").write_text(
        "import os, pathlib, facebench\n"
        "@facebench.register_callback('spy')\n"
        "class Spy(facebench.Callback):\n"
        "    def on_end(_): pathlib.Path('seen').write_text(os.environ['CUDA_VISIBLE_DEVICES'])\n"
    )
    words = ["method=mean_shape", "dataset=synthetic", "budget=smoke", "device=cpu"]
    sweep = ["-m", "plugins=[spy.py]", "callbacks=[spy]", "hydra/launcher=submitit_local"]
    done = run_process("run", *words, *sweep, CUDA_VISIBLE_DEVICES="2,3")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "seen").read_text() == "2,3" and "Ranked by validation" in done.stdout


def test_without_flock_a_lock_that_died_on_another_node_runs_out(tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "no flock")

    monkeypatch.setattr("fcntl.flock", unsupported)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.5)
    lease, waits = tmp_path / "run.lease", []
    with monkeypatch.context() as patch:
        patch.setattr("socket.gethostname", lambda: "another-node")
        with locks.locked(tmp_path / "run"):
            left_behind = lease.read_bytes()
    assert b"another-node" in left_behind
    lease.write_bytes(left_behind.replace(str(os.getpid()).encode(), b"1"))
    with locks.locked(tmp_path / "run", lambda: waits.append(1)):
        assert lease.read_bytes() != left_behind
    assert waits == [1]
