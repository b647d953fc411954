"""The classic slips in predictions. All points are (faces, points, 2) in the image's frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facebench.datasets.shapes import oddities
from facebench.errors import FacebenchError, some
from facebench.evaluation.metrics import labelled_mean, point_distances
from facebench.geometry import Array, box_side, extent, is_finite

SAMPLE = 5000
"""What is true of most faces shows in this many."""
FEW_FACES = 5


@dataclass(frozen=True)
class Shift:
    """Adding `pixels` to x and y lowers the error by the share `gain`.

    With `is_one_pixel`, the predictions lie about that far off, and not much further.
    """

    pixels: int
    gain: float
    is_one_pixel: bool

    def __str__(self) -> str:
        return f"the error is {self.gain:.0%} lower with {self.pixels:+d} pixel on x and y"


def _errors(predicted: Array, truth: Array) -> Array:
    distances = point_distances(predicted, truth)
    errors: Array = labelled_mean(distances, axis=-1) / box_side(extent(truth))
    return errors


def _finite_rows(predicted: Array) -> Array:
    """The faces to judge by. Whoever scores the others names them, or counts them as missed."""
    return np.flatnonzero(is_finite(predicted))


def _sample(predicted: Array, truth: Array) -> tuple[Array, Array]:
    rows = _finite_rows(predicted)
    rows = rows[:: len(rows) // SAMPLE + 1]
    return predicted[rows], truth[rows]


def refuse_other_frames(predicted: Array, truth: Array, ids: Sequence[str]) -> None:
    """Refuse predictions of which most are swapped, mirrored or elsewhere. A few just fail."""
    sample, labels = _sample(predicted, truth)
    if not len(sample):
        return
    if np.median(_errors(sample[..., ::-1], labels)) < 0.5 * np.median(_errors(sample, labels)):
        raise FacebenchError(
            "the predictions fit the labels far better with x and y swapped; write (x, y)"
        )
    if oddities(sample, labels).mirrored.mean() > 0.5:
        raise FacebenchError(
            "most of the predictions are mirrored: they fit the labels only with left and right "
            "exchanged. Left is the image's left, and flipping a face must also swap its points."
        )

    rows = _finite_rows(predicted)
    astray = np.concatenate(
        [
            _astray(predicted[some_rows], truth[some_rows])
            for some_rows in np.array_split(rows, len(rows) // SAMPLE + 1)
        ]
    )
    folders = np.array([ids[row].rpartition("/")[0] for row in rows])
    names, groups, counts = np.unique(folders, return_inverse=True, return_counts=True)
    lost = (np.bincount(groups, astray) > counts / 2) & (counts >= 10)
    if lost.any() or astray.mean() > 0.5:
        where = f" in {some(names[lost])}" if lost.any() and names[lost][0] else ""
        raise FacebenchError(
            f"the predictions are in another image frame: most{where} miss their face. "
            "They may be in crop coordinates, or for a resized or cropped copy of the images."
        )


def _astray(predicted: Array, truth: Array) -> Array:
    predicted = np.where(np.isnan(truth), np.nan, predicted)
    sides = box_side(extent(truth))
    off_centre = np.linalg.norm(labelled_mean(predicted - truth, axis=1), axis=-1) / sides
    scale = box_side(extent(predicted)) / sides
    return (off_centre > 0.5) | (scale < 0.5) | (scale > 2)


def find_shift(predicted: Array, truth: Array) -> Shift | None:
    """A shift of one pixel that clearly lowers the error, if there is one."""
    predicted, truth = _sample(predicted, truth)
    if not len(predicted):
        return None
    plain = _errors(predicted, truth)
    for pixels in (1, -1):
        gains = plain - _errors(predicted + pixels, truth)
        significant = gains.mean() > 4 * gains.std() / np.sqrt(len(gains))
        if not (significant and gains.mean() > 0.01 * plain.mean()):
            continue
        remainder = np.abs(np.nanmedian(truth - predicted, axis=(0, 1)) - pixels).max()
        # A few faces may all lean one way by chance, so their offset must be nearly exact.
        is_one_pixel = remainder < (0.9 if len(gains) >= FEW_FACES else 0.45)
        if is_one_pixel or len(gains) >= FEW_FACES:
            return Shift(pixels, gains.mean() / plain.mean(), bool(is_one_pixel))
    return None
