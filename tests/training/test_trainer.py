import subprocess
import time

import numpy as np
import pytest
import torch
from helpers import command, run_process, spec
from torch.utils._python_dispatch import TorchDispatchMode

from facebench import FacebenchError, Solver
from facebench.jobs.run import run
from facebench.records.training import read_training
from facebench.records.weights import read_weights
from facebench.registry import METHODS
from facebench.training import trainer
from facebench.training.runtime import Runtime, find_device


def same_weights(first, second):
    first, second = read_weights(first).arrays, read_weights(second).arrays
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_a_killed_sweep_resumes_to_the_numbers_of_a_job_run_alone(tmp_path):
    words = [
        "run",
        "dataset=synthetic",
        "budget=smoke",
        "method.steps=100",
        "method.batch_size=4",
        "checkpoint_seconds=0",
    ]
    sweep = [*words, "-m", "seed=0,1", "runs=killed"]
    process = subprocess.Popen(command(*sweep), stdout=subprocess.DEVNULL)
    while not list(tmp_path.glob("killed/*seed1*/checkpoints/[!.]*.pt")):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert not list(tmp_path.glob("killed/*seed1*/weights.safetensors"))

    again = run_process(*sweep)
    assert again.returncode == 0, again.stderr
    assert "reusing" in again.stdout and "step 20/100" not in again.stdout
    assert run_process(*words, "seed=1", "runs=alone").returncode == 0
    (alone,), (resumed,), (other,) = (
        tmp_path.glob(p) for p in ("alone/*", "killed/*seed1*", "killed/*seed0*")
    )
    assert same_weights(alone, resumed) and not same_weights(alone, other)
    curves = [
        [stage["curve"] for stage in read_training(folder).stages] for folder in (alone, resumed)
    ]
    assert curves[0] == curves[1]


@pytest.mark.parametrize(
    ("method", "saves"), [("mcnet", 1), ("mcnet", 2), ("madcl", 2), ("madcl", 3)]
)
def test_a_run_resumes_within_any_of_its_stages(tmp_path, monkeypatch, method, saves):
    stage = {"mcnet": {"center_steps": 30}, "madcl": {"action_steps": 30, "tune": 0.85}}[method]
    settings = stage | {"steps": 30 if method == "madcl" else 6, "batch_size": 2}
    whole = run(spec(method, tmp_path / "whole", settings))[0].parents[1]
    save, count = trainer.StageState.save, iter(range(1, 99))

    def save_then_die(*arguments):
        save(*arguments)
        if next(count) == saves + (saves == 3):
            raise KeyboardInterrupt

    interrupted = spec(method, tmp_path / "cut", settings, checkpoint_seconds=0)
    monkeypatch.setattr(trainer.StageState, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        run(interrupted)
    assert same_weights(whole, run(interrupted)[0].parents[1])


def test_a_loss_that_turns_nan_stops_the_run(tmp_path):
    with pytest.raises(FacebenchError, match="loss became NaN or infinite by step"):
        run(spec("mcnet_paper", tmp_path, {"solver": {"rate": 1e12}}))
    assert not list(tmp_path.glob("*/weights.safetensors"))


def test_the_adaptive_rate_rises_when_the_loss_has_fallen_and_then_decays():
    share = Solver("sgd", schedule="adaptive").share
    assert [share(40, 160_000, [100, loss]) for loss in (50, 9, 1)] == [0.01, 0.1, 1]
    assert [share(step, 160_000, [100, 50]) for step in (29_999, 30_000, 60_000)] == pytest.approx(
        [1, 0.3, 0.09]
    )


def test_the_linear_rate_warms_up_and_falls_to_its_floor():
    assert [Solver(floor=0.2).share(step, 1000, []) for step in (19, 500, 1000)] == pytest.approx(
        [0.5, 0.6, 0.2]
    )


def test_jobs_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [str(find_device("auto", job)) for job in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert str(find_device("cpu", 1)) == "cpu"


class HostTraffic(TorchDispatchMode):
    """Notes the operations that pass values to or from the host, which no graph captures."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.__name__.startswith(
            ("_local_scalar_dense", "lift_fresh", "nonzero", "masked_select")
        ):
            self.found.add(function.__name__)
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    "method", [m for m in METHODS.built_in if m not in ("mean_shape", "sdm", "mdm")]
)
def test_a_step_has_nothing_that_a_cuda_graph_cannot_replay(tmp_path, monkeypatch, method):
    watched, steps = HostTraffic(), []

    def replayed(self, step):
        def watch():
            steps.append(1)
            if len(steps) == 1 or steps[-2] != step:  # The optimiser's state is made in warm-up.
                step()
            else:
                with watched:
                    step()
            steps[-1] = step

        return watch

    monkeypatch.setattr(Runtime, "replayed", replayed)
    run(spec(method, tmp_path, {"batch_size": 2}))
    assert len(steps) > len(set(steps))
    assert not watched.found


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", ["mcnet", "madcl", "swift", "hourglass"])
def test_a_graph_replayed_on_a_gpu_learns(tmp_path, method):
    training = read_training(
        run(spec(method, tmp_path, {"steps": 400}, device="cuda"))[0].parents[1]
    )
    curve = training.stages[0]["curve"]
    assert training.hardware["device"] == "cuda" and curve[-1][1] < 0.7 * curve[0][1]
