"""Which steps may be replayed as a CUDA graph. Only the last two tests need a GPU."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import spec

import facebench
from facebench.engine.loader import Loader
from facebench.engine.prepare import prepare
from facebench.engine.run import run
from facebench.engine.train import train
from facebench.methods.madcl.method import MADCL
from facebench.methods.mcnet import MCNet
from facebench.records.training import read_training
from facebench.registry import METHODS
from facebench.training import trainer
from facebench.training.runtime import Runtime

OUTSIDE = {"steps": 0}


def count(method):
    method.calls += 1
    return 1.0 if method.calls < 1000 else 0.5


def count_elsewhere():
    OUTSIDE["steps"] += 1
    return OUTSIDE["steps"]


def rebind(method, loss):
    method.running = 0.9 * method.running + 0.1 * loss.detach()
    return method.running


FAULTS = {
    "item": (lambda method, loss: loss / loss.item(), "waits"),
    "branch": (lambda method, loss: loss if loss > 0 else -loss, "waits"),
    "mask": (lambda method, loss: loss[None][loss[None] > 0].sum(), "waits"),
    "to numpy": (lambda method, loss: loss + 0 * loss.detach().cpu().numpy().sum(), "waits"),
    "from a list": (lambda method, loss: loss * torch.tensor([2.0]).to(loss.device)[0], "host"),
    "made on the host": (lambda method, loss: loss * torch.rand(1).to(loss.device)[0], "host"),
    "python's random": (lambda method, loss: loss * (2 if random.random() < 1e-9 else 1), "random"),
    "numpy's random": (lambda method, loss: loss * (2 if np.random.rand() < 1e-9 else 1), "random"),
    "own generator": (lambda method, loss: loss * (method.rng.random() < 2), "'rng'"),
    "counter": (lambda method, loss: loss * count(method), "'calls'"),
    "changing scalar": (lambda method, loss: loss / count_elsewhere(), "arguments change (div)"),
    "changing operators": (
        lambda method, loss: loss.abs() if count_elsewhere() % 2 else loss,
        "change",
    ),
    "rebound tensor": (lambda method, loss: loss / rebind(method, loss), "arguments change"),
}


def register(change, **attributes):
    class Planted(facebench.NetworkMethod):
        crop, steps, batch_size = facebench.Crop(8), 2, 2

        def network(self, points):
            self.calls, self.rng, self.running = 0, np.random.default_rng(0), torch.ones(())
            return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 2 * points))

        def loss(self, predicted, truth):
            return change(self, super().loss(predicted, truth))

    facebench.register_method("planted")(type("Planted", (Planted,), attributes))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_keeps_a_step_from_being_replayed(fault):
    change, reason = FAULTS[fault]
    register(change)
    assert reason in facebench.check_method("planted", "cpu")["training"]


def test_a_sound_step_is_replayed_and_conform_says_when_one_is_not(cli):
    register(lambda method, loss: loss * torch.rand_like(loss))
    assert cli("conform", "planted", "--device", "cpu").out == "planted: conforms\n"

    class Stepped(facebench.Solver):
        def scheduler(self, optimiser, steps):
            return torch.optim.lr_scheduler.StepLR(optimiser, 1000)

    METHODS.added.clear()
    register(lambda method, loss: loss, solver=Stepped())
    assert "no CUDA graph, since its optimiser" in cli("conform", "planted", "--device", "cpu").out


@pytest.mark.parametrize("base", [MCNet, MADCL])
def test_a_method_can_turn_graphs_off_for_all_its_stages(base, tmp_path, monkeypatch):
    facebench.register_method("eager")(type("Eager", (base,), {"cuda_graph": False}))
    monkeypatch.setattr(trainer.ReplayedStep, "__call__", None)
    job = prepare(spec("eager", tmp_path, {"batch_size": 2}), Loader())
    assert len(train(job, replace(Runtime.start("cpu"), graphs="on")).stages) > 1


def test_a_run_can_turn_graphs_off(monkeypatch):
    monkeypatch.setattr("facebench.training.runtime.find_device", torch.device)
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **options: True)
    assert [Runtime.start("cuda", cuda_graph=on).graphs for on in (True, False)] == ["on", "off"]


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["mcnet", "madcl", "swift", "hourglass", "dino"])
def test_a_graph_trains_as_eager_steps_do(tmp_path, method):
    """Validation tells a graph that repeats one batch, whose training loss would even be lower."""
    ends = []
    for graph in (True, False):
        options = {"device": "cuda", "cuda_graph": graph, "validation": 0.3}
        job = spec(method, tmp_path / str(graph), {"steps": 300}, **options)
        _, loss, error = read_training(run(job)[0].parents[1]).stages[0]["curve"][-1]
        ends.append([loss, error])
    assert ends[0] == pytest.approx(ends[1], rel=0.15)


@pytest.mark.gpu
@pytest.mark.parametrize("method", METHODS.built_in)
def test_every_built_in_step_is_replayed_on_a_gpu(method):
    assert facebench.check_method(method, "cuda") == {}
