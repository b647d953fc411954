"""Normalisers and metrics. Errors are in per cent of the normalising distance, in float64."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from facebench.datasets.aflw2000 import YAW_SUBSETS
from facebench.geometry import Array
from facebench.schemes import Scheme

THRESHOLD = 10.0
CORE_METRICS = ("nme", "nme_low", "nme_high", "failure_rate", "auc")
FOUND = "found"
"""The metric that gives the share of the faces that were found, where some could be missed."""


def point_distances(predicted: Array, truth: Array) -> Array:
    """(..., 2) -> (...), in pixels. Written out, since `np.linalg.norm` is slow on pairs."""
    misses = predicted - truth
    distances: Array = np.sqrt(misses[..., 0] ** 2 + misses[..., 1] ** 2)
    return distances


def landmark_errors(predicted: Array, truth: Array, scheme: Scheme, normalizer: str) -> Array:
    """(faces, points, 2) in the image's frame -> (faces, points) errors, NaN where unlabelled."""
    truth = np.asarray(truth, np.float64)
    return 100 * point_distances(predicted, truth) / scheme.distance(truth, normalizer)[:, None]


def labelled_mean(values: Array, axis: int | None = None) -> Any:
    """The mean of what is not NaN. Where all is NaN, so is the mean."""
    labelled = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(labelled, values, 0).sum(axis) / labelled.sum(axis)


def nme(errors: Array) -> float:
    """The mean error of the faces that were found."""
    found = errors[np.isfinite(errors)]
    return float(found.mean()) if len(found) else float("nan")


def failure_rate(errors: Array, threshold: float = THRESHOLD) -> float:
    """Per cent of faces whose error is strictly above the threshold."""
    return float(100 * (errors > threshold).mean())


def auc(errors: Array, threshold: float = THRESHOLD) -> float:
    """The exact area under the CED curve up to the threshold, in per cent of the most possible."""
    return float(100 * np.maximum(0, 1 - errors / threshold).mean())


def ced(errors: Array, at: Array) -> Array:
    """Per cent of faces whose error is at most each value of `at`."""
    return 100 * np.searchsorted(np.sort(errors), at, side="right") / len(errors)


@dataclass(frozen=True)
class MetricInput:
    """What a registered metric gets, once for each subset and normaliser.

    `predicted` and `truth` are (faces, points, 2) in the image's frame. `errors` and `occluded`
    are (faces, points). `truth` and `errors` are NaN where a point is unlabelled, and faces that
    were not found are left out. `subsets` names each face's subset. A metric returns a number, or
    None where it does not apply.
    """

    predicted: Array
    truth: Array
    errors: Array
    occluded: Array | None
    scheme: Scheme
    subsets: Array | None = None


def _mean_where(scored: MetricInput, occluded: bool) -> float | None:
    if scored.occluded is None or not scored.occluded.any():
        return None
    chosen = scored.errors[(scored.occluded == occluded) & ~np.isnan(scored.errors)]
    return float(chosen.mean()) if len(chosen) else None


def nme_visible(scored: MetricInput) -> float | None:
    """The mean error of the points that are flagged as visible."""
    return _mean_where(scored, occluded=False)


def nme_occluded(scored: MetricInput) -> float | None:
    """The mean error of the points that are flagged as occluded."""
    return _mean_where(scored, occluded=True)


def nme_yaw_mean(scored: MetricInput) -> float | None:
    """The mean of the NMEs of AFLW2000-3D's three yaw subsets, as its papers report it."""
    if scored.subsets is None or not all(name in scored.subsets for name in YAW_SUBSETS):
        return None
    by_face = labelled_mean(scored.errors, axis=1)
    return float(np.mean([by_face[scored.subsets == name].mean() for name in YAW_SUBSETS]))
