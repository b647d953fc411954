"""The training loop that every network shares, with checkpoints and exact resume."""

import logging
import math
import random
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from facebench.errors import FacebenchError
from facebench.evaluation.metrics import labelled_mean
from facebench.files import digest
from facebench.pipeline.augment import Augment
from facebench.pipeline.bank import FaceBank
from facebench.pipeline.batch import Batch
from facebench.training.callbacks import Callback
from facebench.training.replay import ReplayedStep
from facebench.training.runtime import Runtime
from facebench.training.stage import Loss, PointErrors, Progress, Stage, StageState

log = logging.getLogger(__name__)
INTERVAL = 20
"""Steps between two reads of the loss from the device."""
VALIDATIONS = 10


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


class LossSums:
    """Adds up a loss and its named terms on the device, so that a step never waits for it."""

    def __init__(self) -> None:
        self.sums: dict[str, Tensor] = {}

    def add(self, loss: Loss) -> Tensor:
        """Return the number to minimise."""
        if isinstance(loss, Mapping):
            terms = {f"loss/{name}": term for name, term in loss.items()}
            terms["loss"] = torch.stack([term.float() for term in loss.values()]).sum()
        else:
            terms = {"loss": loss}
        for name, term in terms.items():
            if name not in self.sums:
                self.sums[name] = term.new_zeros(term.shape, dtype=torch.float32)
            self.sums[name].add_(term.detach())
        return terms["loss"]

    def take_means(self, steps: int) -> dict[str, float]:
        means = {name: total.item() / steps for name, total in self.sums.items()}
        for total in self.sums.values():
            total.zero_()
        return means


@dataclass
class Trainer:
    """What `Method.fit` works with: the training faces, the loop, and augmented samples.

    `validation_errors` returns the method's present errors on the validation faces, or nothing if
    no face is held out. It sees no test face.
    """

    faces: FaceBank
    runtime: Runtime
    seed: int
    checkpoints: Path
    validation_errors: Callable[[], PointErrors]
    checkpoint_seconds: float
    callbacks: Sequence[Callback] = ()
    samples: int = 0
    resumed_seconds: float = 0.0
    stages: list[dict[str, Any]] = field(default_factory=list)
    eager_stages: dict[str, str] = field(default_factory=dict)
    """Why a stage's step cannot be replayed as a CUDA graph, where that was looked into."""

    def validate(self) -> float | None:
        """The method's present NME on the validation faces, or None if no face is held out."""
        return _primary_nme(self.validation_errors())

    def batches(self, count: int, augment: Augment, batch_size: int = 256) -> Iterator[Batch]:
        """Yield `count` augmented faces, for a method that does its own fitting."""
        order = self.faces.order(batch_size, augment.balance, self._seed(str(self.samples)))
        for start in range(0, count, batch_size):
            rows = next(order)[: count - start]
            slot = self.faces.slot(len(rows))
            self.faces.fill(slot, rows)
            self.samples += len(rows)
            yield self.faces.draw(slot, augment)

    def run(self, network: nn.Module, stage: Stage) -> None:
        """Train a stage, or take it up from its checkpoint. A finished stage is only restored."""
        seed = self._seed(stage.name)
        seed_everything(seed)
        state = StageState(network, stage, self.runtime)
        path = self.checkpoints / f"{digest(len(self.stages), stage.name)}.pt"
        progress = state.load(path) if path.exists() else Progress()
        self.resumed_seconds += progress.seconds
        if progress.step < stage.steps:
            order = self.faces.order(stage.batch_size, stage.augment.balance, seed)
            self._loop(state, progress, islice(order, progress.step, stage.steps), path)
        state.keep_average()
        network.eval()
        self.samples += stage.steps * stage.batch_size
        self.stages.append(
            {
                "name": stage.name,
                "batch_size": stage.batch_size,
                "seconds": progress.seconds,
                "steps": stage.steps,
                "curve": progress.curve,
            }
        )

    def _seed(self, name: str) -> int:
        return zlib.crc32(f"{self.seed}/{name}".encode())

    def _loop(
        self, state: StageState, progress: Progress, order: Iterator[Tensor], path: Path
    ) -> None:
        stage, slot, sums = state.stage, self.faces.slot(state.stage.batch_size), LossSums()
        done = torch.zeros((), device=self.runtime.device)

        def loss(batch: Batch) -> Tensor:
            with self.runtime.autocast():
                return sums.add(stage.objective(batch, done))

        def learn() -> None:
            batch = self.faces.draw(slot, stage.augment)
            state.descend(lambda: loss(batch))

        step = self._replayed(learn, state)
        began, saved = time.perf_counter() - progress.seconds, time.perf_counter()
        state.start_training()
        with tqdm(order, stage.name, stage.steps, initial=progress.step, disable=None) as bar:
            for rows in bar:
                state.set_rates(progress)
                done.fill_(progress.step / stage.steps)
                self.faces.fill(slot, rows)
                step()
                progress.step += 1
                state.after_step(progress.step)
                last = progress.step == stage.steps
                if progress.step % INTERVAL and not last:
                    continue
                values = sums.take_means(progress.step % INTERVAL or INTERVAL)
                progress.seconds = time.perf_counter() - began
                self._review(state, progress, values, bar)
                if last or time.perf_counter() - saved >= self.checkpoint_seconds:
                    state.save(path, progress)
                    saved = time.perf_counter()
        if isinstance(step, ReplayedStep):
            while self.runtime.graphs == "check" and not step.decided:
                step()  # The stage was too short to tell.
            if step.obstacle:
                self.eager_stages[stage.name] = step.obstacle

    def _replayed(self, learn: Callable[[], None], state: StageState) -> Callable[[], None]:
        stage = state.stage
        if self.runtime.graphs == "off" or not stage.graph:
            return learn
        owners = [stage.objective, stage.augment, *state.network.modules()]
        return ReplayedStep(learn, self.runtime.device, owners, state.replay_obstacle)

    def _review(
        self, state: StageState, progress: Progress, values: dict[str, float], bar: tqdm
    ) -> None:
        """At the end of an interval: check the loss, validate if it is time, and tell callbacks."""
        stage = state.stage
        if not math.isfinite(values["loss"]):
            raise FacebenchError(
                f"stage '{stage.name}': the loss became NaN or infinite by step "
                f"{progress.step}; try a learning rate below {stage.solver.rate:g}"
            )
        progress.losses.append(values["loss"])
        values["rate"] = state.rate
        period = INTERVAL * math.ceil(stage.steps / VALIDATIONS / INTERVAL)
        if progress.step == stage.steps or progress.step % period == 0:
            with state.averaged():
                errors = self.validation_errors()
                if errors and stage.on_validation is not None:
                    stage.on_validation(errors)
            error = _primary_nme(errors)
            state.start_training()
            progress.curve.append((progress.step, values["loss"], error))
            if error is not None:
                values["validation"] = error
                state.after_validation(error)
            _show(bar, stage, progress)
        earlier_steps = sum(earlier["steps"] for earlier in self.stages)
        for callback in self.callbacks:
            callback.on_values(earlier_steps + progress.step, values)


def _primary_nme(errors: PointErrors) -> float | None:
    if not errors:
        return None
    primary, *_ = errors.values()
    return float(labelled_mean(primary, axis=1).mean())


def _show(bar: tqdm, stage: Stage, progress: Progress) -> None:
    """Put the newest validation on the bar, or in the log where there is no terminal."""
    step, loss, error = progress.curve[-1]
    status = f"loss {loss:.4g}"
    if error is not None:
        status += f", validation NME {error:.2f}"
    if bar.disable:
        left = tqdm.format_interval(progress.seconds * (stage.steps / step - 1))
        log.info("%s: step %d/%d, %s, %s left", stage.name, step, stage.steps, status, left)
    else:
        bar.set_postfix_str(status)
