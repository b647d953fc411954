"""MCNet: a multi-center convolutional network (Shao et al., ICME 2017).

A basic model is trained, each cluster of landmarks fine-tunes a copy of its last layer, and the
combined model takes each landmark's rows from its own cluster's copy (Algorithm 1).
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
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
from facebench.training.selection import BestSoFar
from facebench.training.solver import Solver
from facebench.training.stage import PointErrors, Stage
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

    With `keep_best`, the basic model and each cluster's rows are those that were best on the
    validation faces, and not the last. The controls' rows are chosen in the same way.
    """

    squared: bool
    start_at_mean: bool
    eta: float
    keep_best: bool
    center_steps: int
    center_solver: Solver = Solver()

    masks_unlabelled = True

    def build(self) -> nn.Module:
        require(self.eta > 0, "eta must be positive")
        require(self.center_solver.kind == "sgd", "center_solver must be sgd: Adam cancels w")
        self.model = MultiCenter(self.crop, self.schemes[0].points)
        self.centers: dict[str, list[CoordinateHead]] = {}  # Only while they are fine-tuned.
        return self.model

    @property
    def clusters(self) -> list[Group]:
        scheme = self.schemes[0]
        return list(scheme.regions.values()) or [tuple(range(scheme.points))]

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        heads: Mapping[str, nn.Module] = dict(self.model.heads.items())
        if self.centers:  # So that validation follows the fine-tuning too.
            heads = {name: assemble(each, self.clusters) for name, each in self.centers.items()}
        features, scheme = self.model.shared(images), self.schemes[0].name
        return {Output(variant, scheme): _points(head, features) for variant, head in heads.items()}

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
        self.pre_train(trainer)  # Line 1.
        for variant, centers in self.fine_tune(trainer).items():  # Lines 2 to 6.
            heads[variant] = assemble(centers, self.clusters)  # Line 7.

    def pre_train(self, trainer: Trainer) -> None:
        if not self.keep_best:
            super().train(trainer)
            return
        best = BestSoFar(self.model)

        def offer(errors: PointErrors) -> None:
            best.offer(self.model, errors["basic"])

        trainer.run(nn.ModuleList([self.model, best]), self.stage("training", on_validation=offer))
        best.restore(self.model)

    def fine_tune(self, trainer: Trainer) -> dict[str, list[CoordinateHead]]:
        """Fine-tune a copy of the basic layer for each cluster and each control, all at once.

        Return, for `combined` and for each control, the layer that serves each cluster.
        """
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

        count = len(self.clusters)
        self.centers = {"combined": centers[:count]}
        for name, control in zip(CONTROLS, centers[count:], strict=True):
            self.centers[name] = [control] * count
        stage = self.stage(
            "centers",
            trains=nn.ModuleList(centers),
            objective=objective,
            steps=self.center_steps,
            solver=self.center_solver,
        )
        if self.keep_best:
            self._run_and_choose(trainer, stage)
        else:
            trainer.run(nn.ModuleList([self.model, stage.trains]), stage)
        tuned, self.centers = self.centers, {}
        return tuned

    def _run_and_choose(self, trainer: Trainer, stage: Stage) -> None:
        """Leave in `centers` each layer as it was best on its cluster, which may be untuned."""
        choices = {}
        for variant, centers in self.centers.items():
            for index, center in enumerate(centers):
                choices[variant, index] = BestSoFar(center)

        def offer(errors: PointErrors) -> None:
            for (variant, index), best in choices.items():
                cluster = list(self.clusters[index])
                best.offer(self.centers[variant][index], errors[variant][:, cluster])

        if untuned := trainer.validation_errors():
            offer(untuned)
        network = nn.ModuleList([self.model, stage.trains, *choices.values()])
        trainer.run(network, replace(stage, on_validation=offer))
        for (variant, index), best in choices.items():
            self.centers[variant][index] = copy.deepcopy(self.centers[variant][index])
            best.restore(self.centers[variant][index])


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
