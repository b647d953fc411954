"""Augmentation settings, and the changes to a batch's pixels.

Images are (batch, channels, size, size) floats from 0 to 1. Nothing here reads a value back from
the device or branches on one, so a CUDA graph can replay it.
"""

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from facebench.config.settings import STRICT
from facebench.pipeline.batch import Batch


@dataclass(frozen=True)
class Augment:
    """How training faces vary. Zero turns a step off; sd is a standard deviation.

    Subclass it and override `apply` to add your own changes, or to replace those to the pixels.
    """

    __pydantic_config__ = STRICT

    rotation: float = 14.0
    """sd, in degrees."""
    flip: bool = True
    stretch: float = 0.06
    """sd of the aspect ratio's logarithm, and of the shear."""
    shift: float = 0.03
    """sd of the box's position, as a share of its side."""
    scale: float = 0.04
    """sd of the logarithm of the box's size."""
    displace: float = 0.0
    """Half of the boxes move by up to this share of their side."""
    light: float = 1.0
    """Strength of the changes in tone, colour, sharpness and noise."""
    occlude: float = 0.5
    """Share of faces that get a patch of another image pasted on."""
    jpeg: float = 0.0
    """Share of faces that are compressed."""
    balance: float = 1.0
    """A face is drawn in proportion to its distance from the mean shape, to this power."""

    def apply(self, batch: Batch) -> Batch:
        """Change a batch that has been warped and cropped."""
        images = batch.images
        if self.occlude:
            images = occlude(images, self.occlude)
        if self.light:
            images = relight(images, self.light)
        if self.jpeg:
            images = compress(images, self.jpeg)
        return replace(batch, images=images)


NO_AUGMENT = Augment(
    rotation=0, flip=False, stretch=0, shift=0, scale=0, light=0, occlude=0, balance=0
)


def _uniform(images: Tensor, low: float = 0.0, high: float = 1.0, channels: int = 1) -> Tensor:
    return images.new_empty(len(images), channels, 1, 1).uniform_(low, high)


def occlude(images: Tensor, share: float) -> Tensor:
    """Paste a rectangle of the next image, turned on its side, on `share` of the images."""
    axis = torch.linspace(0, 1, images.shape[-1], device=images.device)
    rows, columns = (
        (line - _uniform(images, 0.2, 0.8)).abs() < _uniform(images, 0.05, 0.2)
        for line in (axis[:, None], axis)
    )
    rows = rows & (_uniform(images) < share)
    return torch.where(rows & columns, images.roll(1, 0).mT, images)


def relight(images: Tensor, strength: float) -> Tensor:
    """Blur, bend the tone curve, change colour and contrast, and add noise."""
    padded = F.pad(images, (1, 1, 1, 1), mode="replicate")
    around = padded[..., 1:-1, 2:] + padded[..., 1:-1, :-2]
    around.add_(padded[..., 2:, 1:-1]).add_(padded[..., :-2, 1:-1])
    blur = (_uniform(images, -1.2, 0.8) * min(strength, 1)).clamp_min(-0.15)  # Below 0: sharpen.
    images = (images * (1 - blur)).addcmul_(around, blur / 4)
    bend = _uniform(images, -0.7, 0.7) * strength
    images.mul_((images * -bend).add_(1 + bend))
    gain = 1 + _uniform(images, -0.4, 0.25) * strength
    if images.shape[1] == 3:
        images.lerp_(
            images.mean(1, keepdim=True), (_uniform(images, -0.3, 1.2) * strength).clamp_max(1)
        )
        gain = gain * (1 + _uniform(images, -0.12, 0.12, channels=3) * strength)
    images.mul_(gain).add_(_uniform(images, -0.08, 0.08) * strength)
    noise = torch.randn_like(images[:1])  # One field serves the batch; drawing it is the cost.
    return images.addcmul_(noise, _uniform(images) ** 3 * (0.04 * strength)).clamp_(0, 1)


def compress(images: Tensor, share: float) -> Tensor:
    """JPEG's lossy step on `share` of the images: round the cosine terms of 8x8 blocks.

    The quantiser grows with frequency, as JPEG's tables do, and spans qualities of about 30 to 95.
    """
    size = images.shape[-1]
    blocks = -(-size // 8)
    k = torch.arange(8, device=images.device, dtype=images.dtype)
    cosines = torch.cos(math.pi / 8 * k[:, None] * (k + 0.5))
    cosines = cosines / cosines.norm(dim=1, keepdim=True)
    basis = torch.kron(torch.eye(blocks, device=images.device), cosines)
    table = (10 + 7 * (k[:, None] + k)).repeat(blocks, blocks) / 255
    quantum = table * _uniform(images, 0.1, 1.6)
    padded = F.pad(images, (0, 8 * blocks - size) * 2, mode="replicate") - 0.5
    terms = (basis @ padded @ basis.T / quantum).round_() * quantum
    lossy = (basis.T @ terms @ basis)[..., :size, :size].add(0.5).clamp_(0, 1)
    return torch.where(_uniform(images) < share, lossy, images)
