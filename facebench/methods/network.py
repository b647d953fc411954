"""Bases for methods whose model is a torch module."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from facebench.config.settings import by_budget
from facebench.geometry import Array
from facebench.methods.base import Method
from facebench.methods.layers import MeanShape
from facebench.methods.output import Output
from facebench.pipeline.augment import Augment
from facebench.pipeline.batch import Batch
from facebench.training.solver import Solver
from facebench.training.stage import Loss, Stage
from facebench.training.trainer import Trainer


def as_images(crops: Tensor) -> Tensor:
    """(faces, size, size, channels) bytes -> (faces, channels, size, size) from 0 to 1."""
    return crops.float().permute(0, 3, 1, 2) / 255


class TorchMethod(Method):
    """Implement `build`, `train` and `outputs`. Devices, saving and ONNX export come with it."""

    def build(self) -> nn.Module:
        """The whole model, with no download. Each `MeanShape` in it is filled before `train`."""
        raise NotImplementedError

    def load_pretrained(self) -> None:
        """Load a backbone's weights into `self.net`. Only a training from the start calls this."""

    def train(self, trainer: Trainer) -> None:
        raise NotImplementedError

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        """(faces, channels, size, size) from 0 to 1 -> (faces, points, 2) in crop pixels."""
        return {self.primary: self.net(images)}

    def setup(self) -> None:
        self.net = self.build().eval()
        self.inherited: set[nn.Module] = set()
        self.to("cpu")

    def to(self, device: str) -> None:
        self.device = torch.device(device)
        self.net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def start_from(self, state: dict[str, Array]) -> None:
        """Take over each layer whose arrays all fit. Those that depend on the scheme stay new."""
        for prefix, layer in self.net.named_modules():
            own = {name: value for name, value in layer.state_dict().items() if "." not in name}
            given = {name: state.get(f"{prefix}.{name}".lstrip(".")) for name in own}
            if own and all(getattr(given[n], "shape", None) == own[n].shape for n in own):
                for name, value in own.items():
                    value.copy_(torch.tensor(given[name]))
                self.inherited.add(layer)

    def fit(self, trainer: Trainer) -> None:
        if not self.inherited:
            self.load_pretrained()
        for module in self.net.modules():
            if isinstance(module, MeanShape) and module not in self.inherited:
                module.points.copy_(trainer.faces.mean_shapes[module.scheme])
        self.train(trainer)

    @torch.no_grad()
    def predict(self, crops: Array) -> dict[Output, Array]:
        self.net.eval()
        outputs = self.outputs(as_images(torch.tensor(crops, device=self.device)))
        return {output: points.cpu().numpy() for output, points in outputs.items()}

    def state(self) -> dict[str, Array]:
        return {name: value.cpu().numpy() for name, value in self.net.state_dict().items()}

    def restore(self, state: dict[str, Array]) -> None:
        self.net.load_state_dict({name: torch.tensor(value) for name, value in state.items()})

    def parameter_count(self) -> int | None:
        return sum(parameter.numel() for parameter in self.net.parameters())

    def multiply_adds(self) -> int | None:
        with FlopCounterMode(display=False) as counter:
            self.predict(self.blank_crop())
        return int(counter.get_total_flops()) // 2


class LoopMethod(TorchMethod):
    """A network that the shared loop trains. Implement `build` and `objective`."""

    steps: int = by_budget(smoke=10, cpu=4000, full=20000)
    batch_size: int = 64
    solver: Solver = Solver()
    augment: Augment = Augment()

    cuda_graph = True
    """False keeps all of this method's stages from being replayed as CUDA graphs."""

    def objective(self, batch: Batch, done: Tensor) -> Loss:
        """The loss of a batch, or its named terms, once the share `done` of the steps is over."""
        raise NotImplementedError

    def stage(self, name: str, **changes: Any) -> Stage:
        """A stage with this method's network, objective and settings, but for `changes`."""
        usual = Stage(
            name=name,
            trains=self.net,
            objective=self.objective,
            steps=self.steps,
            batch_size=self.batch_size,
            solver=self.solver,
            augment=self.augment,
            graph=self.cuda_graph,
        )
        return replace(usual, **changes)

    def train(self, trainer: Trainer) -> None:
        trainer.run(self.net, self.stage("training"))


class NetworkMethod(LoopMethod):
    """A plain network: supply `network`, and `loss` if the mean distance does not suit."""

    masks_unlabelled = True

    def network(self, points: int) -> nn.Module:
        """A module from images, valued -1 to 1, to `2 * points` numbers a face.

        They are (x, y) offsets from the mean shape, in tenths of the crop's side.
        """
        raise NotImplementedError

    def loss(self, predicted: Tensor, truth: Tensor) -> Loss:
        """Both are (batch, points, 2) in crop pixels, and equal where a point is unlabelled.

        `self.batch` is their batch. The default is the NME.
        """
        batch = replace(self.batch, points={self.schemes[0].name: truth})
        return batch.errors(predicted, self.schemes[0]).mean()

    def build(self) -> nn.Module:
        scheme = self.schemes[0]
        return _Offsets(self.network(scheme.points), MeanShape(scheme), self.crop.size / 10)

    def objective(self, batch: Batch, done: Tensor) -> Loss:
        self.batch, name = batch, self.schemes[0].name
        truth, labelled = batch.points[name], batch.masks[name][..., None]
        return self.loss(torch.where(labelled, self.net(batch.images), truth), truth)


class _Offsets(nn.Module):
    def __init__(self, network: nn.Module, anchor: MeanShape, unit: float) -> None:
        super().__init__()
        self.network, self.anchor, self.unit = network, anchor, unit

    def forward(self, images: Tensor) -> Tensor:
        offsets = self.network(2 * images - 1).float().reshape(-1, *self.anchor.points.shape)
        return self.anchor.points + self.unit * offsets
