"""swift: a small two-step network for one CPU core."""

import torch
from torch import Tensor, nn

from facebench.config.recipes import defaults_from
from facebench.errors import require
from facebench.geometry import Crop
from facebench.methods.layers import (
    CoordinateHead,
    MeanShape,
    PerPointHead,
    Pyramid,
    Standardise,
    conv,
    read_at,
)
from facebench.methods.network import LoopMethod
from facebench.pipeline.batch import Batch
from facebench.schemes import Scheme

STRIDE = 3


class TwoStep(nn.Module):
    """Regresses a first shape from the coarsest map, then corrects it from the finest one.

    The correction ends in a linear polish, which reads the same map again at the corrected points.
    """

    def __init__(self, crop: Crop, scheme: Scheme, widths: tuple[int, ...], hidden: int, read: int):
        super().__init__()
        self.size, self.unit, points = crop.size, crop.size / 32, scheme.points
        coarse_side = crop.size // STRIDE // 2 ** (len(widths) - 1)
        self.anchor = MeanShape(scheme)
        self.stem = nn.Sequential(
            Standardise(), conv(crop.channels, widths[0], STRIDE, 5), conv(widths[0], widths[0])
        )
        self.pyramid = Pyramid(widths)
        self.summary = nn.Sequential(
            nn.Flatten(), nn.Linear(widths[-1] * coarse_side**2, hidden), nn.ReLU()
        )
        self.first = CoordinateHead(hidden, 2 * points)
        self.detail = conv(widths[0], read)
        self.mix = nn.Sequential(
            nn.Linear(points * read + hidden, hidden), nn.LayerNorm(hidden), nn.ReLU()
        )
        self.joint_move, self.own_move = (
            CoordinateHead(hidden, 2 * points),
            PerPointHead(points, read),
        )
        self.polish, self.spread = (
            PerPointHead(points, read),
            CoordinateHead(2 * points, 2 * points),
        )

    def shapes(self, images: Tensor) -> list[Tensor]:
        """The first, corrected and polished shapes, as (batch, points, 2) in crop pixels."""
        fine, coarse = self.pyramid(self.stem(images))
        summary, detail = self.summary(coarse), self.detail(fine).float()
        first = self.anchor.points + self.unit * self.first(summary).unflatten(1, (-1, 2))

        local = read_at(detail, first, self.size)
        mixed = self.mix(torch.cat([local.flatten(1), summary.float()], 1))
        move = self.joint_move(mixed).unflatten(1, (-1, 2)) + self.own_move(local)
        corrected = first.detach() + self.unit / 3 * move

        move = self.polish(read_at(detail, corrected, self.size))
        move = move + self.spread(move.flatten(1)).unflatten(1, (-1, 2))
        return [first, corrected, corrected + self.unit / 6 * move]

    def forward(self, images: Tensor) -> Tensor:
        return self.shapes(images)[-1]


@defaults_from("swift")
class Swift(LoopMethod):
    """A small two-step network that runs in a fraction of a millisecond on one core.

    `read` is the number of features that are read at each point.
    """

    widths: tuple[int, ...]
    hidden: int
    read: int

    masks_unlabelled = True

    def build(self) -> nn.Module:
        require(len(self.widths) > 1, "widths needs two numbers or more")
        require(min(*self.widths, self.hidden, self.read) > 0, "a layer's width must be positive")
        whole = STRIDE * 2 ** (len(self.widths) - 1)
        require(self.crop.size % whole == 0, f"the crop size must be a multiple of {whole}")
        self.model = TwoStep(self.crop, self.schemes[0], self.widths, self.hidden, self.read)
        return self.model

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        scheme = self.schemes[0]
        shapes = torch.stack(self.model.shapes(batch.images))
        errors = batch.errors(shapes, scheme).mean(1)
        return 0.5 * errors[:-1].mean() + errors[-1]
