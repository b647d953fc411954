"""One stage of a training: what it does, and all that it changes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from facebench.files import reading, writing
from facebench.pipeline.augment import Augment
from facebench.pipeline.batches import Batch
from facebench.settings import require
from facebench.training.runtime import Runtime
from facebench.training.solver import Solver


@dataclass(frozen=True)
class Stage:
    """One run of the loop. `trains` is optimised; the rest of the network is in `eval` mode.

    `objective` gets a batch and the share of the stage that is done, as a tensor. On a GPU it is
    replayed as a CUDA graph, so it must not read values back from the device, copy values to it,
    or branch on them. Set `graph` to False for an objective that does.
    """

    name: str
    trains: nn.Module
    objective: Callable[[Batch, Tensor], Tensor]
    steps: int
    batch_size: int
    solver: Solver
    augment: Augment
    graph: bool = True

    def __post_init__(self) -> None:
        require(self.steps >= 0, f"stage '{self.name}': steps cannot be negative")
        require(self.batch_size > 0, f"stage '{self.name}': batch_size must be positive")


@dataclass
class Progress:
    """What a stage has done. `curve` holds (step, training loss, validation NME)."""

    step: int = 0
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)
    curve: list[tuple[int, float, float]] = field(default_factory=list)


class StageState:
    """All that a stage changes, and so all that a checkpoint holds."""

    def __init__(self, network: nn.Module, stage: Stage, runtime: Runtime) -> None:
        self.network, self.stage, self.runtime = network, stage, runtime
        self.rate = torch.tensor(stage.solver.rate, device=runtime.device)
        parameters = [p for p in stage.trains.parameters() if p.requires_grad]
        dtype = torch.bfloat16 if runtime.bfloat16 else torch.float32
        self.optimisers = stage.solver.optimisers(parameters, self.rate, dtype)

    def start_training(self) -> None:
        self.network.eval()
        self.stage.trains.train()

    def save(self, path: Path, progress: Progress) -> None:
        content = {
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict()["state"] for optimiser in self.optimisers],
            "random": {self.runtime.device.type: self.runtime.random_state()},
            "progress": vars(progress),
        }
        with writing(path) as partial:
            torch.save(content, partial)

    def load(self, path: Path) -> Progress:
        with reading(path, "a checkpoint (delete it to train this stage again)"):
            content = torch.load(path, "cpu", weights_only=True)
            self.network.load_state_dict(content["network"])
            for optimiser, state in zip(self.optimisers, content["optimisers"], strict=True):
                optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
                for group in optimiser.param_groups:
                    group["lr"] = self.rate  # Loading copied it.
            if self.runtime.device.type in content["random"]:
                self.runtime.set_random_state(content["random"][self.runtime.device.type])
            return Progress(**content["progress"])
