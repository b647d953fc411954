"""What the benchmarks share: clocks, the machine's limits, and brief trainings."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import torch

from facebench.jobs.plan import with_settings
from facebench.jobs.recipes import recipe
from facebench.jobs.spec import Budget, Loader, RunSpec
from facebench.jobs.train import Job, prepare, train
from facebench.records.training import read_training
from facebench.registry import METHODS
from facebench.training.runtime import Runtime

MCNET_OPERATIONS = 2 * 96.5e6
"""For one face, forwards. Backwards is twice that."""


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

    def train(self, method: str, settings: dict[str, Any], precision: str = "auto") -> Job:
        """Train with the `cpu` recipe but for `settings`, through the code that `run` uses."""
        lifted = method.startswith("madcl") and self.dataset == "300w"
        dataset = {"name": "300w_lifted" if lifted else self.dataset}
        config = with_settings(recipe(METHODS, method), settings, strict=True)
        spec = RunSpec(
            config, dataset, Budget("cpu"), validation=0.005, precision=precision, runs=self.scratch
        )
        job = prepare(spec, self.loader)
        train(job, Runtime.start(precision=precision))
        return job


def faces_per_second(job: Job) -> float:
    """Of the first stage, with its warm-up and its validations."""
    stage = read_training(job.folder).stages[0]
    return float(stage["steps"] * stage["batch_size"] / stage["seconds"])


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
    """Compare floating-point operations a second with those of a large matrix product."""
    size = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=device).to(getattr(torch, precision))
    limit = 2 * size**3 / seconds(lambda: matrix @ matrix)
    return f"{operations / limit:.0%} of a {precision} matrix product ({limit / 1e9:.0f} GFLOP/s)"
