"""A small 3D head: an ellipsoid with a nose, and landmarks on it.

Units are half the head's width. x points to the image's right, y down, and z to the camera.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from facebench.geometry import Array


@dataclass(frozen=True)
class Head:
    """A posed head in an image. `inner` holds the 51 points inside the face, as (51, 2) pixels.

    `jaw` is the 3D jaw's 33 points, projected; when the head turns, one side passes behind the
    face. `outline` is the 2D jaw's 17, which stay on the face's visible edge. `skull` and `hair`
    are points whose hulls are those parts.
    """

    inner: Array
    jaw: Array
    outline: Array
    pupils: Array
    skull: Array
    hair: Array
    unit: float
    yaw: float

    def labels(self) -> dict[str, Array]:
        p68 = np.vstack([self.outline, self.inner])
        lids = [p68[pair].mean(0) for pair in ([37, 38], [40, 41], [43, 44], [46, 47])]
        thick = (p68[37] - p68[19]) * 0.2
        brows = [p68[19] - thick, p68[19] + thick, p68[24] - thick, p68[24] + thick]
        p29: list[Any] = [p68[[17, 26, 21, 22]], brows, p68[[36, 45, 39, 42]], lids, self.pupils]
        p29.append(p68[[31, 35, 30, 33, 48, 54, 51, 62, 66, 57, 8]])
        return {"68": p68, "84": np.vstack([self.jaw, self.inner]), "29": np.vstack(p29)}


def _ring(x: float, y: float, half: float, up: float, down: float, count: int) -> Array:
    """An eye or a lip line: clockwise from its left corner."""
    angles = np.linspace(np.pi, 3 * np.pi, count, endpoint=False)
    heights = np.sin(angles) * np.where(np.sin(angles) < 0, up, down)
    return np.stack([x + half * np.cos(angles), y + heights], 1)


def _features(random: np.random.Generator, mouth_open: float) -> tuple[Array, Array]:
    """The 51 inner points and the two pupils on a frontal face, and how far each stands out."""
    vary = random.uniform
    apart, lid, brow_y = vary(0.38, 0.46), vary(0.03, 0.08), vary(-0.46, -0.34)
    along = np.linspace(-1, 1, 5)
    brows = [
        np.stack([side * (apart + 0.02) + 0.24 * along, brow_y + 0.07 * along**2], 1)
        for side in (-1, 1)
    ]
    tip, wings = vary(0.2, 0.32), vary(0.15, 0.23)
    bridge = np.stack([np.zeros(4), np.linspace(-0.2, tip, 4)], 1)
    nostrils = np.stack([wings * along, tip + 0.14 - 0.04 * along**2], 1)
    eyes = [_ring(side * apart, -0.18, 0.16, lid, 0.8 * lid, 6) for side in (-1, 1)]
    half, mouth_y, lip = vary(0.27, 0.4), vary(0.62, 0.7), vary(0.06, 0.1)
    lips = np.vstack(
        [
            _ring(0, mouth_y, half, lip, lip + mouth_open, 12),
            _ring(0, mouth_y, 0.8 * half, 0.01, 0.01 + mouth_open, 8),
        ]
    )
    lips[:, 1] -= vary(-0.03, 0.1) * (lips[:, 0] / half) ** 2  # A smile.
    gaze = vary(-0.05, 0.05)
    flat = np.vstack(
        [*brows, bridge, nostrils, *eyes, lips, [[gaze - apart, -0.18], [gaze + apart, -0.18]]]
    )
    relief = np.zeros(len(flat))
    relief[10:19] = vary(0.2, 0.35) * np.array([0.1, 0.4, 0.7, 1, 0.2, 0.4, 0.5, 0.4, 0.2])
    return flat, relief


def frontal_labels() -> dict[str, Array]:
    """One level, frontal face in each scheme, in the head's own units."""
    flat, _ = _features(np.random.default_rng(0), mouth_open=0)
    angles = np.linspace(-np.pi / 2, np.pi / 2, 33)
    jaw = np.stack([np.sin(angles), 1.35 * np.cos(angles) - 0.15], 1)
    head = Head(flat[:51], jaw, jaw[::2], flat[51:], skull=jaw, hair=jaw, unit=1, yaw=0)
    return head.labels()


def random_head(random: np.random.Generator, size: int, max_yaw: float) -> Head:
    """A head of random build, expression and pose in a square image. `max_yaw` is in degrees."""
    from scipy.spatial.transform import Rotation

    mouth_open = max(0, random.uniform(-0.15, 0.2))
    tall, chin = random.uniform(1.15, 1.3), random.uniform(0.35, 0.5)
    yaw = random.uniform(-max_yaw, max_yaw)
    pose = Rotation.from_euler("yxz", [yaw, *random.normal(0, max_yaw / 5, 2)], degrees=True)
    unit, centre = size * random.uniform(0.19, 0.25), size * random.uniform(0.46, 0.54, 2)

    def project(points: Array) -> Array:
        pixels: Array = centre + unit * pose.apply(points)[:, :2]
        return pixels

    flat, relief = _features(random, mouth_open)
    depth = 0.9 * np.sqrt(1 - flat[:, 0] ** 2 - 0.5 * (flat[:, 1] / tall) ** 2) + relief
    inner = project(np.column_stack([flat, depth]))

    angles = np.linspace(-np.pi / 2, np.pi / 2, 33)
    drop = np.cos(angles)
    jaw = np.stack([np.sin(angles), (tall + mouth_open + 0.15) * drop - 0.15, chin * drop**2], 1)
    # From each jaw point the cheek arcs to the face's front. Its outermost point is the edge.
    arc = np.linspace(0, np.pi / 2, 24)
    outline = []
    for x, y, z in jaw[::2]:
        bulge = 0.9 * abs(x) * (1 - z)
        cheek = project(
            np.stack([x * np.cos(arc), np.full_like(arc, y), z + bulge * np.sin(arc)], 1)
        )
        outline.append(
            cheek[np.argmax(np.sign(x) * (cheek @ pose.apply([1, 0, 0])[:2]) * (x * yaw > 0))]
        )

    ball = Rotation.from_rotvec(np.mgrid[-2:2:5j, -2:2:5j, 0:1:2j].reshape(3, -1).T).apply(
        [0, 0, 1]
    )
    skull = project(ball * [0.98, 0.85, 0.88] + [0, -0.25, 0])
    hair = project(ball * random.uniform(1.05, 1.25, 3) + [0, -0.35, -0.3])
    return Head(inner[:51], project(jaw), np.array(outline), inner[51:], skull, hair, unit, yaw)
