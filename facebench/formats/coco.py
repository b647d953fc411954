"""COCO keypoint JSON, and COCO-WholeBody's faces."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from facebench.formats.entry import NO_POINTS, Entry
from facebench.geometry import from_corner_and_size


def coco_entries(content: dict[str, Any]) -> Iterator[Entry]:
    """The annotations of a parsed file."""
    images = {image["id"]: image for image in content["images"]}
    if len(images) != len(content["images"]):
        raise ValueError("two of its images have one id")
    for number, annotation in enumerate(content["annotations"], 1):
        if annotation["image_id"] not in images:
            raise ValueError(f"image_id {annotation['image_id']} is not among its images")
        yield _entry(annotation, images[annotation["image_id"]], str(annotation.get("id", number)))


def _is_true(flag: object) -> bool:
    """Some converters write every value as text."""
    return str(flag).lower() in ("1", "1.0", "true")


def _entry(annotation: dict[str, Any], image: dict[str, Any], key: str) -> Entry:
    name = image["file_name"]
    whole_body = "face_kpts" in annotation
    values = annotation.get("face_kpts" if whole_body else "keypoints")
    box = annotation.get("face_box" if whole_body else "bbox")
    if _is_true(annotation.get("iscrowd")):
        return Entry(name, NO_POINTS, key, left_out="crowds")
    if whole_body and not _is_true(annotation.get("face_valid", True)):
        return Entry(name, NO_POINTS, key, left_out="entries with face_valid: false")
    if values is None:
        return Entry(name, NO_POINTS, key)
    if np.size(values) % 3:
        raise ValueError(f"the keypoints of {name} are not triples of x, y and visibility")

    triples = np.asarray(values, float).reshape(-1, 3)
    visibility = triples[:, 2]
    width, height = int(image.get("width") or 0), int(image.get("height") or 0)
    return Entry(
        name=name,
        points=triples[:, :2],
        key=key,
        box=from_corner_and_size(box) if box else None,
        size=(width, height) if width > 0 and height > 0 else None,
        labelled=visibility > 0,
        # COCO flags a hidden point 1 and a visible one 2; some tools write 1 for all.
        occluded=(visibility == 1) & (visibility == 2).any(),
    )
