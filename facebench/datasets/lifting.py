"""Lifts 68 2D points to 84 projected 3D points with a ridge regression fitted on 300W-LP.

The inner 51 points of the two schemes coincide. Only the jaw is regressed: in 2D it follows the
face's outline, and in 3D it passes behind a turned face.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from facebench.datasets.w300_lp import LABEL_SUFFIX, is_training_photograph, photograph, read_pair
from facebench.errors import FacebenchError
from facebench.files import FORMAT, reading, versioned, walk, write_json
from facebench.geometry import Array
from facebench.schemes import SCHEMES

JAW = 17
SCHEME = SCHEMES["68"]
RIDGE = 1e-4
"""Per face. Stronger than 300W-LP's own best, because real labels are noisier than its fits."""


def _normalise(points: Array) -> tuple[Array, Array]:
    """Centred, level, unit-size shapes as complex numbers, and the factor that undoes it."""
    shapes = points @ [1, 1j]
    shapes = shapes - shapes.mean(-1, keepdims=True)
    eyes = shapes[:, 42:48].mean(-1) - shapes[:, 36:42].mean(-1)
    factor = (eyes / np.abs(eyes) * np.sqrt((np.abs(shapes) ** 2).mean(-1)))[:, None]
    return shapes / factor, factor


def _features(shapes: Array) -> Array:
    plain = np.hstack([shapes.real, shapes.imag, np.ones((len(shapes), 1))])
    turn = np.abs(shapes[:, 30:31].real)  # How far the nose tip is off centre.
    return np.hstack([plain, plain * turn])


@dataclass(frozen=True)
class Lifter:
    weights: Array

    @classmethod
    def fit(cls, flat: Array, projected: Array) -> Self:
        """Fit on (faces, 68, 2) pairs and their mirror images."""
        flat, projected = (
            np.concatenate([p, p[:, SCHEME.mirror] * [-1, 1]]) for p in (flat, projected)
        )
        shapes, factor = _normalise(flat)
        moves = (projected - flat)[:, :JAW] @ [1, 1j] / factor
        x, y = _features(shapes), np.hstack([moves.real, moves.imag])
        return cls(np.linalg.solve(x.T @ x + RIDGE * len(x) * np.eye(x.shape[1]), x.T @ y))

    def jaw(self, flat: Array) -> Array:
        """(faces, 68, 2) -> the (faces, 17, 2) projected 3D jaw."""
        shapes, factor = _normalise(flat)
        y = _features(shapes) @ self.weights
        moves = (y[:, :JAW] + 1j * y[:, JAW:]) * factor
        return flat[:, :JAW] + np.stack([moves.real, moves.imag], -1)

    def lift(self, flat: Array) -> Array:
        """(faces, 68, 2) -> (faces, 84, 2), with a Catmull-Rom midpoint in each gap of the jaw."""
        jaw = self.jaw(flat)
        padded = np.pad(jaw, ((0, 0), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        middles = (9 * (jaw[:, :-1] + jaw[:, 1:]) - padded[:, :-3] - padded[:, 3:]) / 16
        return np.concatenate([np.insert(jaw, range(1, JAW), middles, 1), flat[:, JAW:]], 1)

    def save(self, path: Path) -> None:
        write_json(path, {"format": FORMAT, "weights": self.weights.round(6).tolist()})


@cache
def load_lifter(path: Path | None = None) -> Lifter:
    """A refitted lifter, or the one that ships with the package."""
    path = path or Path(__file__).with_name("lifter.json")
    with reading(path, "a lifter"):
        content = versioned(json.loads(path.read_bytes()), path)
        return Lifter(np.array(content["weights"], float).reshape(274, 34))


def refit(folder: Path) -> tuple[Lifter, dict[str, float]]:
    """Fit on 300W-LP's `*_pts.mat` files, and measure a fit that held out a fifth of the photos.

    300-W's test photographs are left out. The figures are mean jaw errors in per cent of the
    inter-ocular distance.
    """
    files = [path for path in walk(folder) if path.name.lower().endswith(LABEL_SUFFIX)]
    files = [path for path in files if is_training_photograph(photograph(path))]
    photos = [photograph(path) for path in files]
    if len(set(photos)) < 2:
        raise FacebenchError(
            f"{folder}: expected 300W-LP's landmarks/*/*_pts.mat files below it, of at least two "
            "of 300-W's training photographs"
        )
    flat, projected = np.stack([read_pair(path) for path in files], 1)
    held = np.isin(photos, sorted(set(photos))[::5])

    def error(jaws: Array) -> float:
        distances = np.linalg.norm(jaws - projected[held, :JAW], axis=-1).mean(-1)
        return float(100 * (distances / SCHEME.eye_distance(flat[held])).mean())

    lifted = Lifter.fit(flat[~held], projected[~held]).jaw(flat[held])
    figures = {"faces": len(files), "lifted": error(lifted), "unlifted": error(flat[held, :JAW])}
    return Lifter.fit(flat, projected), figures
