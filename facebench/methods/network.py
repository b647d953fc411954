"""Bases for methods whose model is a torch module."""

import torch
from torch import Tensor, nn

from facebench.geometry import Array
from facebench.methods.base import Method, Output
from facebench.pipeline.augment import Augment
from facebench.pipeline.batches import Batch
from facebench.schemes import Scheme
from facebench.settings import by_budget
from facebench.training.solver import Solver
from facebench.training.trainer import Stage, Trainer


class Anchor(nn.Module):
    """Holds a scheme's mean training shape, as (points, 2) in crop pixels."""

    points: Tensor

    def __init__(self, scheme: Scheme) -> None:
        super().__init__()
        self.scheme = scheme.name
        self.register_buffer("points", torch.zeros(scheme.points, 2))


def mean_error(predicted: Tensor, truth: Tensor, scheme: Scheme) -> Tensor:
    """(..., points, 2) -> (...): the mean distance, in per cent of the inter-ocular distance."""
    return 100 * (predicted - truth).norm(dim=-1).mean(-1) / scheme.eye_distance(truth)


def as_images(crops: Tensor) -> Tensor:
    """(faces, size, size, channels) bytes -> (faces, channels, size, size) from 0 to 1."""
    return crops.float().permute(0, 3, 1, 2) / 255


class TorchMethod(Method):
    """Implement `build`, `train` and `outputs`. Devices, saving and ONNX export come with it."""

    def build(self) -> nn.Module:
        """The whole model. Each `Anchor` in it is filled before `train`."""
        raise NotImplementedError

    def train(self, trainer: Trainer) -> None:
        raise NotImplementedError

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        """(faces, channels, size, size) from 0 to 1 -> (faces, points, 2) in crop pixels."""
        return {self.primary: self.net(images)}

    def setup(self) -> None:
        self.net = self.build().eval()
        self.to("cpu")

    def to(self, device: str) -> None:
        self.device = torch.device(device)
        self.net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, trainer: Trainer) -> None:
        for module in self.net.modules():
            if isinstance(module, Anchor):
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


class LoopMethod(TorchMethod):
    """A network that the shared loop trains. Implement `build` and `objective`."""

    steps: int = by_budget(smoke=10, cpu=4000, full=20000)
    batch_size: int = 64
    solver: Solver = Solver()
    augment: Augment = Augment()

    cuda_graph = True

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        """The loss of a batch, when the share `done` of the training has passed."""
        raise NotImplementedError

    def train(self, trainer: Trainer) -> None:
        settings = (self.steps, self.batch_size, self.solver, self.augment, self.cuda_graph)
        trainer.run(self.net, Stage("training", self.net, self.objective, *settings))


class NetworkMethod(LoopMethod):
    """A plain network: supply `network`, and `loss` if the mean distance does not suit."""

    def network(self, points: int) -> nn.Module:
        """A module from images, valued -1 to 1, to `2 * points` numbers a face.

        They are (x, y) offsets from the mean shape, in tenths of the crop's side.
        """
        raise NotImplementedError

    def loss(self, predicted: Tensor, truth: Tensor) -> Tensor:
        """Both are (batch, points, 2) in crop pixels."""
        return mean_error(predicted, truth, self.schemes[0]).mean()

    def build(self) -> nn.Module:
        scheme = self.schemes[0]
        return _Offsets(self.network(scheme.points), Anchor(scheme), self.crop.size / 10)

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        return self.loss(self.net(batch.images), batch.points[self.schemes[0].name])


class _Offsets(nn.Module):
    def __init__(self, network: nn.Module, anchor: Anchor, unit: float) -> None:
        super().__init__()
        self.network, self.anchor, self.unit = network, anchor, unit

    def forward(self, images: Tensor) -> Tensor:
        offsets = self.network(2 * images - 1).float().reshape(-1, *self.anchor.points.shape)
        return self.anchor.points + self.unit * offsets
