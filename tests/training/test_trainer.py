import subprocess
import time

import numpy as np
import pytest
from helpers import command, run_process, spec

from facebench import FacebenchError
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
        "method.crop.size=16",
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
