"""What the benchmarks share: clocks, the machine's limits, and brief trainings."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import torch

from facebench.config.recipes import merged, recipe
from facebench.config.spec import Budget, RunSpec
from facebench.datasets.faces import Faces
from facebench.engine.loader import Loader
from facebench.engine.prepare import Job, prepare
from facebench.engine.train import train
from facebench.registry import CALLBACKS, METHODS
from facebench.training.callbacks import Callback
from facebench.training.runtime import Runtime
from facebench.training.trainer import INTERVAL

MCNET_OPERATIONS = 2 * 96.5e6
"""For one face, forwards. Backwards is twice that."""
WARM_UP = INTERVAL
"""Untimed steps of a training, in which a GPU chooses kernels and captures its graph."""


@dataclass(frozen=True)
class Row:
    path: str
    ours: str
    baseline: str = ""
    ratio: float | None = None
    limit: str = ""


@dataclass(frozen=True)
class Bench:
    """`dataset` is `300w`, or `synthetic` for a rehearsal. `scratch` is deleted afterwards."""

    dataset: str
    scratch: Path
    effort: float
    loader: Loader

    def steps(self, count: int) -> int:
        return max(2, round(count * self.effort))

    def faces(self, split: str) -> Faces:
        return self.loader.faces({"name": self.dataset}, split, None, None)[1]

    def train(
        self,
        method: str,
        settings: dict[str, Any],
        precision: str = "auto",
        callbacks: tuple[str, ...] = (),
    ) -> Job:
        """Train with the `cpu` recipe but for `settings`, through the code that `run` uses."""
        lifted = method.startswith("madcl") and self.dataset == "300w"
        spec = RunSpec(
            method=merged(recipe(METHODS, method), settings),
            dataset={"name": "300w_lifted" if lifted else self.dataset},
            budget=Budget("cpu"),
            validation=0,
            precision=precision,
            checkpoint_seconds=3600,
            runs=self.scratch,
            callbacks=callbacks,
        )
        job = prepare(spec, self.loader)
        train(job, Runtime.start(precision=precision))
        return job

    def training_rate(
        self, method: str, steps: int, settings: dict[str, Any], precision: str = "auto"
    ) -> tuple[Job, float]:
        """Faces a second in `steps` steps that follow a warm-up, as the baselines have one."""
        times: list[float] = []

        @CALLBACKS.register("clock")
        class Clock(Callback):
            def on_values(self, step: int, values: dict[str, float]) -> None:
                times.append(time.perf_counter())

        job = self.train(method, settings | {"steps": WARM_UP + steps}, precision, ("clock",))
        return job, steps * job.training.settings["batch_size"] / (times[-1] - times[0])


def seconds(action: Callable[[], object], repeats: int = 5, warm_up: bool = True) -> float:
    """The median time of an action."""
    times = []
    for _ in range(repeats + warm_up):
        began = time.perf_counter()
        action()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return median(times[warm_up:])


def share_of_limit(operations: float, precision: str, device: torch.device) -> str:
    """Compare floating-point operations a second with the best that torch reaches on this machine.

    That is a large matrix product or a large convolution: on some CPUs the BLAS is the slower.
    """
    dtype, scale = getattr(torch, precision), 4 if device.type == "cuda" else 1
    matrix = torch.randn(2048 * scale, 2048 * scale, device=device).to(dtype)
    maps, kernels = (
        torch.randn(shape, device=device).to(dtype, memory_format=torch.channels_last)
        for shape in ((8 * scale**3, 256, 34, 34), (256, 256, 3, 3))
    )
    product = 2 * len(matrix) ** 3 / seconds(lambda: matrix @ matrix)
    convolution = (
        2 * len(maps) * 32**2 * kernels.numel() / seconds(lambda: torch.conv2d(maps, kernels))
    )
    rates = {"matrix product": product, "convolution": convolution}
    return ", ".join(
        f"{operations / r:.0%} of a {name} ({r / 1e9:.0f} GFLOP/s)" for name, r in rates.items()
    )
