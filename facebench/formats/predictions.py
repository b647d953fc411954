"""Prediction files: CSV, JSON, `.npz`, and a folder of `.pts` files."""

import csv
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from facebench.errors import FacebenchError
from facebench.files import MIB, reading, spreadsheet_text, walk, write_json, write_text, writing
from facebench.formats.pts import format_pts, read_pts
from facebench.geometry import Array

MAX_BYTES = 2048 * MIB
MAX_TITLE_ROWS = 50
ID_COLUMNS = ("id", "image", "filename", "file", "path", "name")
_COORDINATE = re.compile(r"([xy])[_ ]?(\d+)")

Predictions = list[tuple[str, Array]]
"""Each face's id as it was written, and its (points, 2)."""


def read_predictions(path: Path, origin: int | None = None) -> Predictions:
    """Read any of the formats, as 0-based points. `.pts` files are 1-based by default."""
    if path.is_dir():
        files = [file for file in walk(path) if file.suffix.lower() == ".pts"]
        found = [(file.relative_to(path).as_posix(), read_pts(file)) for file in files]
    else:
        read = {".json": _read_json, ".npz": _read_npz}.get(path.suffix.lower(), _read_csv)
        with reading(path, "predictions", MAX_BYTES):
            found = [(face, as_points(face, values)) for face, values in read(path)]
    if not found:
        raise FacebenchError(f"{path}: it holds no predictions")
    shift = int(path.is_dir()) if origin is None else origin
    return [(face, points - shift) for face, points in found] if shift else found


def as_points(face: str, values: Any) -> Array:
    """Accept (x, y) pairs, or x0, y0, x1, y1, ... in a row."""
    try:
        points = np.asarray(values, float)
    except (TypeError, ValueError):
        raise ValueError(f"the points of {face} are not (x, y) numbers") from None
    if points.ndim == 1 and len(points) % 2 == 0:
        return points.reshape(-1, 2)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"the points of {face} have the shape {points.shape}, not (points, 2)")
    return points


def _read_json(path: Path) -> Sequence[tuple[str, Any]]:
    # Pairs rather than a dict, which would hide a repeated id.
    pairs = json.loads(path.read_text(encoding="utf-8-sig"), object_pairs_hook=tuple)
    if not isinstance(pairs, tuple):
        raise ValueError('expected {"id": [[x, y], ...], ...}')
    return pairs


def _read_npz(path: Path) -> Sequence[tuple[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // MIB} MiB")
    with np.load(path, allow_pickle=False) as arrays:
        named = {name.lower(): name for name in arrays.files}
        if "ids" not in named:
            return [(name, arrays[name]) for name in arrays.files]
        ids, points = arrays[named["ids"]].astype(str).tolist(), arrays[named["points"]]
    if len(ids) != len(points):
        raise ValueError(f"it has {len(ids)} ids and {len(points)} sets of points")
    return list(zip(ids, points, strict=True))


def _find_header(file: TextIO) -> tuple[int, str, list[str]]:
    """The header's line number, separator and column names. What precedes it is a title."""
    for number, line in enumerate(filter(None, file), 1):
        for separator in ",;\t| ":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if sum(bool(_COORDINATE.fullmatch(name)) for name in names) >= 2:
                return number, separator, names
        if number > MAX_TITLE_ROWS:
            break
    raise ValueError("found no header like id,x0,y0,x1,y1,...")


def _columns(names: list[str]) -> tuple[int, list[int]]:
    """The id's column, and the coordinates' columns in the order x0, y0, x1, y1, ..."""
    matches = [(_COORDINATE.fullmatch(name), column) for column, name in enumerate(names)]
    found = sorted((int(match[2]), match[1], column) for match, column in matches if match)
    first = found[0][0]
    for position, (index, axis, _) in enumerate(
        [*found, (-1, "", -1)][: len(found) + len(found) % 2]
    ):
        wanted = (first + position // 2, "xy"[position % 2])
        if (index, axis) != wanted:
            raise ValueError(f"its header repeats a coordinate or lacks {wanted[1]}{wanted[0]}")
    id_column = next((names.index(name) for name in ID_COLUMNS if name in names), None)
    if id_column is None:
        raise ValueError("its header has no id column")
    return id_column, [column for *_, column in found]


def _read_csv(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        above, separator, names = _find_header(file)
        id_column, columns = _columns(names)
        rows, marks = csv.reader(file, delimiter=separator, skipinitialspace=True), set[str]()
        for row in rows:
            if not any(map(str.strip, row)):
                continue
            face = row[id_column].strip() if id_column < len(row) else ""
            where = f"line {above + rows.line_num} ({face})"
            if len(row) <= max(*columns, id_column) or any(map(str.strip, row[len(names) :])):
                raise ValueError(f"{where} has {len(row)} cells, but the header has {len(names)}")
            text = "\0".join([row[column] for column in columns])
            marks.update(mark for mark in ".," if mark in text)
            if len(marks) > 1:
                raise ValueError(
                    f"{where}: numbers hold both '.' and ','; use one decimal mark only"
                )
            try:
                yield face, np.array(text.replace(",", ".").split("\0"), float)
            except ValueError as error:
                raise ValueError(f"{where}: {error}") from None


def write_predictions(path: Path, ids: Sequence[str], points: Array) -> None:
    """Write (faces, points, 2) in the format of `path`'s extension.

    With none, it is a folder of `.pts` files. Those are 1-based; the other formats are 0-based.
    """
    suffix = path.suffix.lower()
    if suffix == ".csv":
        with writing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, ids, points)
    elif suffix == ".json":
        write_json(path, dict(zip(ids, points.tolist(), strict=True)))
    elif suffix == ".npz":
        with writing(path) as partial, partial.open("wb") as binary:
            np.savez(binary, ids=np.array(ids), points=points)
    elif suffix == ".pts" and len(ids) == 1:
        write_text(path, format_pts(points[0] + 1))
    elif suffix == "":
        if any(".." in Path(face).parts or Path(face).is_absolute() for face in ids):
            raise FacebenchError(f"{path}: an id leads outside this folder; write a .csv file")
        for face, shape in zip(ids, points, strict=True):
            write_text(path / f"{face}.pts", format_pts(shape + 1))
    else:
        raise FacebenchError(
            f"{path}: write .csv, .json, .npz, .pts (one face), or a folder for a .pts file a face"
        )


def write_csv(file: TextIO, ids: Sequence[str], points: Array) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", *(f"{axis}{i}" for i in range(points.shape[1]) for axis in "xy")])
    for face, shape in zip(ids, points, strict=True):
        writer.writerow([spreadsheet_text(face), *shape.ravel().round(6).tolist()])
