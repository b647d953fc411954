"""One stage of a training: what it does, and all that it changes."""

import random
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import LBFGS, Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.optim.swa_utils import get_ema_multi_avg_fn

from facebench.errors import require
from facebench.files import reading, writing
from facebench.geometry import Array
from facebench.pipeline.augment import Augment
from facebench.pipeline.batch import Batch
from facebench.training.muon import Muon
from facebench.training.runtime import Runtime
from facebench.training.solver import Solver

Loss = Tensor | Mapping[str, Tensor]
"""One number, or named terms whose sum is minimised."""
PointErrors = dict[str, Array]
"""By variant, the primary one first: (faces, points) errors in per cent, NaN if unlabelled."""


@dataclass(frozen=True)
class Stage:
    """One run of the loop. `trains` is optimised; the rest of the network is in `eval` mode.

    `objective` gets a batch and the share of the stage that is done, as a tensor. On a GPU a step
    is replayed as a CUDA graph if `graph` allows it and `training.replay` finds that safe.
    `on_validation` gets each validation's errors while the network has the validated weights.
    """

    name: str
    trains: nn.Module
    objective: Callable[[Batch, Tensor], Loss]
    steps: int
    batch_size: int
    solver: Solver
    augment: Augment
    graph: bool = True
    on_validation: Callable[[PointErrors], None] | None = None

    def __post_init__(self) -> None:
        require(self.steps >= 0, f"stage '{self.name}': steps cannot be negative")
        require(self.batch_size > 0, f"stage '{self.name}': batch_size must be positive")


@dataclass
class Progress:
    """What a stage has done. `curve` holds (step, training loss, validation NME or None)."""

    step: int = 0
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)
    curve: list[tuple[int, float, float | None]] = field(default_factory=list)


class StageState:
    """All that a stage changes, and so all that a checkpoint holds."""

    def __init__(self, network: nn.Module, stage: Stage, runtime: Runtime) -> None:
        self.network, self.stage, self.runtime = network, stage, runtime
        made = stage.solver.optimisers(stage.trains)
        self.optimisers = [made] if isinstance(made, Optimizer) else list(made)
        for optimiser in self.optimisers:
            if isinstance(optimiser, Muon) and runtime.bfloat16:
                optimiser.dtype = torch.bfloat16
        self.full_rates = [float(group["lr"]) for group in self._groups()]
        schedulers = [stage.solver.scheduler(each, stage.steps) for each in self.optimisers]
        self.schedulers = [scheduler for scheduler in schedulers if scheduler is not None]

        self.weights: list[Tensor] = []
        if stage.solver.average:
            self.weights = [p.data for p in stage.trains.parameters() if p.requires_grad]
            self.weights += [b for b in stage.trains.buffers() if b.is_floating_point()]
        self.average = [weight.clone() for weight in self.weights]

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    @property
    def replay_obstacle(self) -> str | None:
        """A graph would freeze a rate or momentum that is a plain number, however it changes."""
        if self.schedulers or not all(isinstance(g["lr"], Tensor) for g in self._groups()):
            return "its optimiser or scheduler keeps settings in Python"
        return None

    @property
    def rate(self) -> float:
        return max(float(group["lr"]) for group in self._groups())

    def start_training(self) -> None:
        self.network.eval()
        self.stage.trains.train()

    def set_rates(self, progress: Progress) -> None:
        if self.schedulers:
            return
        factor = self.stage.solver.lr_factor(progress.step, self.stage.steps, progress.losses)
        for group, full_rate in zip(self._groups(), self.full_rates, strict=True):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(full_rate * factor)
            else:
                group["lr"] = full_rate * factor

    def descend(self, loss: Callable[[], Tensor]) -> None:
        """Take one step of each optimiser."""

        def gradient() -> Any:
            self.stage.trains.zero_grad()
            value = loss()
            value.backward()
            if self.stage.solver.clip:
                nn.utils.clip_grad_norm_(self.stage.trains.parameters(), self.stage.solver.clip)
            return value

        if isinstance(self.optimisers[0], LBFGS):  # It asks for several gradients a step.
            self.optimisers[0].step(gradient)
            return
        gradient()
        for optimiser in self.optimisers:
            optimiser.step()

    def after_step(self, steps_done: int) -> None:
        self._step_schedulers(steps_done)
        if self.stage.solver.average:
            # The average is short at first, so that the untrained weights soon drop out of it.
            decay = min(self.stage.solver.average, steps_done / (steps_done + 9))
            get_ema_multi_avg_fn(decay)(self.average, self.weights, None)

    def _step_schedulers(self, steps_done: int) -> None:
        for scheduler in self.schedulers:
            if steps_done < self.stage.steps and not isinstance(scheduler, ReduceLROnPlateau):
                scheduler.step()

    def after_validation(self, error: float) -> None:
        for scheduler in self.schedulers:
            if isinstance(scheduler, ReduceLROnPlateau):
                scheduler.step(error)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Give the network the averaged weights for a while."""
        latest = [weight.clone() for weight in self.weights]
        self.keep_average()
        yield
        _copy(latest, self.weights)

    def keep_average(self) -> None:
        _copy(self.average, self.weights)

    def save(self, path: Path, progress: Progress) -> None:
        numpy_kind, numpy_keys, *numpy_rest = np.random.get_state()
        content = {
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "average": self.average,
            "random": {self.runtime.device.type: self.runtime.random_state()},
            "python_random": random.getstate(),
            "numpy_random": (numpy_kind, np.asarray(numpy_keys).tolist(), *numpy_rest),
            "progress": vars(progress),
        }
        with writing(path) as partial:
            torch.save(content, partial)

    def load(self, path: Path) -> Progress:
        with reading(path, "a checkpoint (delete it to train this stage again)"):
            with zipfile.ZipFile(path) as archive:
                if archive.testzip() is not None:
                    raise ValueError("its checksum does not match")
            content = torch.load(path, "cpu", weights_only=True)
            progress = Progress(**content["progress"])
            self.network.load_state_dict(content["network"])
            self._catch_up_schedulers(progress)
            rates = [group["lr"] for group in self._groups()]
            for optimiser, state in zip(self.optimisers, content["optimisers"], strict=True):
                optimiser.load_state_dict(state)
            for group, rate in zip(self._groups(), rates, strict=True):
                if isinstance(rate, Tensor):
                    group["lr"] = rate  # Loading left a copy on the host.
            _copy(content["average"], self.average)
            if self.runtime.device.type in content["random"]:
                self.runtime.set_random_state(content["random"][self.runtime.device.type])
            random.setstate(content["python_random"])
            np.random.set_state(content["numpy_random"])
            return progress

    def _catch_up_schedulers(self, progress: Progress) -> None:
        """Repeat their steps. A stored scheduler could hold functions, which are never loaded."""
        validations = {step: error for step, _, error in progress.curve}
        with warnings.catch_warnings(action="ignore"):  # That no optimiser has stepped.
            for step in range(1, progress.step + 1):
                self._step_schedulers(step)
                if (error := validations.get(step)) is not None:
                    self.after_validation(error)


def _copy(sources: list[Tensor], targets: list[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)
