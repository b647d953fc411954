"""Joins someone's predictions to labelled faces by id."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from facebench.datasets.faces import Faces
from facebench.datasets.layout import split_of
from facebench.errors import FacebenchError, some
from facebench.evaluation.metrics import labelled_mean
from facebench.formats.predictions import Predictions
from facebench.formats.pts import stem_key
from facebench.geometry import Array

Parts = tuple[str, ...]


def _parts(face: str) -> Parts:
    """An id's path, without its extension, spaces, letter case or a spreadsheet's quote."""
    path = unicodedata.normalize("NFC", face.strip().lstrip("'")).replace("\\", "/")
    *folders, name = stem_key(path).split("/")
    image, mark, key = name.rpartition("#")
    if mark:
        name = f"{stem_key(image)}#{key}"
    return (*(folder for folder in folders if folder not in ("", ".")), name)


class _Index:
    """Finds the rows that an id may mean. It is built only if some id is not exact."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known = known
        self.exact = {face: row for row, face in enumerate(known)}

    @cached_property
    def paths(self) -> list[Parts]:
        return [_parts(face) for face in self.known]

    @cached_property
    def by_ending(self) -> dict[Parts, list[int]]:
        found = defaultdict(list)
        for row, parts in enumerate(self.paths):
            image = parts[-1].rpartition("#")[0]
            for start in range(len(parts)):
                found[parts[start:]].append(row)
                if image:  # An image's path alone means any of its faces.
                    found[(*parts[start:-1], image)].append(row)
        return found

    def rows(self, face: str) -> list[int]:
        if face in self.exact:
            return [self.exact[face]]
        parts = _parts(face)
        tails = (parts[start:] for start in range(len(parts)))
        tail = next((tail for tail in tails if tail in self.by_ending), None)
        if tail is None:
            return []
        rows = self.by_ending[tail]
        if whole := [row for row in rows if self.paths[row] == tail]:
            return whole
        # Training and test sets reuse names, so a training folder is never passed over.
        passed_over = parts[: len(parts) - len(tail)]
        if split_of(passed_over[-1:]) == "train":
            return []
        shared = [len(set(passed_over).intersection(self.paths[row])) for row in rows]
        most = max(shared)
        return [row for row, count in zip(rows, shared, strict=True) if count == most]


def _tell_apart(
    found: list[list[int]], given: Sequence[Array], known: Sequence[str], truth: Array
) -> None:
    """Where an image is named once for each of its faces, pair them by their places in it."""
    groups = defaultdict(list)
    for number, rows in enumerate(found):
        if len(rows) > 1:
            groups[tuple(rows)].append(number)
    for faces, numbers in groups.items():
        images = {known[row].rpartition("#")[0] for row in faces}
        if len(numbers) != len(faces) or len(images) > 1 or "" in images:
            continue
        from scipy.optimize import linear_sum_assignment

        centres = np.array([labelled_mean(given[number], axis=0) for number in numbers])
        gaps = centres[:, None] - labelled_mean(truth[list(faces)], axis=1)
        _, nearest = linear_sum_assignment(np.nan_to_num(np.linalg.norm(gaps, axis=-1), posinf=0))
        for number, place in zip(numbers, nearest, strict=True):
            found[number] = [faces[place]]


def match_ids(
    given: Sequence[str], known: Sequence[str], points: tuple[Sequence[Array], Array] | None = None
) -> Array:
    """The row in `known` of each given id: that with the longest ending, then most folders.

    `points` are those of the given faces and of the known ones.
    """
    found = list(map(_Index(known).rows, given))
    if points is not None:
        _tell_apart(found, points[0], known, points[1])
    if unknown := [f"'{face}'" for face, rows in zip(given, found, strict=True) if not rows]:
        raise FacebenchError(
            f"not test faces of this dataset: {some(unknown)}; an id is like '{known[0]}'"
        )
    for face, rows in zip(given, found, strict=True):
        if len(rows) > 1:
            raise FacebenchError(f"'{face}' could be {some(known[r] for r in rows)}; say which")
    if repeated := [known[row] for row, n in Counter(rows[0] for rows in found).items() if n > 1]:
        raise FacebenchError(f"more than one prediction for {some(repeated)}")
    return np.array([rows[0] for rows in found])


def match(
    predictions: Predictions, faces: Faces, whole_subsets: bool = True
) -> tuple[Faces, str, Array]:
    """Return the faces that are covered, the scheme, and (faces, points, 2) in the faces' order.

    With `whole_subsets`, predictions must cover each subset wholly or not at all.
    """
    ids, shapes = zip(*predictions, strict=True)
    rows = match_ids(ids, faces.ids, (shapes, next(iter(faces.points.values()))))
    touched = np.isin(faces.subsets, np.unique(faces.subsets[rows]))
    missing = np.setdiff1d(np.flatnonzero(touched), rows)
    if whole_subsets and len(missing):
        raise FacebenchError(f"no prediction for {some(faces.ids[row] for row in missing)}")

    sizes = {scheme.points: name for name, scheme in reversed(faces.schemes.items())}
    usual = Counter(len(points) for _, points in predictions).most_common(1)[0][0]
    expected = [usual] if usual in sizes else sorted(sizes)
    if wrong := [f"{face} has {len(p)}" for face, p in predictions if len(p) not in expected]:
        raise FacebenchError(
            f"expected {' or '.join(map(str, expected))} points, but {some(wrong)}"
        )
    order = np.argsort(rows)
    covered = faces if len(rows) == len(faces) else faces.take(rows[order])
    official = faces.official or dict(Counter(faces.subsets.tolist()))
    points = np.stack([shapes[number] for number in order])
    return replace(covered, official=official), sizes[usual], points
