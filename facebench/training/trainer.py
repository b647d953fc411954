"""The training loop that every network shares, with checkpoints and exact resume."""

import logging
import math
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from facebench.errors import FacebenchError
from facebench.files import digest
from facebench.pipeline.augment import Augment
from facebench.pipeline.batches import Batch, FaceBank
from facebench.training.runtime import Runtime
from facebench.training.stage import Progress, Stage, StageState

log = logging.getLogger(__name__)
INTERVAL = 20
"""Steps between two reads of the loss from the device."""
VALIDATIONS = 10


@dataclass
class Trainer:
    """What `Method.fit` works with: the training faces, the loop, and augmented samples.

    `validate` returns the method's present NME on the validation faces. It sees no test face.
    """

    faces: FaceBank
    runtime: Runtime
    seed: int
    checkpoints: Path
    validate: Callable[[], float]
    checkpoint_seconds: float = 30.0
    samples: int = 0
    resumed_seconds: float = 0.0
    stages: list[dict[str, Any]] = field(default_factory=list)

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
        torch.manual_seed(seed)
        state = StageState(network, stage, self.runtime)
        path = self.checkpoints / f"{digest(len(self.stages), stage.name)}.pt"
        progress = state.load(path) if path.exists() else Progress()
        self.resumed_seconds += progress.seconds
        if progress.step < stage.steps:
            order = self.faces.order(stage.batch_size, stage.augment.balance, seed)
            self._loop(state, progress, islice(order, progress.step, stage.steps), path)
        network.eval()
        self.samples += stage.steps * stage.batch_size
        self.stages.append(
            {"name": stage.name, "batch_size": stage.batch_size, "seconds": progress.seconds}
            | {"steps": stage.steps, "curve": progress.curve}
        )

    def _seed(self, name: str) -> int:
        return zlib.crc32(f"{self.seed}/{name}".encode())

    def _loop(
        self, state: StageState, progress: Progress, order: Iterator[Tensor], path: Path
    ) -> None:
        stage, slot = state.stage, self.faces.slot(state.stage.batch_size)
        done, total = (torch.zeros((), device=self.runtime.device) for _ in range(2))

        def learn() -> None:
            batch = self.faces.draw(slot, stage.augment)
            stage.trains.zero_grad()
            with self.runtime.autocast():
                loss = stage.objective(batch, done)
            loss.backward()
            for optimiser in state.optimisers:
                optimiser.step()
            total.add_(loss.detach())

        step = self.runtime.replayed(learn) if stage.graph else learn
        period = INTERVAL * math.ceil(stage.steps / VALIDATIONS / INTERVAL)
        began, saved = time.perf_counter() - progress.seconds, time.perf_counter()
        state.start_training()
        with tqdm(order, stage.name, stage.steps, initial=progress.step, disable=None) as bar:
            for rows in bar:
                share = stage.solver.share(progress.step, stage.steps, progress.losses)
                state.rate.fill_(stage.solver.rate * share)
                done.fill_(progress.step / stage.steps)
                self.faces.fill(slot, rows)
                step()
                progress.step += 1
                last = progress.step == stage.steps
                if progress.step % INTERVAL and not last:
                    continue
                loss = total.item() / (progress.step % INTERVAL or INTERVAL)
                total.zero_()
                if not math.isfinite(loss):
                    raise FacebenchError(
                        f"stage '{stage.name}': the loss became NaN or infinite by step "
                        f"{progress.step}; try a learning rate below {stage.solver.rate:g}"
                    )
                progress.losses.append(loss)
                progress.seconds = time.perf_counter() - began
                if last or progress.step % period == 0:
                    progress.curve.append((progress.step, loss, self.validate()))
                    state.start_training()
                    _show(bar, stage, progress)
                if last or time.perf_counter() - saved >= self.checkpoint_seconds:
                    state.save(path, progress)
                    saved = time.perf_counter()


def _show(bar: tqdm, stage: Stage, progress: Progress) -> None:
    """Put the newest validation on the bar, or in the log where there is no terminal."""
    step, loss, error = progress.curve[-1]
    status = f"loss {loss:.4g}, validation NME {error:.2f}"
    if bar.disable:
        left = tqdm.format_interval(progress.seconds * (stage.steps / step - 1))
        log.info("%s: step %d/%d, %s, %s left", stage.name, step, stage.steps, status, left)
    else:
        bar.set_postfix_str(status)
