"""Training faces on the device, and the batches that are drawn from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from facebench.datasets.faces import Faces, concatenate
from facebench.evaluation.metrics import labelled_mean
from facebench.geometry import Array, Crop, align, extent
from facebench.pipeline.augment import Augment
from facebench.pipeline.batch import Batch
from facebench.pipeline.cache import cached_crops
from facebench.schemes import Scheme

CONTEXT = 1.5
"""A canvas's side over a crop's side: room to turn and move the crop."""


@dataclass(frozen=True)
class Slot:
    """Fixed device memory for one batch's rows and canvases, as a CUDA graph needs it."""

    rows: Tensor
    canvases: Tensor


class FaceBank:
    """Each face as a canvas of bytes, filtered so that one bilinear sample is anti-aliased.

    The canvases live on the device if they fit in half of its free memory. Else they stay mapped
    from the cache, and only each batch's share travels.
    """

    def __init__(
        self,
        parts: Sequence[Faces],
        schemes: Sequence[Scheme],
        crop: Crop,
        device: torch.device,
        weights: Sequence[float] | None = None,
    ) -> None:
        """`parts` are the training sets, and `weights` how often each one's faces are drawn.

        A scheme that none of them has is the `join` of all their schemes.
        """
        self.crop, self.device, self.schemes = crop, device, schemes
        self.normalizer = parts[0].normalizer
        self.weights = np.repeat(weights or [1.0] * len(parts), [len(part) for part in parts])
        faces = parts[0] if len(parts) == 1 else concatenate(parts)
        labels = {scheme.name: _labels(faces, scheme) for scheme in schemes}
        tight = extent(labels[schemes[0].name])
        density = 1.5 if crop.size <= 100 else 1.25
        self.canvas = replace(
            crop,
            size=min(round(crop.size * density * CONTEXT), 1024),
            margin=crop.margin * CONTEXT,
            keep_aspect=True,
        )
        self.canvases = torch.from_numpy(cached_crops(faces, tight, self.canvas, draft=True))
        if device.type == "cuda" and self.canvases.nbytes < torch.cuda.mem_get_info(device)[0] / 2:
            self.canvases = self.canvases.to(device)

        on_canvas, in_crop = self.canvas.frame(tight), crop.frame(faces.boxes)
        self.points, self.masks, self.eye_vectors = {}, {}, {}
        self.mirrors, self.mean_shapes = {}, {}
        for scheme in schemes:
            name, points = scheme.name, labels[scheme.name]
            # From -1 to 1 across the canvas, as `grid_sample` counts. Its centre is the face's.
            unit = (on_canvas.to_crop(points) + 0.5) * (2 / self.canvas.size) - 1
            self.points[name] = self._tensor(np.nan_to_num(unit, copy=False))
            self.masks[name] = torch.tensor(~np.isnan(points[..., 0]), device=device)
            eyes = np.concatenate([_eye_vectors(part, scheme) for part in parts])
            self.eye_vectors[name] = self._tensor(eyes / on_canvas.step * (2 / self.canvas.size))
            self.mirrors[name] = torch.tensor(scheme.mirror, device=device)
            mean_shape = labelled_mean(in_crop.to_crop(points), axis=0)
            self.mean_shapes[name] = self._tensor(np.nan_to_num(mean_shape, nan=crop.size / 2))

        # Each box as its source drew it, relative to the points' extent.
        sides = tight[:, 2:] - tight[:, :2]
        off_centre = (faces.boxes - tight).reshape(-1, 2, 2).mean(1)
        self.box_offsets = self._tensor(off_centre / sides)
        self.box_sizes = self._tensor((faces.boxes[:, 2:] - faces.boxes[:, :2]) / sides)

        self.rarity = _rarity(on_canvas.to_crop(labels[schemes[0].name]))
        axis = torch.arange(crop.size, device=device, dtype=torch.float32)
        x, y = torch.meshgrid(axis, axis, indexing="xy")
        self.pixels = torch.stack([x, y, torch.ones_like(x)]).flatten(1)

    def __len__(self) -> int:
        return len(self.canvases)

    def _tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def order(self, batch_size: int, balance: float, seed: int) -> Iterator[Tensor]:
        """Yield the rows of batch after batch. An epoch holds each face as often as its weight."""
        random = np.random.default_rng(seed)
        weights = self.weights * np.minimum(self.rarity / np.median(self.rarity), 4) ** balance
        edges = np.cumsum(weights) * (len(self) / weights.sum())
        queue = np.empty(0, np.int64)
        while True:
            while len(queue) < batch_size:
                epoch = np.searchsorted(edges[:-1], np.arange(len(self)) + random.random())
                queue = np.concatenate([queue, random.permutation(epoch)])
            yield torch.from_numpy(queue[:batch_size])
            queue = queue[batch_size:]

    def slot(self, batch_size: int) -> Slot:
        shape = (batch_size, *self.canvases.shape[1:])
        return Slot(
            torch.zeros(batch_size, dtype=torch.long, device=self.device),
            torch.zeros(shape, dtype=torch.uint8, device=self.device),
        )

    def fill(self, slot: Slot, rows: Tensor) -> None:
        slot.rows.copy_(rows, non_blocking=True)
        if self.canvases.device == slot.canvases.device:
            torch.index_select(self.canvases, 0, slot.rows, out=slot.canvases)
        else:
            slot.canvases.copy_(self.canvases[rows], non_blocking=True)

    def draw(self, slot: Slot, augment: Augment) -> Batch:
        """Warp the slot's faces, take each box after the warp, and crop with one sample a pixel."""
        count, size = len(slot.rows), self.crop.size
        can_flip = augment.flip and all(scheme.mirror_pairs for scheme in self.schemes)
        flipped = torch.rand(count, device=self.device) < (0.5 if can_flip else 0)
        warp, unwarp = _random_warps(flipped, augment)
        points, masks = {}, {}
        for name, mirror in self.mirrors.items():
            warped, mask = self.points[name][slot.rows] @ warp.mT, self.masks[name][slot.rows]
            points[name] = torch.where(flipped[:, None, None], warped[:, mirror], warped)
            masks[name] = torch.where(flipped[:, None], mask[:, mirror], mask)

        frame = self.crop.frame(self._boxes(points[self.schemes[0].name], slot, flipped, augment))
        to_canvas = torch.cat([unwarp * frame.step[:, None], unwarp @ frame.origin[..., None]], 2)
        grid = (to_canvas @ self.pixels).mT.reshape(count, size, size, 2)
        images = resample(slot.canvases.float().permute(0, 3, 1, 2), grid, self.crop)

        in_crop, distances = {}, {}
        for name, warped in points.items():
            in_crop[name] = frame.to_crop(warped)
            eyes = (self.eye_vectors[name][slot.rows][:, None] @ warp.mT)[:, 0] / frame.step
            low, high = in_crop[name].aminmax(dim=1)
            by_eyes, by_box = eyes.norm(dim=-1), (high - low).prod(-1).sqrt().clamp_min(1)
            distances[name] = torch.where(by_eyes > 0, by_eyes, by_box)
        return augment.apply(Batch(images.div_(255), in_crop, masks, distances, self.normalizer))

    def _boxes(self, points: Tensor, slot: Slot, flipped: Tensor, augment: Augment) -> Tensor:
        """Boxes that sit on the warped points as the source's boxes sat on the labels, jittered."""
        low, high = points.aminmax(dim=1)
        offsets = self.box_offsets[slot.rows]
        offsets[:, 0] *= 1 - 2 * flipped.float()
        offsets += augment.shift * torch.randn_like(offsets)
        if augment.displace:
            angle, reach = torch.rand_like(offsets).unbind(1)
            direction = torch.stack([(math.tau * angle).cos(), (math.tau * angle).sin()], 1)
            offsets += direction * ((2 * reach - 1).clamp_min(0) * augment.displace)[:, None]
        centres = (low + high) / 2 + offsets * (high - low)
        jitter = (augment.scale * torch.randn_like(offsets[:, :1])).exp()
        halves = (high - low) * self.box_sizes[slot.rows] * jitter / 2
        return torch.cat([centres - halves, centres + halves], 1)


def resample(images: Tensor, grid: Tensor, crop: Crop) -> Tensor:
    """Read images bilinearly at a grid from -1 to 1, and beyond that as the crop pads."""
    mode = "border" if crop.padding == "edge" else "reflection"
    return F.grid_sample(images, grid, padding_mode=mode, align_corners=False)


def _labels(faces: Faces, scheme: Scheme) -> Array:
    if scheme.name in faces.points:
        return faces.points[scheme.name]
    return np.concatenate(list(faces.points.values()), axis=1)


def _eye_vectors(faces: Faces, scheme: Scheme) -> Array:
    """(faces, 2): what the normaliser measures, in image pixels. Zero where that is the box."""
    if faces.normalizer == "box":
        return np.zeros((len(faces), 2))
    own = faces.schemes.get(scheme.name) or next(iter(faces.schemes.values()))
    vectors: Array = own.eye_vector(faces.points[own.name], faces.normalizer == "inter_pupil")
    return vectors


def _rarity(shapes: Array) -> Array:
    """How far each of (faces, points, 2) shapes is from their mean, once it is aligned to it."""
    mean = labelled_mean(shapes, axis=0)
    known = ~np.isnan(mean[:, 0])
    shapes, mean = shapes[:, known], mean[known]
    filled = np.where(np.isnan(shapes), mean, shapes)
    rarity: Array = np.linalg.norm(align(filled, mean) - mean, axis=-1).mean(-1) + 1e-9
    return rarity


def _random_warps(flipped: Tensor, augment: Augment) -> tuple[Tensor, Tensor]:
    """(batch, 2, 2) maps that flip, stretch, shear and rotate, and their inverses."""
    angle, stretch, shear = torch.randn(3, len(flipped), device=flipped.device).clamp(-3, 3)
    angle, shear = angle * math.radians(augment.rotation), shear * augment.stretch
    tall = (stretch * augment.stretch / 2).exp()
    sign = 1 - 2 * flipped.float()
    cos, sin = angle.cos(), angle.sin()
    a, b = cos * sign / tall, cos * shear - sin * tall
    c, d = sin * sign / tall, sin * shear + cos * tall
    warp = torch.stack([a, b, c, d], 1).view(-1, 2, 2)
    return warp, torch.stack([d, -b, -c, a], 1).view(-1, 2, 2) * sign[:, None, None]
