"""hourglass: stacked encoder-decoders that draw a heat map for each landmark."""

from torch import Tensor, nn

from facebench.config.recipes import defaults_from
from facebench.errors import require
from facebench.geometry import Crop
from facebench.methods.heatmap import HeatmapMethod
from facebench.methods.layers import Pyramid, Residual, Standardise, conv

STRIDE = 4


class Stacks(nn.Module):
    """Returns each stack's (batch, points, side, side) logits, at a quarter of the crop's side."""

    def __init__(self, crop: Crop, points: int, widths: tuple[int, ...], stacks: int) -> None:
        super().__init__()
        require(len(widths) > 1 and min(widths) > 0, "widths needs two positive numbers or more")
        require(stacks > 0, "stacks must be positive")
        coarsest = STRIDE * 2 ** (len(widths) - 1)
        require(crop.size % coarsest == 0, f"the crop size must be a multiple of {coarsest}")
        width = widths[0]
        self.stem = nn.Sequential(
            Standardise(), conv(crop.channels, width, STRIDE, kernel=6), Residual(width)
        )
        self.glasses = nn.ModuleList(Pyramid(widths, smooth=True) for _ in range(stacks))
        self.blends = nn.ModuleList(conv(width, width) for _ in range(stacks))
        self.heads = nn.ModuleList(nn.Conv2d(width, points, 1) for _ in range(stacks))

    def forward(self, images: Tensor, side_input: Tensor | None = None) -> list[Tensor]:
        """`side_input` is added to each stack's second level, at an eighth of the crop's side."""
        maps, logits = self.stem(images), []
        for glass, blend, head in zip(self.glasses, self.blends, self.heads, strict=True):
            maps = blend(glass(maps, side_input)[0])
            logits.append(head(maps))
        return logits


@defaults_from("hourglass")
class Hourglass(HeatmapMethod):
    """A heat-map network, for accuracy. `widths` holds the channels of each level."""

    widths: tuple[int, ...]
    stacks: int

    def network(self, points: int) -> nn.Module:
        return Stacks(self.crop, points, self.widths, self.stacks)
