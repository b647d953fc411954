"""dino: the hourglass, with the features of a pretrained DINOv2-small (Oquab et al., 2024).

The transformer is written out here, and filled from the published checkpoint when training starts.
So a run's weights never depend on another library's layout, and they predict with no download.
"""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from facebench.config.recipes import defaults_from
from facebench.errors import require
from facebench.geometry import Crop
from facebench.hub import download
from facebench.methods.heatmap import HeatmapMethod
from facebench.methods.hourglass import Stacks

CHECKPOINT = "facebook/dinov2-small"
WIDTH, HEADS, PATCH, DEPTH = 384, 6, 14, 12
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Block(nn.Module):
    """A transformer block on (batch, tokens, WIDTH)."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.reduce = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(WIDTH)), nn.Parameter(torch.ones(WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.qkv(self.norm1(tokens)).unflatten(-1, (3, HEADS, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).contiguous()
        if tokens.is_cuda:
            attended = F.scaled_dot_product_attention(query, key, value)
        else:  # On a CPU, plain products are much faster in bfloat16.
            attended = (query * (WIDTH // HEADS) ** -0.5 @ key.mT).softmax(-1) @ value
        tokens = tokens + self.scale1 * self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.scale2 * self.reduce(F.gelu(self.expand(self.norm2(tokens))))

    def load_published(self, published: dict[str, Tensor], prefix: str) -> None:
        layers = {
            "norm1": ["norm1"],
            "norm2": ["norm2"],
            "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
            "mix": ["attention.output.dense"],
            "expand": ["mlp.fc1"],
            "reduce": ["mlp.fc2"],
        }
        state = {f"scale{n}": published[f"{prefix}.layer_scale{n}.lambda1"] for n in (1, 2)}
        for layer, sources in layers.items():
            for kind in ("weight", "bias"):
                parts = [published[f"{prefix}.{source}.{kind}"] for source in sources]
                state[f"{layer}.{kind}"] = torch.cat(parts)
        self.load_state_dict(state)


class Backbone(nn.Module):
    """DINOv2's first blocks. Images from 0 to 1 -> (batch, 2 * WIDTH, tokens, tokens) features."""

    start: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, tokens: int, blocks: int, frozen: int) -> None:
        super().__init__()
        self.tokens = tokens
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH).requires_grad_(False)
        self.blocks = nn.ModuleList(Block().requires_grad_(n >= frozen) for n in range(blocks))
        # The class token and the position embeddings, which are added to the patches.
        self.register_buffer("start", torch.zeros(1 + tokens**2, WIDTH))
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer(
            "spread", torch.tensor(IMAGENET_SPREAD).view(3, 1, 1), persistent=False
        )

    def forward(self, images: Tensor) -> Tensor:
        resized = F.interpolate(images, PATCH * self.tokens, mode="bilinear")
        patches = self.patches((resized - self.mean) / self.spread).flatten(2).mT
        tokens = F.pad(patches, (0, 0, 1, 0)) + self.start
        read = []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in (len(self.blocks) // 2, len(self.blocks)):
                read.append(F.layer_norm(tokens[:, 1:], (WIDTH,)))
        return torch.cat(read, -1).unflatten(1, (self.tokens, self.tokens)).permute(0, 3, 1, 2)

    def load_published(self, published: dict[str, Tensor]) -> None:
        prefix = "embeddings.patch_embeddings.projection"
        self.patches.load_state_dict({k: published[f"{prefix}.{k}"] for k in ("weight", "bias")})
        positions = published["embeddings.position_embeddings"][0]
        side = round((len(positions) - 1) ** 0.5)
        grid = positions[1:].T.unflatten(1, (side, side))
        grid = F.interpolate(grid[None], self.tokens, mode="bicubic")[0]
        class_token = published["embeddings.cls_token"][0] + positions[:1]
        self.start.copy_(torch.cat([class_token, grid.flatten(1).T]))
        for index, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            block.load_published(published, f"encoder.layer.{index}")


class Joined(nn.Module):
    """Adds the backbone's features to the hourglass's level at an eighth of the crop's side."""

    def __init__(self, crop: Crop, points: int, widths: tuple[int, ...], backbone: Backbone):
        super().__init__()
        self.hourglass, self.backbone = Stacks(crop, points, widths, stacks=1), backbone
        self.bridge = nn.Sequential(
            nn.Conv2d(2 * WIDTH, 4 * widths[1], 1, bias=False),
            nn.PixelShuffle(2),
            nn.BatchNorm2d(widths[1]),
            nn.Upsample(crop.size // 8, mode="bilinear"),
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        heatmaps: list[Tensor] = self.hourglass(images, self.bridge(self.backbone(images)))
        return heatmaps


@defaults_from("dino")
class Dino(HeatmapMethod):
    """The hourglass joined to DINOv2-small.

    The backbone sees `tokens` patches along each side. It has `blocks` blocks, of which the first
    `frozen` are not trained.
    """

    widths: tuple[int, ...]
    tokens: int
    blocks: int
    frozen: int

    outside_data = "backbone pre-trained on LVD-142M (DINOv2-small)"

    def network(self, points: int) -> nn.Module:
        require(2 <= self.blocks <= DEPTH, f"blocks must be from 2 to {DEPTH}")
        require(self.tokens > 0 and not self.crop.grey, "dino needs tokens > 0 and a colour crop")
        self.backbone = Backbone(self.tokens, self.blocks, self.frozen)
        return Joined(self.crop, points, self.widths, self.backbone)

    def load_pretrained(self) -> None:
        self.backbone.load_published(load_file(download(CHECKPOINT, "model.safetensors")))
