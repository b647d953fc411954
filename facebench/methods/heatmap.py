"""The base of networks that draw a heat map for each landmark."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from facebench.errors import FacebenchError
from facebench.methods.network import LoopMethod
from facebench.methods.output import Output
from facebench.pipeline.bank import resample
from facebench.pipeline.batch import Batch
from facebench.training.trainer import Trainer

TARGET_SPREAD = 0.75
"""The standard deviation of the default loss's Gaussian, in cells."""


class HeatmapMethod(LoopMethod):
    """Supply `network`, and `loss` and `decode` if the defaults do not suit.

    Heat maps are (batch, points, side, side) and cover the crop. With `mirror_average`, a
    prediction is averaged with that for the mirror image. With `turn_average`, it is also averaged
    over the crop turned by so many degrees each way, and the variant `upright` is without those.
    """

    sharpness: float = 2.0
    mirror_average: bool = True
    turn_average: float | None = None

    masks_unlabelled = True
    _training = False

    def network(self, points: int) -> nn.Module:
        """A module from images, valued 0 to 1, to heat maps.

        It may return a list of them. Then each gets the loss, and the last is decoded.
        """
        raise NotImplementedError

    def loss(self, heatmaps: Tensor, truth: Tensor) -> Tensor | Mapping[str, Tensor]:
        """Each point's loss as (batch, points), or named terms of that shape.

        `truth` is (batch, points, 2) in crop pixels, and `self.batch` is its batch. The default is
        the soft-argmax's error, plus `sharpness` times the cross-entropy of each heat map's two
        marginals against a Gaussian at the true point.
        """
        cells, marginals = self.cells(heatmaps), _marginals(heatmaps)
        spread = TARGET_SPREAD * self.crop.size / len(cells)
        gaussian = (-0.5 * ((cells - truth[..., None]) / spread) ** 2).softmax(-1)
        entropy = -(gaussian * (marginals + 1e-9).log()).sum(-1).mean(-1)
        error = self.batch.point_errors((marginals * cells).sum(-1), self.schemes[0])
        return {"error": error, "cross_entropy": self.sharpness * entropy}

    def decode(self, heatmaps: Tensor) -> Tensor:
        """Heat maps -> (batch, points, 2) in crop pixels. The default is the soft-argmax."""
        return (_marginals(heatmaps) * self.cells(heatmaps)).sum(-1)

    def cells(self, heatmaps: Tensor) -> Tensor:
        """(side,): the centres of a heat map's columns, or rows, in crop pixels."""
        side = heatmaps.shape[-1]
        return (torch.arange(side, device=heatmaps.device) + 0.5) * (self.crop.size / side) - 0.5

    def build(self) -> nn.Module:
        return self.network(self.schemes[0].points)

    def _heatmaps(self, images: Tensor) -> list[Tensor]:
        heatmaps = self.net(images)
        return [heatmaps] if isinstance(heatmaps, Tensor) else list(heatmaps)

    def objective(self, batch: Batch, done: Tensor) -> dict[str, Tensor]:
        self.batch, scheme = batch, self.schemes[0]
        truth = batch.points[scheme.name]
        by_name: dict[str, list[Tensor]] = {}
        for heatmaps in self._heatmaps(batch.images):
            losses = self.loss(heatmaps, truth)
            terms = losses if isinstance(losses, Mapping) else {"heatmaps": losses}
            for name, term in terms.items():
                if term.shape != truth.shape[:2]:
                    raise FacebenchError(
                        f"{type(self).__name__}.loss gave the shape {tuple(term.shape)}; return "
                        "(batch, points), so that unlabelled points can be left out"
                    )
                by_name.setdefault(name, []).append(batch.labelled_mean(term, scheme).mean())
        return {name: torch.stack(terms).mean() for name, terms in by_name.items()}

    def fit(self, trainer: Trainer) -> None:
        self._training = True  # The training curve does without the turned views' cost.
        super().fit(trainer)
        self._training = False

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        upright = self._points(images)
        if not self.turn_average or self._training:
            return {self.primary: upright}
        turned = [self._turned_points(images, sign * self.turn_average) for sign in (1, -1)]
        mean = torch.stack([upright, *turned]).mean(0)
        return {self.primary: mean, Output("upright", self.primary.scheme): upright}

    def _points(self, images: Tensor) -> Tensor:
        scheme = self.schemes[0]
        points = self.decode(self._heatmaps(images)[-1])
        if self.mirror_average and scheme.mirror_pairs:
            x, y = self.decode(self._heatmaps(images.flip(-1))[-1])[:, scheme.mirror].unbind(-1)
            points = (points + torch.stack([self.crop.size - 1 - x, y], -1)) / 2
        return points

    def _turned_points(self, images: Tensor, degrees: float) -> Tensor:
        """The points found in the crops turned about their centres, turned back."""
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        turn, size = images.new_tensor([[cos, sin], [-sin, cos]]), self.crop.size
        axis = (torch.arange(size, device=images.device) + 0.5) * (2 / size) - 1
        grid = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1) @ turn
        grids = grid.expand(images.shape[0], -1, -1, -1)
        turned = resample(images, grids, self.crop)
        centre = (size - 1) / 2
        return (self._points(turned) - centre) @ turn + centre


def _marginals(logits: Tensor) -> Tensor:
    """The softmax of each heat map, summed along each axis: (batch, points, 2, side), x first."""
    side = logits.shape[-1]
    heat = logits.permute(0, 2, 3, 1).flatten(1, 2).float().softmax(1).unflatten(1, (side, side))
    return torch.stack([heat.sum(1), heat.sum(2)], 1).permute(0, 3, 1, 2)
