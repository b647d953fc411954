"""The Muon optimiser."""

from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024) for convolution kernels, which `torch.optim.Muon` does not take.

    The momentum of each kernel, as an (outputs, inputs) matrix, is made nearly orthogonal by
    Newton-Schulz steps, and scaled to about the size of an AdamW update.
    """

    def __init__(self, kernels: list[Tensor], rate: Tensor, decay: float) -> None:
        super().__init__(kernels, {"lr": rate, "weight_decay": decay})
        self.dtype = torch.float32  # Of the Newton-Schulz steps.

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
