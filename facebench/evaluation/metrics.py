"""Normalisers and metrics. Errors are in per cent of the normalising distance, in float64."""

from dataclasses import dataclass

import numpy as np

from facebench.errors import choose
from facebench.geometry import Array, box_side, extent
from facebench.schemes import Scheme

THRESHOLD = 10.0
NORMALIZERS = {"inter_ocular": "inter-ocular", "inter_pupil": "inter-pupil", "box": "box size"}
CORE_METRICS = ("nme", "nme_low", "nme_high", "failure_rate", "auc")


def normalizers_of(scheme: Scheme) -> list[str]:
    return [name for name in NORMALIZERS if name != "inter_pupil" or scheme.pupils]


def landmark_errors(predicted: Array, truth: Array, scheme: Scheme, normalizer: str) -> Array:
    """(faces, points, 2) in the image's frame -> (faces, points) errors."""
    truth = np.asarray(truth, np.float64)
    if choose("normalizer", normalizer, normalizers_of(scheme)) == "box":
        distances = box_side(extent(truth))
    else:
        distances = scheme.eye_distance(truth, pupils=normalizer == "inter_pupil")
    misses = predicted - truth
    return 100 * np.sqrt(misses[..., 0] ** 2 + misses[..., 1] ** 2) / distances[:, None]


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
class Scored:
    """What a registered metric gets, once for each subset and normaliser.

    `predicted` and `truth` are (faces, points, 2) in the image's frame. `errors` and `occluded`
    are (faces, points). A metric returns a number, or None where it does not apply.
    """

    predicted: Array
    truth: Array
    errors: Array
    occluded: Array | None
    scheme: Scheme


def _mean_where(scored: Scored, occluded: bool) -> float | None:
    if scored.occluded is None or not scored.occluded.any():
        return None
    chosen = scored.errors[scored.occluded == occluded]
    return float(chosen.mean()) if len(chosen) else None


def nme_visible(scored: Scored) -> float | None:
    """The mean error of the points that are flagged as visible."""
    return _mean_where(scored, occluded=False)


def nme_occluded(scored: Scored) -> float | None:
    """The mean error of the points that are flagged as occluded."""
    return _mean_where(scored, occluded=True)
