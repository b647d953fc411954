"""CFT: coarse-to-fine training (Shao et al., ICME 2016), the parent of MCNet."""

import torch
from torch import Tensor, nn

from facebench.config.recipes import defaults_from
from facebench.geometry import Crop
from facebench.methods.layers import CoordinateHead, MeanShape, Standardise
from facebench.methods.mcnet import landmark_losses, vgg_block
from facebench.methods.network import LoopMethod
from facebench.pipeline.batch import Batch
from facebench.schemes import Scheme

WIDTHS = (64, 128, 192, 256)
FEATURES = 256
PRINCIPAL = {
    "68": (17, 21, 22, 26, 36, 39, 42, 45, 30, 48, 54, 8),
    "29": (0, 1, 2, 3, 8, 9, 10, 11, 20, 22, 23, 28),
}
"""The corners of the brows, eyes and mouth, the nose tip and the chin."""
STAGES = 3


class DeeplySupervised(nn.Module):
    """Four blocks, each with a prediction head. The last head's is the network's."""

    principal: Tensor

    def __init__(self, crop: Crop, scheme: Scheme) -> None:
        super().__init__()
        self.anchor, self.standardise = MeanShape(scheme), Standardise()
        self.blocks = nn.ModuleList(map(vgg_block, (crop.channels, *WIDTHS), WIDTHS))
        side = -(-crop.size // 2 ** len(WIDTHS))
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.MaxPool2d(2 ** (len(WIDTHS) - depth), ceil_mode=True),
                nn.Flatten(),
                nn.Linear(width * side**2, FEATURES),
                CoordinateHead(FEATURES, 2 * scheme.points),
            )
            for depth, width in enumerate(WIDTHS, 1)
        )
        principal = torch.zeros(scheme.points)
        principal[list(PRINCIPAL[scheme.name])] = 1
        self.register_buffer("principal", principal, persistent=False)

    def shapes(self, images: Tensor) -> Tensor:
        """(heads, batch, points, 2) in crop pixels."""
        maps, offsets = self.standardise(images), []
        for block, head in zip(self.blocks, self.heads, strict=True):
            maps = block(maps)
            offsets.append(head(maps).unflatten(1, (-1, 2)))
        return self.anchor.points + torch.stack(offsets)

    def forward(self, images: Tensor) -> Tensor:
        return self.shapes(images)[-1]


@defaults_from("cft")
class CFT(LoopMethod):
    """CFT: a CNN that learns 12 principal landmarks first and the others gradually.

    The principal points' weight falls from `first_weight` to the others' in three equal stages.
    """

    supports = tuple(PRINCIPAL)
    masks_unlabelled = True

    first_weight: float
    side_heads: float

    def build(self) -> nn.Module:
        self.model = DeeplySupervised(self.crop, self.schemes[0])
        return self.model

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        scheme, principal = self.schemes[0], self.model.principal
        stage = (done * STAGES).floor() / (STAGES - 1)
        weight = self.first_weight + (0.5 - self.first_weight) * stage
        weights = principal * weight + (1 - principal) * (1 - weight)
        shapes = self.model.shapes(batch.images)
        losses = landmark_losses(shapes, batch, scheme, squared=False)
        by_head = (losses * weights).sum(-1).mean(1)
        return by_head[-1] + self.side_heads * by_head[:-1].sum()
