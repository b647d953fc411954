"""Two ways for an agent to observe a face at its current shape: o(I, p) in the paper."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facebench.geometry import Crop
from facebench.methods.layers import Pyramid, Standardise, conv, read_at


class Encoder(nn.Module):
    """`forward` prepares a view of the images once. `read` then serves every shape and move."""

    def __init__(self, crop: Crop, width: int) -> None:
        super().__init__()
        self.size, self.width = crop.size, width

    def read(self, view: Tensor, points: Tensor) -> Tensor:
        """(batch, points, 2) in crop pixels -> (batch, points, width)."""
        raise NotImplementedError


class PatchEncoder(Encoder):
    """MDM's encoder: a small CNN on a raw 30x30 patch around each point."""

    SIDE = 30
    offsets: Tensor

    def __init__(self, crop: Crop, width: int) -> None:
        super().__init__(crop, width)
        axis = torch.arange(self.SIDE) - (self.SIDE - 1) / 2
        offsets = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)
        self.register_buffer("offsets", offsets, persistent=False)
        self.standardise = Standardise()
        self.first, self.second = nn.Conv2d(crop.channels, 32, 3), nn.Conv2d(32, 32, 3)
        self.reduce = nn.Linear(2 * 32 * 6 * 6, width)

    def forward(self, images: Tensor) -> Tensor:
        return self.standardise(images)

    def read(self, view: Tensor, points: Tensor) -> Tensor:
        pixels = read_at(view, (points[:, :, None] + self.offsets).flatten(1, 2), self.size)
        patches = pixels.reshape(-1, self.SIDE, self.SIDE, view.shape[1]).permute(0, 3, 1, 2)
        maps = self.second(F.max_pool2d(self.first(patches), 2).relu()).relu()
        joined = torch.cat([F.max_pool2d(maps, 2), maps[..., 3:9, 3:9]], 1)
        return self.reduce(joined.flatten(1)).relu().unflatten(0, (-1, points.shape[1]))


class DenseEncoder(Encoder):
    """One CNN pass over the face. A shape's features are then a bilinear read of its map."""

    def __init__(self, crop: Crop, width: int) -> None:
        super().__init__(crop, width)
        self.stem = nn.Sequential(Standardise(), conv(crop.channels, 24, 4, kernel=6), conv(24, 24))
        self.pyramid = Pyramid((24, 48, 64))
        self.detail = conv(24, width)

    def forward(self, images: Tensor) -> Tensor:
        return self.detail(self.pyramid(self.stem(images))[0]).float()

    def read(self, view: Tensor, points: Tensor) -> Tensor:
        return read_at(view, points, self.size)


ENCODERS: dict[str, type[Encoder]] = {"patch": PatchEncoder, "dense": DenseEncoder}
