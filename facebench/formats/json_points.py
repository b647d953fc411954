"""Landmarks in JSON: COCO, a mapping from id to points, or records."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from facebench.errors import some
from facebench.formats.coco import coco_entries
from facebench.formats.entry import ID_NAMES, Entry, NoPointsError, OtherKindError, as_points

POINT_KEYS = ("face_kpts", "landmarks", "points", "keypoints", "pts")
RECORD_IDS = (*ID_NAMES[1:], "id")
"""In a record, `id` is usually a serial number, so it comes last."""
OTHER_TOOLS = {
    "Label Studio's JSON": ({"data", "annotations"}, {"data", "predictions"}, {"annotation_id"}),
    "LabelMe's JSON": ({"shapes", "imagePath"},),
    "menpo's LJSON, which only the dataset menpo3d reads": ({"version", "groups"},),
    "VIA's JSON": ({"_via_img_metadata"},),
    "OpenPose's JSON": ({"version", "people"},),
}
"""Keys by which other tools' files are known."""


def _compact(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Makes each object as it is parsed. Points become arrays at once, which saves much memory."""
    content = dict(pairs)
    if len(content) != len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise ValueError(f"it has more than one entry for {some(repeated)}")
    for key in ("segmentation", "foot_kpts", "lefthand_kpts", "righthand_kpts"):
        content.pop(key, None)
    for key in POINT_KEYS:
        if _is_numbers(content.get(key)):
            with suppress(TypeError, ValueError):  # Named later, together with its face.
                content[key] = np.array(content[key], float)
    return content


def _is_numbers(value: Any) -> bool:
    """Whether it begins as a shape does: as a list of pairs, or a row of at least two points."""
    if not isinstance(value, list) or not value:
        return isinstance(value, np.ndarray)
    if isinstance(value[0], list):
        return bool(value[0]) and not isinstance(value[0][0], dict)
    return len(value) >= 4 and not isinstance(value[0], str | dict)


def read_json(path: Path) -> Iterator[Entry]:
    text = path.read_text(encoding="utf-8-sig")
    content = json.loads(text, object_pairs_hook=_compact) if text and not text.isspace() else []
    del text
    if isinstance(content, list | dict) and not content:
        raise NoPointsError(path)
    first = content[0] if isinstance(content, list) else content
    if not isinstance(first, dict):
        raise OtherKindError(path, "JSON without ids")
    for kind, signatures in OTHER_TOOLS.items():
        if any(keys <= first.keys() for keys in signatures):
            raise OtherKindError(path, kind)

    if isinstance(content, dict) and "annotations" in content:
        yield from coco_entries(content)
    elif any(_is_numbers(first.get(key)) for key in POINT_KEYS):
        if isinstance(content, dict):
            yield _record(content, path.stem)
        else:
            yield from (_record(record, None) for record in content)
    elif isinstance(content, dict) and _is_mapping_of_shapes(content):
        for face, values in content.items():
            if isinstance(values, dict):
                yield _record(values, face)
            else:
                yield Entry(face, as_points(face, values))
    else:
        raise OtherKindError(path, f"JSON with no landmarks that we know, only {some(first)}")


def _is_mapping_of_shapes(content: dict[str, Any]) -> bool:
    shapes = 0
    for value in content.values():
        inner = [value.get(key) for key in POINT_KEYS] if isinstance(value, dict) else [value]
        shapes += any(map(_is_numbers, inner))
    return shapes >= len(content) / 2


def _record(record: dict[str, Any], name: str | None) -> Entry:
    """`name` serves if the record does not name its image."""
    keys = RECORD_IDS if name is None else RECORD_IDS[:-2]
    name = next((str(record[key]) for key in keys if key in record), name)
    if name is None:
        raise ValueError("a record names no image; give each an 'image' or an 'id'")
    key = next((key for key in POINT_KEYS if record.get(key) is not None), None)
    values = [] if key is None else record[key]
    is_row = isinstance(values, np.ndarray) and values.ndim == 1
    if key in ("keypoints", "face_kpts") and is_row and len(values) % 3 == 0:
        triples = np.reshape(values, (-1, 3))
        return Entry(name, triples[:, :2], labelled=triples[:, 2] > 0)
    return Entry(name, as_points(name, values))
