import subprocess
import time

import numpy as np
import pytest
from helpers import command, run_process, spec

from facebench import FacebenchError, Solver
from facebench.engine.run import run
from facebench.records.training import read_training
from facebench.records.weights import read_weights
from facebench.training.stage import StageState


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
        "device=cpu",
    ]
    sweep = [*words, "-m", "seed=0,1", "runs=killed"]
    process = subprocess.Popen(command(*sweep), stdout=subprocess.DEVNULL)
    while not list(tmp_path.glob("killed/*seed1*/checkpoints/*/[!.]*.pt")):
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
    whole = run(spec(method, tmp_path / "whole", settings, device="cpu"))[0].parents[1]
    save, count = StageState.save, iter(range(1, 99))

    def save_then_die(*arguments):
        save(*arguments)
        if next(count) == saves + (saves == 3):
            raise KeyboardInterrupt

    interrupted = spec(method, tmp_path / "cut", settings, checkpoint_seconds=0, device="cpu")
    monkeypatch.setattr(StageState, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        run(interrupted)
    assert same_weights(whole, run(interrupted)[0].parents[1])


def test_a_loss_that_turns_nan_stops_the_run(tmp_path):
    with pytest.raises(FacebenchError, match="loss became NaN or infinite by step"):
        run(spec("mcnet_paper", tmp_path, {"solver": {"rate": 1e12}}))
    assert not list(tmp_path.glob("*/weights.safetensors"))


def test_the_adaptive_rate_rises_when_the_loss_has_fallen_and_then_decays():
    share = Solver("sgd", schedule="adaptive").lr_factor
    assert [share(40, 160_000, [100, loss]) for loss in (50, 9, 1)] == [0.01, 0.1, 1]
    assert [share(step, 160_000, [100, 50]) for step in (29_999, 30_000, 60_000)] == pytest.approx(
        [1, 0.3, 0.09]
    )


def test_the_linear_rate_warms_up_and_falls_to_its_floor():
    assert [
        Solver(floor=0.2).lr_factor(step, 1000, []) for step in (19, 500, 1000)
    ] == pytest.approx([0.5, 0.6, 0.2])
