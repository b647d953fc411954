"""The `.pts` format of 300-W, and folders of images labelled with it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from facebench.errors import FacebenchError
from facebench.files import MIB, reading
from facebench.formats.entry import NoPointsError
from facebench.formats.images import IMAGE_SUFFIXES
from facebench.geometry import Array

_FIRST_POINT = re.compile(r"^[ \t]*(?:[-+.\d][-+.,;\de \t]*|nan\b.*)$", re.MULTILINE | re.I)
_DECIMAL_COMMA = re.compile(r";|\d,\d+[ \t]+[-+\d]")
_DECLARED = re.compile(r"n_points\W*(\d+)", re.I)


def read_pts(path: Path) -> Array:
    """Return (points, 2) in the file's own origin. The header and the braces are optional."""
    with reading(path, "a .pts file", limit=MIB):
        text = path.read_text(encoding="utf-8-sig")
        first = _FIRST_POINT.search(text, text.find("{") + 1)
        declared = _DECLARED.search(text, 0, first.start() if first else len(text))
        if first is None:
            if declared and int(declared[1]):
                raise FacebenchError(f"{path}: no points, but its header says {declared[1]}")
            raise NoPointsError(path)
        body = text[first.start() :].partition("}")[0]
        if "," in body or ";" in body:
            body = body.replace(",", "." if _DECIMAL_COMMA.search(body) else " ").replace(";", " ")
        rows = [row for line in body.split("\n") if (row := line.split())]
        if odd := next((row for row in rows if len(row) != 2), None):
            raise ValueError(f"expected 'x y', not '{' '.join(odd)[:60]}'")
        if declared and int(declared[1]) != len(rows):
            raise FacebenchError(f"{path}: {len(rows)} points, but its header says {declared[1]}")
        return np.array(rows, float)


def format_pts(points: Array) -> str:
    lines = "".join(f"{x:.4f} {y:.4f}\n" for x, y in points)
    return f"version: 1\nn_points: {len(points)}\n{{\n{lines}}}\n"


def stem_key(name: str) -> str:
    """What a file's name shares with its copies: no spaces, letter case or extension."""
    stem, dot, suffix = name.lower().rpartition(".")
    known = dot + suffix in (*IMAGE_SUFFIXES, ".pts", ".ljson")
    return (stem if known else name.lower()).replace(" ", "")


def _by_stem(files: Iterable[Path], suffixes: tuple[str, ...]) -> dict[tuple[str, str], Path]:
    """The files with these suffixes, by their folder and stem."""
    found: dict[tuple[str, str], Path] = {}
    for path in files:
        folder, name = os.path.split(path)
        stem, dot, suffix = name.lower().rpartition(".")
        if dot + suffix in suffixes:
            other = found.setdefault((folder, stem.replace(" ", "")), path)
            if other is not path:
                raise FacebenchError(f"{other} and {path.name} are the same face; remove one")
    return found


def images_by_stem(files: Iterable[Path]) -> dict[str, Path]:
    """The images among one folder's files."""
    return {stem: path for (_, stem), path in _by_stem(files, IMAGE_SUFFIXES).items()}


def pair_files(
    files: Sequence[Path], label_suffix: str = ".pts"
) -> list[tuple[Path | None, Path | None]]:
    """Pair label files with the images of the same stem. Either may lack its partner."""
    labels, images = _by_stem(files, (label_suffix,)), _by_stem(files, IMAGE_SUFFIXES)
    return [(labels.get(key), images.get(key)) for key in sorted(labels | images)]
