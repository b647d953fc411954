"""dlib's XML, as its imglab writes it."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

import numpy as np

from facebench.formats.entry import NO_POINTS, Entry, OtherKindError
from facebench.geometry import Array, from_corner_and_size

OTHER_TOOLS = {"annotations": "CVAT's XML", "annotation": "Pascal VOC's XML"}


def read_xml(path: Path) -> Iterator[Entry]:
    """Points are in the order of their parts' names. A part that a box lacks is NaN."""
    found: list[tuple[Entry, tuple[str, ...]]] = []
    orders: dict[tuple[str, ...], tuple[str, ...]] = {}
    with path.open("rb") as file:
        _, root = next(iterparse(file, ["start"]))
        if root.tag != "dataset":
            raise OtherKindError(path, OTHER_TOOLS.get(root.tag, f"XML of <{root.tag}>"))
        file.seek(0)
        for _, image in iterparse(file):
            if image.tag == "image":
                for number, box in enumerate(image.iter("box"), 1):
                    names = tuple(_part_name(part) for part in box.iter("part"))
                    if len(set(names)) != len(names):
                        raise ValueError(f"a box in {image.attrib['file']} repeats a part")
                    found.append((_entry(image, box, number), orders.setdefault(names, names)))
                image.clear()

    every = sorted(set().union(*orders))
    if all(name.isdecimal() for name in every):
        every.sort(key=int)
    rows = {names: [every.index(name) for name in names] for names in orders}
    for entry, names in found:
        yield _placed(entry, rows[names], len(every))


def _part_name(part: Element) -> str:
    name = part.attrib["name"]
    return str(int(name)) if name.isdecimal() else name


def _entry(image: Element, box: Element, number: int) -> Entry:
    name = image.attrib["file"]
    if box.get("ignore") == "1":
        return Entry(name, NO_POINTS, str(number), left_out="boxes marked ignore")
    points = np.array([(part.attrib["x"], part.attrib["y"]) for part in box.iter("part")], float)
    corners: Array = np.array(
        [box.attrib[key] for key in ("left", "top", "width", "height")], float
    )
    corners[2:] -= 1  # dlib counts the pixels at both ends.
    return Entry(name, points.reshape(-1, 2), str(number), from_corner_and_size(corners))


def _placed(entry: Entry, rows: list[int], count: int) -> Entry:
    if not len(entry.points):
        return entry
    points = np.full((count, 2), np.nan)
    points[rows] = entry.points
    return entry._replace(points=points)
