"""SDM: the supervised descent method (Xiong and De la Torre, CVPR 2013). No gradients."""

import math
from collections import defaultdict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facebench.config.recipes import defaults_from
from facebench.errors import require
from facebench.methods.layers import MeanShape, read_at
from facebench.methods.network import TorchMethod
from facebench.pipeline.augment import Augment
from facebench.training.trainer import Trainer

ORIENTATIONS = 8
CELLS = 3
"""Cells along a patch's side."""


def describe(images: Tensor, points: Tensor, cell: int) -> Tensor:
    """SIFT-like orientation histograms around each point, and a constant: (batch, features)."""
    grey = F.pad(images.mean(1, keepdim=True), (1, 1, 1, 1), mode="replicate")
    across = grey[..., 1:-1, 2:] - grey[..., 1:-1, :-2]
    down = grey[..., 2:, 1:-1] - grey[..., :-2, 1:-1]
    angles = torch.arange(ORIENTATIONS, device=images.device) * (math.tau / ORIENTATIONS)
    along = across.permute(0, 2, 3, 1) * angles.cos() + down.permute(0, 2, 3, 1) * angles.sin()
    # A gradient votes for the orientations within 45 degrees of its own.
    strength = (across * across + down * down).sqrt() * math.cos(math.tau / ORIENTATIONS)
    votes = along.permute(0, 3, 1, 2).sub_(strength).relu_()
    pooled = F.avg_pool2d(votes, 2)
    pooled = F.avg_pool2d(pooled, cell // 2 | 1, 1, cell // 4)

    axis = (torch.arange(CELLS, device=images.device) - (CELLS - 1) / 2) * cell
    cells = (points[:, :, None] + torch.cartesian_prod(axis, axis)).flatten(1, 2)
    histograms = read_at(pooled, cells, images.shape[-1]).unflatten(1, (-1, CELLS**2)).flatten(2)
    rooted = (histograms / (histograms.sum(-1, keepdim=True) + 1e-3)).sqrt()
    return F.pad(rooted.flatten(1), (0, 1), value=1.0)


class Descent(nn.Module):
    """x_k = x_(k-1) + R_k phi(x_(k-1)) + b_k, from the mean shape."""

    maps: Tensor

    def __init__(self, anchor: MeanShape, cells: tuple[int, ...]) -> None:
        super().__init__()
        self.anchor, self.cells = anchor, cells
        points = len(anchor.points)
        features = points * CELLS**2 * ORIENTATIONS + 1
        self.register_buffer("maps", torch.zeros(len(cells), features, 2 * points))

    def forward(self, images: Tensor, stages: int | None = None) -> Tensor:
        shape = self.anchor.points.expand(images.shape[0], -1, -1)
        for cell, descent in list(zip(self.cells, self.maps, strict=True))[:stages]:
            shape = shape + (describe(images, shape, cell) @ descent).unflatten(1, (-1, 2))
        return shape


class Ridge:
    """A ridge regression from features to each point's move, on the samples that label it.

    Points that the same samples lack share a Gram matrix: that of all samples, less theirs.
    """

    def __init__(self, maps: Tensor) -> None:
        """`maps` is (features, 2 * points), and gives the sizes and the device."""
        self.gram, self.moments = maps.new_zeros(len(maps), len(maps)), torch.zeros_like(maps)
        self.samples = 0
        self.partial_features: list[Tensor] = []
        self.partial_masks: list[Tensor] = []

    def add(self, features: Tensor, moves: Tensor, masks: Tensor) -> None:
        """(samples, features), (samples, points, 2), and (samples, points), true if labelled."""
        self.gram.addmm_(features.T, features)
        self.moments.addmm_(features.T, (moves * masks[..., None]).flatten(1))
        self.samples += len(features)
        partial = ~masks.all(1)
        self.partial_features.append(features[partial])
        self.partial_masks.append(masks[partial])

    def solve(self, penalty: float) -> Tensor:
        """(features, 2 * points). `penalty` is per sample."""
        alike: dict[bytes, list[int]] = defaultdict(list)
        for point, mask in enumerate(torch.cat(self.partial_masks).T.cpu().numpy()):
            alike[mask.tobytes()].append(point)
        maps = torch.zeros_like(self.moments)
        for points in alike.values():
            gram, labelled = self.gram.clone(), self.samples
            for features, masks in zip(self.partial_features, self.partial_masks, strict=True):
                lacking = features[~masks[:, points[0]]]
                gram.addmm_(lacking.T, lacking, alpha=-1)
                labelled -= len(lacking)
            gram.diagonal().add_(penalty * max(labelled, 1))
            columns = [2 * point + axis for point in points for axis in (0, 1)]
            solved = torch.linalg.solve(gram.double(), self.moments[:, columns].double())
            maps[:, columns] = solved.float()
        return maps


@defaults_from("sdm")
class SDM(TorchMethod):
    """SDM: a cascade of ridge regressions on orientation histograms.

    Each stage is fitted on `starts` fresh perturbations of every face. `cells` holds each stage's
    cell side in crop pixels, and `ridge` is the penalty per sample.
    """

    cells: tuple[int, ...]
    starts: int
    ridge: float
    augment: Augment = Augment()

    masks_unlabelled = True

    def build(self) -> nn.Module:
        require(self.crop.size % 2 == 0, "the crop size must be even")
        require(self.starts > 0 and self.ridge > 0, "starts and ridge must be positive")
        require(min(self.cells, default=0) > 1, "cells needs a side of 2 or more for each stage")
        self.descent = Descent(MeanShape(self.schemes[0]), self.cells)
        return self.descent

    def parameter_count(self) -> int:
        return self.descent.maps.numel()

    def train(self, trainer: Trainer) -> None:
        name = self.schemes[0].name
        count, maps = self.starts * len(trainer.faces), self.descent.maps
        for stage, cell in enumerate(self.cells):
            regression = Ridge(maps[stage])
            for batch in trainer.batches(count, self.augment):
                shape = self.descent(batch.images, stage)
                features = describe(batch.images, shape, cell)
                regression.add(features, batch.points[name] - shape, batch.masks[name])
            maps[stage] = regression.solve(self.ridge)
