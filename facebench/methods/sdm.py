"""SDM: the supervised descent method (Xiong and De la Torre, CVPR 2013). No gradients."""

import math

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
            gram, moments = maps.new_zeros(maps.shape[1], maps.shape[1]), torch.zeros_like(maps[0])
            for batch in trainer.batches(count, self.augment):
                shape = self.descent(batch.images, stage)
                features = describe(batch.images, shape, cell)
                gram.addmm_(features.T, features)
                # All points share one Gram matrix, so an unlabelled one asks for no move.
                moves = (batch.points[name] - shape) * batch.masks[name][..., None]
                moments.addmm_(features.T, moves.flatten(1))
            gram.diagonal().add_(self.ridge * count)
            maps[stage] = torch.linalg.solve(gram.double(), moments.double())
