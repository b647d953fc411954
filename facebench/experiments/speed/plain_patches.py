"""The baseline for the patch encoder: the same function, in the order of its description."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from facebench.methods.layers import read_at
from facebench.methods.madcl.encoders import Observer, PatchEncoder


class PlainPatchEncoder(PatchEncoder):
    """Samples each pixel by itself, and encodes the whole batch at every call."""

    def forward(self, images: Tensor) -> Tensor:
        return self.standardise(images)

    def read(self, view: Tensor, points: Tensor) -> Tensor:
        axis = torch.arange(self.SIDE, device=view.device) - (self.SIDE - 1) / 2
        offsets = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)
        pixels = read_at(view, (points[:, :, None] + offsets).flatten(1, 2), self.size)
        patches = pixels.reshape(-1, self.SIDE, self.SIDE, view.shape[1]).permute(0, 3, 1, 2)
        maps = self.second(F.max_pool2d(self.first(patches), 2).relu()).relu()
        joined = torch.cat([F.max_pool2d(maps, 2), maps[..., 3:9, 3:9]], 1)
        return self.reduce(joined.flatten(1)).relu().unflatten(0, (-1, points.shape[1]))

    def observer(self, view: Tensor) -> Observer:
        return partial(self.read, view)
