"""The built-in dataset."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import FULL, Face, Faces
from facebench.datasets.synthetic.head import Head, random_head
from facebench.formats.images import ImageSource
from facebench.geometry import Array, box_side, extent
from facebench.notes import Note

VERSION = 1
"""Rises when the same seed gives another picture."""
SIZE = 128
MAX_YAW = {FULL: 50, "common": 25, "challenging": 55}


@lru_cache(maxsize=2048)
def _head(seed: int, max_yaw: int) -> Head:
    return random_head(np.random.default_rng([seed, 0]), SIZE, max_yaw)


@dataclass(frozen=True)
class Rendering(ImageSource):
    seed: int
    max_yaw: int

    def decode(self, shrink: int = 1) -> tuple[Array, int]:
        from facebench.datasets.synthetic.render import render

        head, random = _head(self.seed, self.max_yaw), np.random.default_rng([self.seed, 1])
        return render(head, random, SIZE), 1

    def digest(self) -> str:
        return f"synthetic-{VERSION}-{self.seed}-{self.max_yaw}"


class Synthetic(Dataset):
    """Rendered faces in all three schemes. They exercise facebench, and measure nothing real."""

    scheme_names = ("68", "84", "29")
    box_sources = ("detector", "ground_truth", "provided")
    official = {"train": {FULL: 600}, "test": {"common": 100, "challenging": 50}}

    @property
    def folder(self) -> Path:
        return Path(__file__).parent

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        subsets = [name for name, count in self.official[split].items() for _ in range(count)]
        for seed, subset in enumerate(subsets, 0 if split == "train" else 10**6):
            labels = _head(seed, MAX_YAW[subset]).labels()
            tight = extent(labels["68"])
            noise = np.random.default_rng([seed, 2]).normal(0, 0.05 * box_side(tight), 4)
            yield Face(
                id=f"{split}/{seed % 10**6:04}",
                points=labels,
                image=Rendering(seed, MAX_YAW[subset]),
                box=tight + (np.array([-4, -4, 4, 4]) if boxes == "provided" else noise),
                subset=subset,
            )

    def notes(self, faces: Faces) -> tuple[Note, ...]:
        return (Note("synthetic"),)
