"""Optimisers and learning-rate schedules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from facebench.settings import STRICT, require


@dataclass(frozen=True)
class Solver:
    """`muon` is Muon for the inner convolutions' kernels and AdamW for everything else.

    The `linear` schedule warms up for 4% of the steps, then falls to `floor` times the rate.
    The `adaptive` schedule is MCNet's: see `share`.
    """

    __pydantic_config__ = STRICT

    kind: Literal["adamw", "muon", "sgd"] = "adamw"
    rate: float = 2e-3
    decay: float = 0.1
    schedule: Literal["linear", "adaptive", "constant"] = "linear"
    floor: float = 0.0

    def __post_init__(self) -> None:
        require(self.rate > 0 and self.decay >= 0, "a solver needs rate > 0 and decay >= 0")

    def share(self, step: int, steps: int, losses: Sequence[float]) -> float:
        """The share of `rate` at a step, given the mean losses of the intervals so far.

        The adaptive rate starts at a hundredth, is a tenth once the loss has fallen to a tenth of
        its first value, and is whole at a fiftieth, or after 5% of the steps and at least 200. It
        also falls by x0.3 every 3/16 of the steps.
        """
        if self.schedule == "constant":
            return 1.0
        if self.schedule == "linear":
            return min((step + 1) / (0.04 * steps), 1 - (1 - self.floor) * step / steps)
        fallen = min(losses) / losses[0] if losses else 1.0
        if step >= max(0.05 * steps, 200):
            fallen = 0.0
        raised = 1.0 if fallen <= 0.02 else 0.1 if fallen <= 0.1 else 0.01
        return raised * 0.3 ** (16 * step // (3 * steps))

    def optimisers(
        self, parameters: Iterable[Tensor], rate: Tensor, dtype: torch.dtype
    ) -> list[torch.optim.Optimizer]:
        """Optimisers that read the tensor `rate`, so that a CUDA graph follows the schedule."""
        kernels: list[Tensor] = []
        decayed: list[Tensor] = []
        plain: list[Tensor] = []
        for parameter in parameters:
            inner = self.kind == "muon" and parameter.ndim == 4 and parameter.shape[1] > 3
            (kernels if inner else decayed if parameter.ndim > 1 else plain).append(parameter)
        groups = [
            {"params": group, "weight_decay": decay}
            for group, decay in ((decayed, self.decay), (plain, 0.0))
            if group
        ]
        if self.kind == "sgd":
            return [torch.optim.SGD(groups, rate, momentum=0.9, fused=True)]
        adam = torch.optim.AdamW(groups, rate, (0.9, 0.98), fused=True, capturable=rate.is_cuda)
        return [adam, Muon(kernels, rate, self.decay, dtype)] if kernels else [adam]


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024) for convolution kernels, which `torch.optim.Muon` does not take.

    The momentum of each kernel, as an (outputs, inputs) matrix, is made nearly orthogonal by
    Newton-Schulz steps, and scaled to about the size of an AdamW update.
    """

    def __init__(self, kernels: list[Tensor], rate: Tensor, decay: float, dtype: torch.dtype):
        super().__init__(kernels, {"lr": rate, "weight_decay": decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        alike: dict[torch.Size, list[Tensor]] = {}
        for kernel in group["params"]:
            if kernel.grad is not None:
                alike.setdefault(kernel.shape, []).append(kernel)
        for (outputs, inputs, height, width), kernels in alike.items():
            updates = torch.stack([self._nesterov(kernel) for kernel in kernels]).flatten(2)
            scale = group["lr"] * (0.4 * max(updates.shape[1:]) ** 0.5)
            updates = self._orthogonal(updates).reshape(-1, outputs, height, width, inputs)
            keep = 1 - group["lr"] * group["weight_decay"]
            for kernel, update in zip(kernels, updates.float().mul_(scale), strict=True):
                kernel.mul_(keep).sub_(update.permute(0, 3, 1, 2))

    def _nesterov(self, kernel: Any) -> Tensor:
        state = self.state[kernel]
        if not state:
            state["momentum"] = torch.zeros_like(kernel)
        momentum = state["momentum"].lerp_(kernel.grad, 0.1)
        return kernel.grad.lerp(momentum, 0.9).permute(0, 2, 3, 1)

    def _orthogonal(self, x: Tensor) -> Tensor:
        if x.shape[1] > x.shape[2]:
            return self._orthogonal(x.mT).mT
        x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(self.dtype)
        for _ in range(4):
            gram = x @ x.mT
            x = torch.baddbmm(
                x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
            )
        return x
