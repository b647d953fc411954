"""Looks for faults in a dataset."""

import hashlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError, MissingDataError, some
from facebench.formats.images import ImageSource
from facebench.geometry import box_side
from facebench.pipeline.drawing import BLUE, save_picture, sheet, tile

BOX_SLACK = 0.35
"""How far outside its box a point may lie, as a share of its side. Detectors cut off chins."""
ON_SHEET = 24


@dataclass
class Findings:
    """`faults` make a dataset unfit for use. `remarks` are worth a look."""

    counts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def check(dataset: Dataset, boxes: str | None, picture: Path) -> Findings:
    findings, splits = Findings(), {}
    dataset.box_source(boxes)
    dataset.folder  # noqa: B018 (an absent dataset raises here, and says where to get it)
    dataset.problems = findings.faults
    for split in dataset.splits:
        try:
            splits[split] = dataset.load(split, boxes)
        except MissingDataError as error:
            (findings.faults if dataset.official else findings.remarks).append(str(error))
        except FacebenchError as error:
            findings.faults.append(str(error))

    tiles, pixels_of = [], {}
    for split, faces in splits.items():
        for subset, count in Counter(faces.subsets.tolist()).items():
            official = (
                f" of the official {faces.official[subset]}" if subset in faces.official else ""
            )
            findings.counts.append(
                "; ".join([f"{split}, {subset}: {count} faces{official}", *map(str, faces.notes)])
            )
        pixels_of[split] = _look_at(faces, findings)
        shown = faces.take([i for i, face in enumerate(faces.ids) if face in pixels_of[split]])
        last = shown.points[list(shown.schemes)[-1]]
        for row in np.unique(np.linspace(0, len(shown) - 1, min(ON_SHEET, len(shown))).astype(int)):
            tiles.append(
                tile(
                    shown.images[row].read()[0],
                    shown.boxes[row],
                    [(last[row], BLUE)],
                    shown.ids[row],
                )
            )
    in_training = {key: face for face, key in pixels_of.get("train", {}).items()}
    if leaks := [
        f"{face} = {in_training[key]}"
        for face, key in pixels_of.get("test", {}).items()
        if key in in_training
    ]:
        findings.faults.append(f"{len(leaks)} test images are training images too: {some(leaks)}")
    if tiles:
        save_picture(picture, sheet(tiles))
        findings.counts.append(f"contact sheet: {picture}")
    findings.faults = list(dict.fromkeys(findings.faults))
    return findings


def _look_at(faces: Faces, findings: Findings) -> dict[str, bytes]:
    """Decode every image. Return a hash of the pixels of each face that is fit to use."""

    def decode(image: ImageSource) -> tuple[tuple[int, int], bytes] | str:
        try:
            pixels = image.read()[0]
        except FacebenchError as error:
            return str(error)
        return (pixels.shape[1], pixels.shape[0]), hashlib.sha256(pixels.tobytes()).digest()

    hashes, off_image, off_box = {}, [], []
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        for row, (face, seen) in enumerate(
            zip(faces.ids, pool.map(decode, faces.images), strict=True)
        ):
            if isinstance(seen, str):
                findings.faults.append(seen)
                continue
            size, hashes[face] = seen
            points, box = next(iter(faces.points.values()))[row], faces.boxes[row]
            outside = ((points < -0.5) | (points > np.subtract(size, 0.5))).any(1).mean()
            if outside > 0.5:
                findings.faults.append(
                    f"{face}: most of its points are outside {faces.images[row]}"
                )
            elif outside:
                off_image.append(face)
            if np.maximum(box[:2] - points, points - box[2:]).max() > BOX_SLACK * box_side(box):
                off_box.append(face)
    for found, where in ((off_image, "outside their image"), (off_box, "far outside their box")):
        if found:
            findings.remarks.append(f"{len(found)} faces have points {where}: {some(found)}")
    return hashes
