"""hourglass: stacked encoder-decoders that draw a heat map for each landmark."""

import torch
from torch import Tensor, nn

from facebench.geometry import Crop
from facebench.methods.base import Output
from facebench.methods.layers import Pyramid, Residual, Standardise, conv
from facebench.methods.network import LoopMethod, mean_error
from facebench.pipeline.batches import Batch
from facebench.schemes import Scheme
from facebench.settings import require

STRIDE = 4


class Stacks(nn.Module):
    """Returns each stack's (batch, points, side, side) logits, at a quarter of the crop's side."""

    cells: Tensor
    mirror: Tensor

    def __init__(self, crop: Crop, scheme: Scheme, widths: tuple[int, ...], stacks: int) -> None:
        super().__init__()
        width = widths[0]
        self.stem = nn.Sequential(
            Standardise(), conv(crop.channels, width, STRIDE, kernel=6), Residual(width)
        )
        self.glasses = nn.ModuleList(Pyramid(widths, smooth=True) for _ in range(stacks))
        self.blends = nn.ModuleList(conv(width, width) for _ in range(stacks))
        self.heads = nn.ModuleList(nn.Conv2d(width, scheme.points, 1) for _ in range(stacks))
        centres = torch.arange(crop.size // STRIDE) * STRIDE + (STRIDE - 1) / 2
        self.register_buffer("cells", centres, persistent=False)
        self.register_buffer("mirror", torch.tensor(scheme.mirror), persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps, logits = self.stem(images), []
        for glass, blend, head in zip(self.glasses, self.blends, self.heads, strict=True):
            maps = blend(glass(maps)[0])
            logits.append(head(maps))
        return logits

    def marginals(self, logits: Tensor) -> Tensor:
        """The heat maps' sums along each axis: (batch, points, 2, side), x first."""
        side = logits.shape[-1]
        heat = (
            logits.permute(0, 2, 3, 1).flatten(1, 2).float().softmax(1).unflatten(1, (side, side))
        )
        return torch.stack([heat.sum(1), heat.sum(2)], 1).permute(0, 3, 1, 2)

    def locate(self, marginals: Tensor) -> Tensor:
        """Soft-argmax: the heat maps' means, as (batch, points, 2) in crop pixels."""
        return (marginals * self.cells).sum(-1)


class Hourglass(LoopMethod):
    """A heat-map network, for accuracy.

    The loss is the mean distance of the soft-argmax, plus `sharpness` times the cross-entropy of
    each heat map's two marginals against a Gaussian at the true point.
    """

    widths: tuple[int, ...] = (48, 64, 96, 128)
    stacks: int = 1
    sharpness: float = 2.0
    mirror_average: bool = True

    def build(self) -> nn.Module:
        stride = STRIDE * 2 ** (len(self.widths) - 1)
        require(self.crop.size % stride == 0, f"the crop size must be a multiple of {stride}")
        self.model = Stacks(self.crop, self.schemes[0], self.widths, self.stacks)
        return self.model

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        truth = batch.points[self.schemes[0].name]
        gaussian = (-0.5 * ((self.model.cells - truth[..., None]) / (0.75 * STRIDE)) ** 2).softmax(
            -1
        )
        losses = []
        for marginals in map(self.model.marginals, self.model(batch.images)):
            entropy = -(gaussian * (marginals + 1e-9).log()).sum(-1).mean()
            error = mean_error(self.model.locate(marginals), truth, self.schemes[0]).mean()
            losses.append(error + self.sharpness * entropy)
        return torch.stack(losses).mean()

    def _points(self, images: Tensor) -> Tensor:
        return self.model.locate(self.model.marginals(self.model(images)[-1]))

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        points = self._points(images)
        if self.mirror_average and self.schemes[0].mirror_pairs:
            x, y = self._points(images.flip(-1))[:, self.model.mirror].unbind(-1)
            points = (points + torch.stack([self.crop.size - 1 - x, y], -1)) / 2
        return {self.primary: points}
