"""Landmarks in CSV: a header, then a row for each face."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from facebench.files import spreadsheet_text
from facebench.formats.entry import ID_NAMES, Entry, NoPointsError, OtherKindError
from facebench.geometry import Array

MAX_TITLE_ROWS = 50
INDEX_NAMES = ("", "unnamed:_0", "frame", "index")
"""Where no column has one of the usual names, pandas' index or a frame's number is the id."""
_NUMBERED = (
    re.compile(r"(?P<prefix>(?:.*[_ .])?)(?P<axis>[xyz])[_ ]?(?P<index>\d+)", re.I),
    re.compile(r"(?P<prefix>\D*)(?P<index>\d+)[_ .-]?(?P<axis>[xyz])", re.I),
)
_NAMED = re.compile(r"(?P<point>.+)[_ .](?P<axis>[xy])", re.I)

Family = list[tuple[int, str, int]]
"""Columns that are named alike: each one's point, its axis, and its place in the row."""


def _families(names: list[str]) -> list[Family]:
    """The sets of columns that could be the coordinates, the likeliest first."""
    # OpenFace tells pixels from millimetres by letter case alone: x_0 and X_0.
    case_matters = len({name.lower() for name in names}) < len(set(names))
    found: dict[tuple[str, bool], Family] = defaultdict(list)
    for column, name in enumerate(names):
        match = _NUMBERED[0].fullmatch(name) or _NUMBERED[1].fullmatch(name)
        if match and match["axis"].lower() != "z":
            key = match["prefix"].lower(), case_matters and match["axis"].isupper()
            found[key].append((int(match["index"]), match["axis"].lower(), column))
    families = [found[key] for key in sorted(found, key=lambda key: (-len(found[key]), key[1]))]
    largest = [key for key in found if len(found[key]) == len(families[0]) > 2 and not key[1]]
    if len(largest) > 1:
        prefixes = " and ".join(f"'{prefix}'" for prefix, _ in largest)
        raise ValueError(f"it has several sets of points, in the columns {prefixes}; keep one")

    named, points = [], dict[str, int]()
    for column, name in enumerate(names):
        match = _NAMED.fullmatch(name)
        if match and not any(form.fullmatch(name) for form in _NUMBERED):
            index = points.setdefault(match["point"].lower(), len(points))
            named.append((index, match["axis"].lower(), column))
    families += [named, _counted(names)]
    return sorted((f for f in families if len(f) >= 4), key=len, reverse=True)


def _counted(names: list[str]) -> Family:
    """Columns named 0, 1, 2, ..., as pandas names them, hold x0, y0, x1, ..."""
    columns = [column for column, name in enumerate(names) if name.isdecimal()]
    numbers = [int(names[column]) for column in columns]
    if not numbers or numbers != list(range(min(numbers[0], 1), numbers[-1] + 1)):
        return []
    return [(place // 2, "xy"[place % 2], column) for place, column in enumerate(columns)]


def _find_header(file: TextIO, path: Path) -> tuple[int, str, list[str]]:
    """The header's line number, separator and column names. What precedes it is a title."""
    is_empty = True
    for number, line in enumerate(islice(file, MAX_TITLE_ROWS + 1), 1):
        is_empty = is_empty and not line.strip()
        for separator in ",;\t| ":
            if separator in line:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                names = [cell.strip() for cell in cells]
                if _families(names):
                    return number, separator, names
    if is_empty:
        raise NoPointsError(path)
    raise OtherKindError(path, "text with no header like id,x0,y0,x1,y1,...")


def _coordinate_columns(names: list[str]) -> list[int]:
    """In the order x0, y0, x1, y1, ..."""
    family = sorted(_families(names)[0])
    stated = [(index, axis) for index, axis, _ in family]
    first = stated[0][0]
    for place in range(len(stated) + len(stated) % 2):
        index, axis = first + place // 2, "xy"[place % 2]
        if stated[place : place + 1] != [(index, axis)]:
            raise ValueError(f"its header repeats a coordinate or lacks {axis}{index}")
    return [column for _, _, column in family]


def _id_column(names: list[str], first_row: list[str]) -> int:
    plain = [re.sub(r"[ -]", "_", name.lower()) for name in names]
    named = [plain.index(name) for name in (*ID_NAMES, *INDEX_NAMES) if name in plain]
    filled = [column for column in named if "".join(first_row[column : column + 1]).strip()]
    if not filled:
        raise ValueError("its header has no id column")
    # Beside a column of file names, a column of numbers only counts the rows.
    return next((column for column in filled if not first_row[column].isdecimal()), filled[0])


def _numbers(cells: list[str]) -> Array:
    """(points, 2). A point whose two cells are both empty is NaN."""
    try:
        return np.array(cells, float).reshape(-1, 2)
    except ValueError:
        pairs = np.char.strip(np.array(cells)).reshape(-1, 2)
        filled = np.where((pairs == "").all(1, keepdims=True), "nan", pairs)
        return np.array(filled.tolist(), float)


def read_csv(path: Path) -> Iterator[Entry]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        above, separator, names = _find_header(file, path)
        columns, id_column = _coordinate_columns(names), None
        coordinates, last_column = itemgetter(*columns), max(columns)
        rows, marks = csv.reader(file, delimiter=separator, skipinitialspace=True), set[str]()
        for row in rows:
            if not any(map(str.strip, row)):
                continue
            if id_column is None:
                id_column = _id_column(names, row)
            face = row[id_column].strip() if id_column < len(row) else ""
            where = f"line {above + rows.line_num} ({face})"
            if len(row) <= max(last_column, id_column) or any(map(str.strip, row[len(names) :])):
                raise ValueError(f"{where} has {len(row)} cells, but the header has {len(names)}")
            text = "\0".join(coordinates(row))
            marks.update(mark for mark in ".," if mark in text)
            if len(marks) > 1:
                raise ValueError(
                    f"{where}: numbers hold both '.' and ','; use one decimal mark only"
                )
            try:
                yield Entry(face, _numbers(text.replace(",", ".").split("\0")))
            except ValueError as error:
                raise ValueError(f"{where}: {error}") from None


def write_csv(file: TextIO, ids: Sequence[str], points: Array) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", *(f"{axis}{i}" for i in range(points.shape[1]) for axis in "xy")])
    for face, shape in zip(ids, points, strict=True):
        writer.writerow([spreadsheet_text(face), *shape.ravel().round(6).tolist()])
