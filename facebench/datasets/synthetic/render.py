"""Paints a head, with light and occluders."""

import cv2
import numpy as np

from facebench.datasets.synthetic.head import Head
from facebench.geometry import Array

SUBPIXEL = 4


def _fixed(points: Array) -> Array:
    return np.round(points * 2**SUBPIXEL).astype(np.int32)


def render(head: Head, random: np.random.Generator, size: int) -> Array:
    """Return (size, size, 3) RGB bytes."""
    backdrop = random.integers(20, 235, (5, 5, 3), np.uint8)
    image = cv2.resize(backdrop, (size, size), interpolation=cv2.INTER_CUBIC)

    def fill(points: Array, colour: Array, hull: bool = False) -> None:
        corners = cv2.convexHull(_fixed(points)) if hull else _fixed(points)
        cv2.fillPoly(image, [corners], colour.tolist(), cv2.LINE_AA, SUBPIXEL)

    def stroke(points: Array, colour: Array, width: float) -> None:
        thickness = max(1, round(width * head.unit))
        cv2.polylines(
            image, [_fixed(points)], False, colour.tolist(), thickness, cv2.LINE_AA, SUBPIXEL
        )

    p = head.labels()["68"]
    skin = random.uniform(110, 245) * np.array([1, 0.8, 0.68])
    hair = random.uniform(10, 110) * np.array([1, 0.8, 0.6])
    fill(head.hair, hair, hull=True)
    fill(np.vstack([head.skull, head.outline, head.jaw, head.inner]), skin, hull=True)
    stroke(head.outline, skin * 0.7, 0.03)
    for brow, eye, pupil in zip(
        (p[17:22], p[22:27]), (p[36:42], p[42:48]), head.pupils, strict=True
    ):
        stroke(brow, hair, 0.07)
        fill(eye, np.full(3, 240.0))
        stroke(np.stack([pupil, pupil]), hair * 0.5, 0.1)
        stroke(eye[:4], skin * 0.3, 0.02)
    fill(p[[27, 30, 31 if head.yaw > 0 else 35]], skin * 0.85)
    stroke(p[27:31], skin * 0.75, 0.02)
    stroke(p[31:36], skin * 0.55, 0.04)
    fill(p[48:60], skin * [0.85, 0.5, 0.55])
    fill(p[60:68], skin * 0.2)
    if random.random() < 0.3:
        corners = p[random.integers(68)] + random.normal(0, 0.35 * head.unit, (6, 2))
        fill(corners, random.uniform(0, 255, 3), hull=True)

    axis, (across, down) = np.linspace(-1, 1, size), random.uniform(-0.5, 0.5, 2)
    light = random.uniform(0.7, 1.1) * (1 + across * axis + down * axis[:, None])
    lit = image * light[..., None] + random.normal(0, 3, (size, size, 1))
    pixels: Array = lit.clip(0, 255).astype(np.uint8)
    return pixels
