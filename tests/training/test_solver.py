import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from helpers import doc_block, spec

import facebench
from facebench import Group, Solver
from facebench.engine.run import run
from facebench.methods.swift import Swift
from facebench.records.weights import read_weights
from facebench.training.stage import StageState


def test_the_adaptive_rate_rises_when_the_loss_has_fallen_and_then_decays():
    factor = Solver("sgd", schedule="adaptive").lr_factor
    assert [factor(40, 160_000, [100, loss]) for loss in (50, 9, 1)] == [0.01, 0.1, 1]
    found = [factor(step, 160_000, [100, 50]) for step in (29_999, 30_000, 60_000)]
    assert found == pytest.approx([1, 0.3, 0.09])


@pytest.mark.parametrize(("schedule", "at_a_quarter"), [("linear", 0.8), ("cosine", 0.88284)])
def test_a_rate_warms_up_and_falls_to_its_floor(schedule, at_a_quarter):
    factor = Solver(schedule=schedule, floor=0.2).lr_factor
    found = [factor(step, 1000, []) for step in (19, 250, 500, 1000)]
    assert found == pytest.approx([0.5, at_a_quarter, 0.6, 0.2], abs=1e-5)


def weights(tmp_path, steps, method="swift", **solver):
    solver = {"kind": "sgd", "schedule": "constant", "decay": 0.0} | solver
    job = spec(method, tmp_path, {"steps": steps, "solver": solver}, device="cpu")
    return read_weights(run(job)[0].parents[1]).arrays


def test_a_group_has_its_own_rate(tmp_path):
    start, usual = weights(tmp_path, 0), weights(tmp_path, 1)
    slower = weights(tmp_path, 1, groups={"first": {"lr_factor": 0.1}})
    for name, factor in (("first.weight", 0.1), ("joint_move.weight", 1)):
        assert slower[name] - start[name] == pytest.approx(factor * (usual[name] - start[name]))


def test_muon_leaves_a_named_group_to_adamw():
    network = torch.nn.ModuleDict({name: torch.nn.Conv2d(4, 4, 3) for name in ("body", "head")})
    _, muon = Solver("muon", groups={"body": Group(0.1)}).optimisers(network)
    assert [id(p) for p in muon.param_groups[0]["params"]] == [id(network["head"].weight)]


def test_clipping_bounds_a_step(tmp_path):
    start, moved = weights(tmp_path, 0), weights(tmp_path, 1, clip=0.01, rate=1.0)
    learnt = [name for name in start if name.endswith(("weight", "bias"))]
    length = math.sqrt(sum(((moved[name] - start[name]) ** 2).sum() for name in learnt))
    assert length == pytest.approx(0.01, rel=1e-3)


def test_the_kept_weights_are_the_moving_average(tmp_path):
    average, *later = (weights(tmp_path, steps)["first.weight"] for steps in (0, 1, 2))
    for decay, latest in zip((0.1, 0.15), later, strict=True):  # Shorter at first.
        average = decay * average + (1 - decay) * latest
    assert weights(tmp_path, 2, average=0.15)["first.weight"] == pytest.approx(average, abs=1e-7)


@pytest.fixture
def manual():
    names = {"__name__": __name__}
    exec(doc_block("training.md", "python"), names)
    return names


def test_the_manuals_solver_augmentation_and_callback(manual, cli):
    seen = []

    @facebench.register_method("mine")
    class Mine(Swift):
        solver = manual["OneCycle"](rate=0.01)
        augment = manual["Inverting"]()

        def objective(self, batch, done):
            seen.append(batch.images.mean())
            return {"shape": super().objective(batch, done), "one": done.new_ones(())}

    words = ["run", "method=mine", "dataset=synthetic", "budget=smoke", "method.batch_size=2"]
    shown = cli(*words, "method.steps=40", "method.solver.warm_up=0.525", "callbacks=[print]").out
    values = eval(next(line[3:] for line in shown.splitlines() if line.startswith("20 {")))
    assert values["rate"] == pytest.approx(0.01) and values["loss/one"] == 1
    assert values["loss"] == pytest.approx(values["loss/shape"] + 1) and values["validation"] > 0

    plain = seen[0]
    seen.clear()
    cli(*words, "method.steps=40", "method.augment.invert=1")
    assert seen[0] == pytest.approx(1 - plain)


@dataclass(frozen=True)
class Plateau(Solver):
    def optimisers(self, network):
        return torch.optim.RMSprop(network.parameters(), self.rate)

    def scheduler(self, optimiser, steps):
        return torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=0, threshold=0.9)


@pytest.mark.parametrize("kind", ["one cycle", "plateau", "average"])
def test_a_run_with_its_own_solver_resumes_exactly(manual, tmp_path, monkeypatch, kind):
    solvers = {
        "one cycle": manual["OneCycle"](),
        "plateau": Plateau(),
        "average": Solver(average=0.9),
    }

    @facebench.register_method("mine")
    class Mine(Swift):
        solver, steps, batch_size = solvers[kind], 62, 2

        def objective(self, batch, done):
            return super().objective(batch, done) * np.random.uniform(0.5, 1)

    job = spec("mine", tmp_path / "whole", device="cpu", checkpoint_seconds=0)
    whole, save = read_weights(run(job)[0].parents[1]).arrays, StageState.save

    def save_then_die(self, path, progress):
        save(self, path, progress)
        if progress.step == 40:
            raise KeyboardInterrupt

    monkeypatch.setattr(StageState, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        run(replace(job, runs=tmp_path / "cut"))
    resumed = read_weights(run(replace(job, runs=tmp_path / "cut"))[0].parents[1]).arrays
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
