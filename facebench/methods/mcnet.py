"""MCNet: a multi-center convolutional network (Shao et al., ICME 2017).

A basic model is trained, each cluster of landmarks fine-tunes a copy of its last layer, and the
combined model takes each landmark's rows from its own cluster's copy (Algorithm 1).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from facebench.geometry import Crop
from facebench.methods.base import Output
from facebench.methods.layers import Exact, Standardise
from facebench.methods.network import LoopMethod
from facebench.pipeline.batches import Batch
from facebench.schemes import Group, Scheme
from facebench.settings import require
from facebench.training.solver import Solver
from facebench.training.trainer import Stage, Trainer

WIDTHS = (32, 64, 96, 128)
FEATURES = 1024
CONTROLS = ("control_same_rate", "control_matched_step")


def vgg_block(inputs: int, width: int) -> nn.Sequential:
    """Two 3x3 convolutions with batch norm and ReLU, and a 2x2 max-pool that rounds up."""
    return nn.Sequential(
        nn.Conv2d(inputs, width, 3, padding=1),
        nn.BatchNorm2d(width),
        nn.ReLU(inplace=True),
        nn.Conv2d(width, width, 3, padding=1),
        nn.BatchNorm2d(width),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.ReLU(inplace=True),  # The same as before the pool, on a quarter of the values.
    )


def shared_layers(crop: Crop) -> nn.Sequential:
    """S in the paper: eight convolutions and one linear layer with no activation."""
    blocks = map(vgg_block, (crop.channels, *WIDTHS), WIDTHS)
    side = -(-crop.size // 2 ** len(WIDTHS))
    linear = nn.Linear(WIDTHS[-1] * side**2, FEATURES)
    return nn.Sequential(Standardise(), *blocks, nn.Flatten(), linear)


def cluster_weights(cluster: Sequence[int], points: int, eta: float) -> Tensor:
    """Equation 3: the cluster's points weigh `eta` times the others, and all sum to `points`."""
    weights = torch.full((points,), points / ((eta - 1) * len(cluster) + points))
    weights[list(cluster)] *= eta
    return weights


def landmark_losses(predicted: Tensor, truth: Tensor, scheme: Scheme, squared: bool) -> Tensor:
    """The terms of E in Algorithm 1, before their weights: (..., batch, points).

    Squared, each is |p - g|^2 / (2 d^2) with d the pupil distance. Unsquared, it is |p - g| / d.
    """
    distances = (predicted - truth).norm(dim=-1) / scheme.eye_distance(truth, pupils=True)[:, None]
    return distances**2 / 2 if squared else distances


class MultiCenter(nn.Module):
    """The shared layers, and one prediction layer in crop pixels for each reported variant."""

    def __init__(self, crop: Crop, points: int) -> None:
        super().__init__()
        self.shared = shared_layers(crop)
        variants = ("combined", "basic", *CONTROLS)
        self.heads = nn.ModuleDict({name: Exact(FEATURES, 2 * points) for name in variants})


class MCNet(LoopMethod):
    """MCNet: one small CNN whose last layer is fine-tuned for each cluster of landmarks.

    With the shared layers frozen, a cluster's weight only scales the step size of its rows. So two
    controls are fine-tuned as long with w = 1: one at the same rate, and one at that rate times
    the mean weight that a landmark has in its own cluster.
    """

    squared: bool = False
    start_at_mean: bool = True
    eta: float = 125.0
    center_steps: int = 500
    center_solver: Solver = Solver("sgd", 1e-3, decay=0.0)

    def build(self) -> nn.Module:
        require(self.eta > 0, "eta must be positive")
        require(self.center_solver.kind == "sgd", "center_solver must be sgd: Adam cancels w")
        self.model = MultiCenter(self.crop, self.schemes[0].points)
        return self.model

    @property
    def clusters(self) -> list[Group]:
        scheme = self.schemes[0]
        return list(scheme.regions.values()) or [tuple(range(scheme.points))]

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        features = self.model.shared(images)
        return {
            Output(variant, self.schemes[0].name): _points(head, features)
            for variant, head in self.model.heads.items()
        }

    def _losses(self, predicted: Tensor, batch: Batch) -> Tensor:
        scheme = self.schemes[0]
        return landmark_losses(predicted, batch.points[scheme.name], scheme, self.squared)

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        predicted = _points(self.model.heads["basic"], self.model.shared(batch.images))
        return self._losses(predicted, batch).sum(-1).mean()

    def train(self, trainer: Trainer) -> None:
        """Algorithm 1."""
        heads, basic = self.model.heads, self.model.heads["basic"]
        if self.start_at_mean:
            mean = trainer.faces.mean_shapes[self.schemes[0].name]
            basic.get_parameter("bias").data.copy_(mean.flatten())
        heads["combined"] = basic  # Until line 7, so that validation follows the training.
        super().train(trainer)  # Line 1.

        centers = self.fine_tune(trainer)  # Lines 2 to 6.
        for name, control in zip(CONTROLS, centers[len(self.clusters) :], strict=True):
            heads[name] = control
        heads["combined"] = assemble(centers, self.clusters)  # Line 7.

    def fine_tune(self, trainer: Trainer) -> list[Exact]:
        """Fine-tune a copy of the basic layer for each cluster, then each control, all at once."""
        points = self.schemes[0].points
        weights = [cluster_weights(cluster, points, self.eta) for cluster in self.clusters]
        matched = (
            sum(w[list(c)].sum() for w, c in zip(weights, self.clusters, strict=True)) / points
        )
        # Under SGD, a constant factor on the loss is a factor on the rate.
        table = torch.stack([*weights, torch.ones(points), matched * torch.ones(points)])
        table = table.to(self.device)
        centers = [Exact(FEATURES, 2 * points, device=self.device) for _ in table]
        for center in centers:
            center.load_state_dict(self.model.heads["basic"].state_dict())

        def objective(batch: Batch, done: Tensor) -> Tensor:
            with torch.no_grad():
                features = self.model.shared(batch.images)
            predicted = torch.stack([_points(center, features) for center in centers])
            return (self._losses(predicted, batch).mean(1) * table).sum()

        trains = nn.ModuleList(centers)
        settings = (self.center_steps, self.batch_size, self.center_solver, self.augment)
        trainer.run(
            nn.ModuleList([self.model, trains]), Stage("centers", trains, objective, *settings)
        )
        return centers


def assemble(centers: Sequence[Exact], clusters: Sequence[Group]) -> Exact:
    """Line 7 of Algorithm 1: each landmark's two rows come from its own cluster's layer."""
    combined = Exact(centers[0].in_features, centers[0].out_features).to(centers[0].weight.device)
    for center, cluster in zip(centers, clusters, strict=False):
        rows = [2 * point + axis for point in cluster for axis in (0, 1)]
        combined.weight.data[rows] = center.weight.data[rows]
        combined.bias.data[rows] = center.bias.data[rows]
    return combined


def _points(head: nn.Module, features: Tensor) -> Tensor:
    return head(features).unflatten(-1, (-1, 2))
