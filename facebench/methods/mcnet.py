"""MCNet: a multi-center convolutional network (Shao et al., ICME 2017).

A basic model is trained, each cluster of landmarks fine-tunes a copy of its last layer, and the
combined model takes each landmark's rows from its own cluster's copy (Algorithm 1).
"""

import copy
from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn

from facebench.config.recipes import defaults_from
from facebench.errors import require
from facebench.geometry import Crop
from facebench.methods.layers import CoordinateHead, Standardise
from facebench.methods.network import LoopMethod
from facebench.methods.output import Output
from facebench.pipeline.batch import Batch
from facebench.schemes import Group, Scheme
from facebench.training.solver import Solver
from facebench.training.trainer import Trainer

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


def landmark_losses(predicted: Tensor, batch: Batch, scheme: Scheme, squared: bool) -> Tensor:
    """The terms of E in Algorithm 1, before their weights: (..., batch, points).

    Squared, each is |p - g|^2 / (2 d^2) with d the pupil distance. Unsquared, it is |p - g| / d.
    Where the box normalises, or the scheme has no eyes, d is the batch's own distance.
    """
    truth, d = batch.points[scheme.name], batch.distances[scheme.name]
    if batch.normalizer != "box" and scheme.pupils:
        eyes_labelled = torch.stack([batch.masks[scheme.name][:, i] for i in chain(*scheme.pupils)])
        d = torch.where(eyes_labelled.all(0), scheme.eye_distance(truth, pupils=True), d)
    distances = (predicted - truth).norm(dim=-1) / d[:, None] * batch.masks[scheme.name]
    return distances**2 / 2 if squared else distances


class MultiCenter(nn.Module):
    """The shared layers, and one prediction layer in crop pixels for each reported variant."""

    def __init__(self, crop: Crop, points: int) -> None:
        super().__init__()
        self.shared = shared_layers(crop)
        variants = ("combined", "basic", *CONTROLS)
        self.heads = nn.ModuleDict(
            {name: CoordinateHead(FEATURES, 2 * points) for name in variants}
        )


@defaults_from("mcnet")
class MCNet(LoopMethod):
    """MCNet: one small CNN whose last layer is fine-tuned for each cluster of landmarks.

    With the shared layers frozen, a cluster's weight only scales the step size of its rows. So two
    controls are fine-tuned as long with w = 1: one at the same rate, and one at that rate times
    the mean weight that a landmark has in its own cluster.
    """

    squared: bool
    start_at_mean: bool
    eta: float
    center_steps: int
    center_solver: Solver = Solver()

    masks_unlabelled = True

    def build(self) -> nn.Module:
        require(self.eta > 0, "eta must be positive")
        require(self.center_solver.kind == "sgd", "center_solver must be sgd: Adam cancels w")
        self.model = MultiCenter(self.crop, self.schemes[0].points)
        self.centers: list[CoordinateHead] = []  # The clusters' layers, while they are fine-tuned.
        return self.model

    @property
    def clusters(self) -> list[Group]:
        scheme = self.schemes[0]
        return list(scheme.regions.values()) or [tuple(range(scheme.points))]

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        if self.centers:  # So that validation follows the fine-tuning too.
            combined = assemble(self.centers, self.clusters)
            return {self.primary: _points(combined, self.model.shared(images))}
        features = self.model.shared(images)
        return {
            Output(variant, self.schemes[0].name): _points(head, features)
            for variant, head in self.model.heads.items()
        }

    def parameter_count(self) -> int:
        """Of `combined`: the other variants are only kept to be compared with."""
        parts = (self.model.shared, self.model.heads["combined"])
        return sum(parameter.numel() for part in parts for parameter in part.parameters())

    def _losses(self, predicted: Tensor, batch: Batch) -> Tensor:
        return landmark_losses(predicted, batch, self.schemes[0], self.squared)

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        predicted = _points(self.model.heads["basic"], self.model.shared(batch.images))
        return self._losses(predicted, batch).sum(-1).mean()

    def train(self, trainer: Trainer) -> None:
        """Algorithm 1."""
        heads, basic = self.model.heads, self.model.heads["basic"]
        if self.start_at_mean and basic not in self.inherited:
            mean = trainer.faces.mean_shapes[self.schemes[0].name]
            basic.get_parameter("bias").data.copy_(mean.flatten())
        heads["combined"] = basic  # Until line 7, so that validation follows the training.
        super().train(trainer)  # Line 1.

        centers = self.fine_tune(trainer)  # Lines 2 to 6.
        for name, control in zip(CONTROLS, centers[len(self.clusters) :], strict=True):
            heads[name] = control
        heads["combined"] = assemble(centers, self.clusters)  # Line 7.

    def fine_tune(self, trainer: Trainer) -> list[CoordinateHead]:
        """Fine-tune a copy of the basic layer for each cluster, then each control, all at once."""
        points = self.schemes[0].points
        weights = [cluster_weights(cluster, points, self.eta) for cluster in self.clusters]
        matched = (
            sum(w[list(c)].sum() for w, c in zip(weights, self.clusters, strict=True)) / points
        )
        # Under SGD, a constant factor on the loss is a factor on the rate.
        table = torch.stack([*weights, torch.ones(points), matched * torch.ones(points)])
        table = table.to(self.device)
        centers = [CoordinateHead(FEATURES, 2 * points, device=self.device) for _ in table]
        for center in centers:
            center.load_state_dict(self.model.heads["basic"].state_dict())

        def objective(batch: Batch, done: Tensor) -> Tensor:
            with torch.no_grad():
                features = self.model.shared(batch.images)
            predicted = torch.stack([_points(center, features) for center in centers])
            return (self._losses(predicted, batch).mean(1) * table).sum()

        trains = nn.ModuleList(centers)
        stage = self.stage(
            "centers",
            trains=trains,
            objective=objective,
            steps=self.center_steps,
            solver=self.center_solver,
        )
        self.centers = centers[: len(self.clusters)]
        trainer.run(nn.ModuleList([self.model, trains]), stage)
        self.centers = []
        return centers


def assemble(centers: Sequence[CoordinateHead], clusters: Sequence[Group]) -> CoordinateHead:
    """Line 7 of Algorithm 1: each landmark's two rows come from its own cluster's layer."""
    combined = copy.deepcopy(centers[0])
    for center, cluster in zip(centers, clusters, strict=False):
        rows = [2 * point + axis for point in cluster for axis in (0, 1)]
        combined.weight.data[rows] = center.weight.data[rows]
        combined.bias.data[rows] = center.bias.data[rows]
    return combined


def _points(head: nn.Module, features: Tensor) -> Tensor:
    return head(features).unflatten(-1, (-1, 2))
