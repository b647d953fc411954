"""COCO keypoint JSON."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facebench.files import MIB, reading
from facebench.geometry import Array, from_corner_and_size


@dataclass(frozen=True)
class Annotation:
    """`suffix` tells apart the faces of one image. A point that is not labelled is NaN."""

    image: str
    suffix: str
    points: Array
    occluded: Array
    box: Array | None


def read_coco(path: Path) -> list[Annotation]:
    """The faces in a file, in the file's own origin. JSON of any other kind holds none."""
    with reading(path, "COCO keypoint JSON", 2048 * MIB):
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if not isinstance(content, dict) or "annotations" not in content:
            return []
        images = {image["id"]: image["file_name"].replace("\\", "/") for image in content["images"]}
        entries = [e for e in content["annotations"] if "keypoints" in e and not e.get("iscrowd")]
        faces_in = Counter(entry["image_id"] for entry in entries)
        found = []
        for entry in entries:
            x, y, visibility = np.array(entry["keypoints"], float).reshape(-1, 3).T
            found.append(
                Annotation(
                    image=images[entry["image_id"]],
                    suffix=f"#{entry['id']}" if faces_in[entry["image_id"]] > 1 else "",
                    points=np.where(visibility[:, None] > 0, np.stack([x, y], 1), np.nan),
                    # COCO flags a hidden point 1 and a visible one 2; some tools write 1 for all.
                    occluded=(visibility == 1) & (visibility == 2).any(),
                    box=from_corner_and_size(entry["bbox"]) if entry.get("bbox") else None,
                )
            )
        return found
