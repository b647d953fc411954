"""Two ways for an agent to observe a face at its current shape: o(I, p) in the paper."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from facebench.geometry import Crop
from facebench.methods.layers import Pyramid, Standardise, conv, read_at

Observer = Callable[[Tensor], Tensor]
"""`Encoder.read` on one view, for shape after shape."""


class Encoder(nn.Module):
    """`forward` prepares a view of the images once. `read` then serves every shape and move."""

    def __init__(self, crop: Crop, width: int) -> None:
        super().__init__()
        self.size, self.width = crop.size, width

    def read(self, view: Tensor, points: Tensor) -> Tensor:
        """(batch, points, 2) in crop pixels -> (batch, points, width)."""
        raise NotImplementedError

    def observer(self, view: Tensor) -> Observer:
        return partial(self.read, view)


class PatchEncoder(Encoder):
    """MDM's encoder: a small CNN on a raw 30x30 patch around each point."""

    SIDE = 30
    WINDOW = SIDE + 1
    """The side of the whole pixels that a patch is interpolated from."""
    window: Tensor

    def __init__(self, crop: Crop, width: int) -> None:
        super().__init__(crop, width)
        self.channels, self.padded = crop.channels, crop.size + 2 * self.WINDOW
        rows = torch.arange(self.WINDOW)[:, None] * self.padded * crop.channels
        window = rows + torch.arange(self.WINDOW * crop.channels)
        self.register_buffer("window", window.flatten(), persistent=False)
        self.standardise = Standardise()
        self.first, self.second = nn.Conv2d(crop.channels, 32, 3), nn.Conv2d(32, 32, 3)
        self.reduce = nn.Linear(2 * 32 * 6 * 6, width)

    def forward(self, images: Tensor) -> Tensor:
        """(batch, values): the pixels row by row, with a window's side of zeros around them."""
        padded = F.pad(self.standardise(images), (self.WINDOW,) * 4)
        return padded.permute(0, 2, 3, 1).flatten(1)

    def patches(self, view: Tensor, points: Tensor) -> Tensor:
        """(batch * points, channels, SIDE, SIDE). A patch's pixels share their bilinear weights."""
        corners = points.detach() + (self.WINDOW - (self.SIDE - 1) / 2)
        x, y = corners.floor().long().clamp(0, self.padded - self.WINDOW).unbind(-1)
        starts = (y * self.padded + x) * self.channels
        windows = view.gather(1, (starts[..., None] + self.window).flatten(1))
        rows = windows.view(-1, self.WINDOW, self.WINDOW * self.channels)
        across, down = (corners - corners.floor()).view(-1, 1, 1, 2).unbind(-1)
        rows = rows[..., : -self.channels].lerp(rows[..., self.channels :], across)
        rows = rows[:, :-1].lerp(rows[:, 1:], down)
        return rows.unflatten(2, (self.SIDE, self.channels)).permute(0, 3, 1, 2)

    def read(self, view: Tensor, points: Tensor) -> Tensor:
        # A bias and a ReLU commute with the pool, so they follow it, on a quarter of the values.
        first_bias, second_bias = map(self.get_parameter, ("first.bias", "second.bias"))
        maps = F.max_pool2d(F.conv2d(self.patches(view, points), self.first.weight), 2)
        maps = F.conv2d(maps.add_(first_bias[:, None, None]).relu_(), self.second.weight)
        # Channels stay last up to the linear layer, whose columns are put in that order instead.
        pooled, central = F.max_pool2d(maps, 2), maps.permute(0, 2, 3, 1)[:, 3:9, 3:9]
        joined = torch.stack([pooled.permute(0, 2, 3, 1), central], 3)
        joined = joined.add_(second_bias).relu_().flatten(1)
        columns = self.reduce.weight.unflatten(1, (64, 36)).mT.flatten(1)
        features = F.linear(joined, columns, self.reduce.bias).relu()
        return features.unflatten(0, (-1, points.shape[1]))

    def observer(self, view: Tensor) -> Observer:
        # A GPU wants whole batches. An export or a graph needs the same operators at every call.
        if view.device.type != "cpu" or is_in_torch_dispatch_mode():
            return super().observer(view)
        return _NewShapesOnly(self, view)


class _NewShapesOnly:
    """Encodes each shape of a face only once, in groups of faces that keep the memory small."""

    AT_ONCE = 4

    def __init__(self, encoder: Encoder, view: Tensor) -> None:
        self.encoder, self.view = encoder, view
        self.encoded: dict[tuple[int, bytes], Tensor] = {}

    def __call__(self, points: Tensor) -> Tensor:
        keys = [(face, shape.tobytes()) for face, shape in enumerate(points.detach().numpy())]
        new = [face for face, key in enumerate(keys) if key not in self.encoded]
        for start in range(0, len(new), self.AT_ONCE):
            faces = new[start : start + self.AT_ONCE]
            features = self.encoder.read(self.view[faces], points[faces])
            for face, own in zip(faces, features, strict=True):
                self.encoded[keys[face]] = own
        return torch.stack([self.encoded[key] for key in keys])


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
