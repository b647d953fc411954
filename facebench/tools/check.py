"""Looks for faults in a dataset."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from facebench.datasets.base import ODD_SHAPES_REMEDY, Dataset
from facebench.datasets.faces import FULL, VALIDATION, Faces
from facebench.datasets.shapes import odd_shapes
from facebench.errors import FacebenchError, MissingDataError, some
from facebench.formats.images import ImageSource
from facebench.geometry import Array, box_side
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
    findings = Findings()
    dataset.box_source(boxes)
    dataset.folder  # noqa: B018 (an absent dataset raises here, and says where to get it)
    dataset.problems = findings.faults
    splits = _load(dataset, boxes, findings)

    tiles, pixels_of = [], {}
    for split, faces in splits.items():
        findings.counts += _counts(split, faces)
        if dataset.refuses_odd_shapes():
            findings.faults += [f"{odd}. {ODD_SHAPES_REMEDY}" for odd in odd_shapes(faces)]
        else:
            findings.remarks += odd_shapes(faces)
        pixels_of[split] = _look_at(faces, findings)
        sound = [row for row, face in enumerate(faces.ids) if face in pixels_of[split]]
        tiles += _tiles(faces.take(sound))
    for overlap in _overlaps(pixels_of):
        if dataset.official:
            findings.remarks.append(f"in the official split, {overlap}")
        else:
            findings.faults.append(overlap)
    if splits:
        findings.remarks += dataset.remarks(splits)
    if tiles:
        save_picture(picture, sheet(tiles))
        findings.counts.append(f"contact sheet: {picture}")
    findings.faults = list(dict.fromkeys(findings.faults))
    return findings


def _load(dataset: Dataset, boxes: str | None, findings: Findings) -> dict[str, Faces]:
    """In a user's own dataset, a split that is absent beside another is only a remark."""
    splits, absent = {}, []
    for split in dict.fromkeys(("train", VALIDATION, *dataset.splits)):
        try:
            if dataset.has_split(split):
                splits[split] = dataset.load(split, boxes)
        except MissingDataError as error:
            absent.append(str(error))
        except FacebenchError as error:
            findings.faults.append(str(error))
    if dataset.official or not splits:
        findings.faults += absent
    else:
        findings.remarks += [message.partition("\n")[0] for message in absent]
    return splits


def _counts(split: str, faces: Faces) -> list[str]:
    rows = faces.rows_by_subset()
    if FULL not in faces.subsets:
        rows.pop(FULL, None)
    lines = []
    for subset in dict.fromkeys([*faces.official, *rows]):
        line = f"{split}, {subset}: {len(rows.get(subset, ()))} faces"
        if subset in faces.official:
            line += f" of the official {faces.official[subset]}"
        lines.append("; ".join([line, *map(str, faces.notes)]))
    return lines


def _tiles(faces: Faces) -> list[Array]:
    """Some faces, evenly spread, in the scheme with the most points."""
    points = max(reversed(faces.points.values()), key=lambda shapes: shapes.shape[1])
    tiles = []
    for row in np.linspace(0, len(faces) - 1, min(ON_SHEET, len(faces))).astype(int):
        labelled = points[row][~np.isnan(points[row, :, 0])]
        image = faces.images[row].read()[0]
        tiles.append(tile(image, faces.boxes[row], [(labelled, BLUE)], faces.ids[row]))
    return tiles


def _overlaps(pixels_of: dict[str, dict[str, bytes]]) -> list[str]:
    """`pixels_of` holds a hash of each face's image, by split."""
    overlaps = []
    for earlier, later in combinations(pixels_of, 2):
        seen = {key: face for face, key in pixels_of[earlier].items()}
        pairs = [f"{face} = {seen[key]}" for face, key in pixels_of[later].items() if key in seen]
        if pairs:
            kind = "training" if earlier == "train" else earlier
            overlaps.append(f"{len(pairs)} {later} images are {kind} images too: {some(pairs)}")
    return overlaps


def _decode(image: ImageSource) -> tuple[tuple[int, int], bytes] | FacebenchError:
    """An image's width and height and a hash of its pixels, or what is wrong with it."""
    try:
        pixels = image.read()[0]
    except FacebenchError as error:
        return error
    return (pixels.shape[1], pixels.shape[0]), hashlib.sha256(pixels.tobytes()).digest()


def _look_at(faces: Faces, findings: Findings) -> dict[str, bytes]:
    """Decode every image. Return a hash of the pixels of each face that is fit to use."""
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        decoded = list(pool.map(_decode, faces.images))
    shapes = next(iter(faces.points.values()))
    hashes, off_image, off_box = {}, [], []
    for row, (face, seen) in enumerate(zip(faces.ids, decoded, strict=True)):
        if isinstance(seen, FacebenchError):
            findings.faults.append(str(seen))
            continue
        size, hashes[face] = seen
        points, box = shapes[row][~np.isnan(shapes[row, :, 0])], faces.boxes[row]
        outside = ((points < -0.5) | (points > np.subtract(size, 0.5))).any(1).mean()
        if outside > 0.5:
            findings.faults.append(f"{face}: most of its points are outside {faces.images[row]}")
        elif outside:
            off_image.append(face)
        if np.maximum(box[:2] - points, points - box[2:]).max() > BOX_SLACK * box_side(box):
            off_box.append(face)
    for found, where in ((off_image, "outside their image"), (off_box, "far outside their box")):
        if found:
            findings.remarks.append(f"{len(found)} faces have points {where}: {some(found)}")
    return hashes
