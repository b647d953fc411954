"""Model selection on the validation faces."""

import copy
import math

import torch
from torch import Tensor, nn

from facebench.geometry import Array


class BestSoFar(nn.Module):
    """Keeps a copy of a module as it was at its lowest validation error.

    Give it to `Trainer.run` as a part of the network, so that checkpoints hold it too.
    """

    error: Tensor

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.kept = copy.deepcopy(module).requires_grad_(False)
        self.register_buffer("error", torch.tensor(math.inf, dtype=torch.float64))

    def offer(self, module: nn.Module, errors: Array) -> None:
        """`errors` are the module's present ones, with NaN for unlabelled points."""
        error = torch.tensor(errors).nanmean()
        if error < self.error:
            self.kept.load_state_dict(module.state_dict())
            self.error.copy_(error)

    def restore(self, module: nn.Module) -> None:
        """Give the module its best weights. With no validation so far it stays as it is."""
        if self.error.isfinite():
            module.load_state_dict(self.kept.state_dict())
