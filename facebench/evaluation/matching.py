"""Joins someone's predictions to labelled faces by id, and catches the classic slips."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError, some
from facebench.formats.predictions import Predictions
from facebench.formats.pts import stem_key
from facebench.geometry import Array, box_side, extent


def _parts(face: str) -> tuple[str, ...]:
    """An id's path, without its extension, spaces, letter case or a spreadsheet's quote."""
    path = stem_key(unicodedata.normalize("NFC", face.strip().lstrip("'"))).replace("\\", "/")
    return tuple(part for part in path.split("/") if part not in ("", "."))


def match_ids(given: Sequence[str], known: Sequence[str]) -> Array:
    """The row in `known` of each given id: the same path, a longer one, or a unique ending."""
    exact = {face: row for row, face in enumerate(known)}
    whole, endings = defaultdict(list), defaultdict(list)
    if not exact.keys() >= set(given):
        for row, parts in enumerate(map(_parts, known)):
            whole[parts].append(row)
            for start in range(1, len(parts)):
                endings[parts[start:]].append(row)

    def candidates(face: str) -> list[int]:
        if face in exact:
            return [exact[face]]
        parts = _parts(face)
        tails = (parts[start:] for start in range(len(parts)))
        return next((whole[tail] for tail in tails if tail in whole), endings.get(parts, []))

    found = [candidates(face) for face in given]
    if unknown := [f"'{face}'" for face, rows in zip(given, found, strict=True) if not rows]:
        raise FacebenchError(
            f"not test faces of this dataset: {some(unknown)}; an id is like '{known[0]}'"
        )
    for face, rows in zip(given, found, strict=True):
        if len(rows) > 1:
            raise FacebenchError(f"'{face}' could be {some(known[r] for r in rows)}; give the path")
    if repeated := [known[row] for row, n in Counter(rows[0] for rows in found).items() if n > 1]:
        raise FacebenchError(f"more than one prediction for {some(repeated)}")
    return np.array([rows[0] for rows in found])


def match(predictions: Predictions, faces: Faces) -> tuple[Faces, str, Array]:
    """Return the faces that are covered, the scheme, and (faces, points, 2) in the faces' order.

    Predictions must cover each subset wholly or not at all.
    """
    rows = match_ids([face for face, _ in predictions], faces.ids)
    touched = np.isin(faces.subsets, np.unique(faces.subsets[rows]))
    if len(missing := np.setdiff1d(np.flatnonzero(touched), rows)):
        raise FacebenchError(f"no prediction for {some(faces.ids[row] for row in missing)}")

    sizes = {scheme.points: name for name, scheme in faces.schemes.items()}
    usual = Counter(len(points) for _, points in predictions).most_common(1)[0][0]
    expected = [usual] if usual in sizes else list(sizes)
    if wrong := [f"{face} has {len(p)}" for face, p in predictions if len(p) not in expected]:
        raise FacebenchError(
            f"expected {' or '.join(map(str, expected))} points, but {some(wrong)}"
        )
    order = np.argsort(rows)
    official = faces.official or dict(Counter(faces.subsets.tolist()))
    covered = replace(faces.take(rows[order]), official=official)
    return covered, sizes[usual], np.stack([predictions[i][1] for i in order])


def find_slips(predicted: Array, truth: Array, ids: Sequence[str]) -> list[str]:
    """Refuse predictions that are in another frame. Return warnings about lesser slips."""
    sides = box_side(extent(truth))

    def errors(points: Array) -> Array:
        return np.sqrt(((points - truth) ** 2).sum(-1)).mean(-1) / sides

    plain = errors(predicted)
    if np.median(errors(predicted[..., ::-1])) < 0.5 * np.median(plain):
        raise FacebenchError(
            "the predictions fit the labels far better with x and y swapped; write (x, y)"
        )

    off_centre = np.linalg.norm((predicted - truth).mean(1), axis=-1) / sides
    scale = box_side(extent(predicted)) / sides
    astray = (off_centre > 0.5) | (scale < 0.5) | (scale > 2)
    folders = np.array([face.rpartition("/")[0] for face in ids])
    names, groups, counts = np.unique(folders, return_inverse=True, return_counts=True)
    lost = (np.bincount(groups, astray) > counts / 2) & (counts >= 10)
    if lost.any() or astray.mean() > 0.5:
        where = f" in {some(names[lost])}" if lost.any() and names[lost][0] else ""
        raise FacebenchError(
            f"the predictions are in another image frame: most{where} miss their face. "
            "They may be in crop coordinates, or for a resized or cropped copy of the images."
        )

    for shift, origin in ((1, "lower"), (-1, "higher")):
        gains = plain - errors(predicted + shift)
        clear = gains.mean() > 4 * gains.std() / np.sqrt(len(gains))
        if clear and gains.mean() > 0.01 * plain.mean():
            return [
                f"the error is {gains.mean() / plain.mean():.0%} lower with {shift:+d} pixel "
                f"on x and y, so the origin may be {origin} than it was read as (see --origin). "
                "The figures are for the points as read."
            ]
    return []
