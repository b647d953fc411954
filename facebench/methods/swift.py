"""swift: a small two-step network for one CPU core."""

import torch
from torch import Tensor, nn

from facebench.geometry import Crop
from facebench.methods.layers import Exact, OwnMove, Pyramid, Standardise, conv, read_at
from facebench.methods.network import Anchor, LoopMethod, mean_error
from facebench.pipeline.batches import Batch
from facebench.schemes import Scheme
from facebench.settings import require


class TwoStep(nn.Module):
    """Regresses a first shape from the coarsest map, then corrects it from the finest one."""

    def __init__(self, crop: Crop, scheme: Scheme, widths: list[int], hidden: int, read: int):
        super().__init__()
        self.size, self.unit = crop.size, crop.size / 32
        coarse_side = crop.size // 2 ** (len(widths) + 1)
        self.anchor = Anchor(scheme)
        self.stem = nn.Sequential(
            Standardise(), conv(crop.channels, widths[0], 4, kernel=6), conv(widths[0], widths[0])
        )
        self.pyramid = Pyramid(widths)
        self.summary = nn.Sequential(
            nn.Flatten(), nn.Linear(widths[-1] * coarse_side**2, hidden), nn.ReLU()
        )
        self.first = Exact(hidden, 2 * scheme.points)
        self.detail = conv(widths[0], read)
        self.mix = nn.Sequential(
            nn.Linear(scheme.points * read + hidden, hidden), nn.LayerNorm(hidden), nn.ReLU()
        )
        self.joint_move = Exact(hidden, 2 * scheme.points)
        self.own_move = OwnMove(scheme.points, read)

    def steps(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The shape after each step, as (batch, points, 2) in crop pixels."""
        fine, coarse = self.pyramid(self.stem(images))
        summary = self.summary(coarse)
        first = self.anchor.points + self.unit * self.first(summary).unflatten(1, (-1, 2))
        local = read_at(self.detail(fine), first, self.size)
        mixed = self.mix(torch.cat([local.flatten(1), summary.float()], 1))
        move = self.joint_move(mixed).unflatten(1, (-1, 2)) + self.own_move(local)
        return first, first.detach() + self.unit / 3 * move

    def forward(self, images: Tensor) -> Tensor:
        return self.steps(images)[1]


class Swift(LoopMethod):
    """A small two-step network that runs in a fraction of a millisecond on one core."""

    widths: tuple[int, ...] = (16, 32, 64)
    hidden: int = 128
    read: int = 32

    def build(self) -> nn.Module:
        stride = 2 ** (len(self.widths) + 1)
        require(self.crop.size % stride == 0, f"the crop size must be a multiple of {stride}")
        self.model = TwoStep(self.crop, self.schemes[0], list(self.widths), self.hidden, self.read)
        return self.model

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        scheme = self.schemes[0]
        shapes = torch.stack(self.model.steps(batch.images))
        first, second = mean_error(shapes, batch.points[scheme.name], scheme).mean(1)
        return 0.5 * first + second
