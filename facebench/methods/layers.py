"""Layers that several networks share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facebench.schemes import Scheme


class MeanShape(nn.Module):
    """Holds a scheme's mean training shape, as (points, 2) in crop pixels."""

    points: Tensor

    def __init__(self, scheme: Scheme) -> None:
        super().__init__()
        self.scheme = scheme.name
        self.register_buffer("points", torch.zeros(scheme.points, 2))


class Standardise(nn.Module):
    """Gives each image zero mean and about unit spread."""

    def forward(self, images: Tensor) -> Tensor:
        centred = images - images.mean((1, 2, 3), keepdim=True)
        spread = (centred * centred).mean((1, 2, 3), keepdim=True).sqrt()
        # `to` rather than `contiguous`, which leaves one-channel images in the slower layout.
        return (centred / (spread + 0.02)).to(memory_format=torch.channels_last)


class CoordinateHead(nn.Linear):
    """A layer that outputs coordinates: zero at first, and float32 under autocast."""

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class PerPointHead(nn.Module):
    """(batch, points, width) -> (batch, points, 2): each point's move from its own features."""

    def __init__(self, points: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(points, 2, width))

    def forward(self, features: Tensor) -> Tensor:
        return (features.float()[:, :, None] * self.weight).sum(-1)


def conv(
    inputs: int, outputs: int, stride: int = 1, kernel: int = 3, relu: bool = True
) -> nn.Module:
    """Convolution, batch norm and ReLU. The side shrinks by exactly `stride`."""
    padding = (kernel - stride + 1) // 2
    layers = [
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    if relu:
        layers.append(nn.ReLU(inplace=True))
    return nn.Sequential(*layers)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(conv(width, width), conv(width, width, relu=False))

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(maps + self.branch(maps))


class Pyramid(nn.Module):
    """Halves its input once for each further width, then adds each level to the finer one.

    Returns the finest map, which then knows the whole face, and the coarsest.
    """

    def __init__(self, widths: Sequence[int], smooth: bool = False) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Sequential(conv(a, b, 2), Residual(b)) for a, b in steps)
        self.up = nn.ModuleList(conv(b, a, kernel=3 if smooth else 1) for a, b in steps)

    def forward(self, maps: Tensor, side_input: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`side_input` is added to the second level."""
        levels = [maps]
        for down in self.down:
            levels.append(down(levels[-1]))
            if side_input is not None and len(levels) == 2:
                levels[1] = levels[1] + side_input
        merged = coarsest = levels.pop()
        for up in reversed(self.up):
            merged = levels.pop() + F.interpolate(up(merged), scale_factor=2.0)
        return merged, coarsest


def read_at(maps: Tensor, points: Tensor, size: int) -> Tensor:
    """Read maps that cover a crop of `size` pixels bilinearly, as zero outside it.

    (batch, channels, height, width) and (batch, points, 2) -> (batch, points, channels). No
    gradient flows to the points.
    """
    grid = (points.detach()[:, None] + 0.5) * (2 / size) - 1
    return F.grid_sample(maps.float(), grid, align_corners=False)[:, :, 0].mT
