"""Solvers: which optimiser trains a network, and how its learning rate changes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from facebench.config.settings import STRICT
from facebench.errors import require
from facebench.training.muon import Muon

WARM_UP = 0.04
"""The share of the steps in which the `linear` and `cosine` schedules rise."""


@dataclass(frozen=True)
class Group:
    """The rate of some parameters as a multiple of the solver's, and their own weight decay."""

    __pydantic_config__ = STRICT

    lr_factor: float = 1.0
    decay: float | None = None


@dataclass(frozen=True)
class Solver:
    """Subclass it and override `optimisers` or `scheduler` to use any of torch's, or your own."""

    __pydantic_config__ = STRICT

    kind: Literal["adamw", "muon", "sgd"] = "adamw"
    """`muon` is Muon for the inner convolutions' kernels and AdamW for everything else."""
    rate: float = 2e-3
    decay: float = 0.1
    schedule: Literal["linear", "cosine", "adaptive", "constant"] = "linear"
    floor: float = 0.0
    """The share of `rate` at which `linear` and `cosine` end."""
    groups: dict[str, Group] = field(default_factory=dict, hash=False)
    """By a submodule's attribute name, such as `backbone`. Muon leaves these to AdamW."""
    clip: float | None = None
    """The largest norm of a step's gradient."""
    average: float | None = None
    """The decay of a moving average of the weights, which is validated and kept in their place."""

    def __post_init__(self) -> None:
        require(self.rate > 0 and self.decay >= 0, "a solver needs rate > 0 and decay >= 0")
        require(self.clip is None or self.clip > 0, "a solver's clip must be positive")
        require(self.average is None or 0 < self.average < 1, "average must lie between 0 and 1")
        require("." not in "".join(self.groups), "a group is named by one attribute, with no dot")

    def lr_factor(self, step: int, steps: int, losses: Sequence[float]) -> float:
        """The share of the rate at a step, given the mean losses of the intervals so far."""
        if self.schedule == "constant":
            return 1.0
        if self.schedule == "adaptive":
            return _adaptive_factor(step, steps, losses)
        fallen = step / steps
        if self.schedule == "cosine":
            fallen = (1 - math.cos(math.pi * fallen)) / 2
        return min((step + 1) / (WARM_UP * steps), 1 - (1 - self.floor) * fallen)

    def scheduler(self, optimiser: Optimizer, steps: int) -> LRScheduler | None:
        """A torch scheduler to use in place of `schedule`. It steps once for each batch."""
        return None

    def optimisers(self, network: nn.Module) -> Optimizer | Sequence[Optimizer]:
        """The optimisers of a network. Their rates are tensors, which a CUDA graph can follow."""
        kernels: list[Tensor] = []
        by_setting: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        unused = set(self.groups)
        for name, parameter in network.named_parameters():
            named = [part for part in name.split(".") if part in self.groups]
            unused.difference_update(named)
            if not parameter.requires_grad:
                continue
            if self.kind == "muon" and not named and parameter.ndim == 4 and parameter.shape[1] > 3:
                kernels.append(parameter)
                continue
            group = self.groups[named[-1]] if named else Group()
            decay = self.decay if group.decay is None else group.decay
            by_setting[group.lr_factor, decay if parameter.ndim > 1 else 0.0].append(parameter)
        require(not unused, f"solver.groups: the network has no part named {sorted(unused)}")

        device = next(network.parameters()).device
        groups: list[dict[str, Any]] = []
        for (factor, decay), parameters in by_setting.items():
            rate = torch.tensor(self.rate * factor, device=device)
            groups.append({"params": parameters, "lr": rate, "weight_decay": decay})
        optimisers: list[Optimizer] = []
        if groups and self.kind == "sgd":
            optimisers.append(torch.optim.SGD(groups, momentum=0.9, fused=True))
        elif groups:
            on_gpu = device.type == "cuda"
            adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True, capturable=on_gpu)
            optimisers.append(adam)
        if kernels:
            optimisers.append(Muon(kernels, torch.tensor(self.rate, device=device), self.decay))
        return optimisers


def _adaptive_factor(step: int, steps: int, losses: Sequence[float]) -> float:
    """Start at a hundredth, and rise as the loss falls. Also fall by x0.3 every 3/16 of the steps.

    The rate is a tenth once the loss is a tenth of its first value. It is whole at a fiftieth, or
    after 5% of the steps and at least 200.
    """
    left = min(losses) / losses[0] if losses else 1.0
    if left <= 0.02 or step >= max(0.05 * steps, 200):
        raised = 1.0
    elif left <= 0.1:
        raised = 0.1
    else:
        raised = 0.01
    return raised * 0.3 ** (16 * step // (3 * steps))
