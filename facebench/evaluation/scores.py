"""Scores: errors together with the protocol under which they were measured."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import FULL, Faces
from facebench.errors import FacebenchError, some
from facebench.evaluation import metrics
from facebench.evaluation.bootstrap import mean_interval
from facebench.evaluation.metrics import CORE_METRICS, NORMALIZERS, THRESHOLD, Scored
from facebench.geometry import Array
from facebench.registry import METRICS

UNKNOWN_BOXES = "unknown"


@dataclass(frozen=True)
class Protocol:
    """A test. Two numbers may be compared only if their protocols are equal.

    `labels` is a hash of the faces' ids and labels, and `inputs` one of their images and boxes, so
    a reduced or edited copy is another test. Predictions made elsewhere have no `inputs`.
    """

    dataset: str
    subset: str
    faces: int
    labels: str
    inputs: str
    scheme: str
    boxes: str
    displacement: float
    normalizer: str

    @property
    def conditions(self) -> str:
        scheme = f"{self.scheme} points" if self.scheme.isdigit() else f"scheme {self.scheme}"
        moved = f" displaced by {self.displacement:g}" if self.displacement else ""
        return f"{scheme}, {self.boxes.replace('_', '-')} boxes{moved}"

    def __str__(self) -> str:
        faces = f"{self.dataset} {self.subset}, {self.faces} faces"
        return f"{faces}, {self.conditions}, {NORMALIZERS[self.normalizer]}"


@dataclass(frozen=True, eq=False)
class Score:
    """`errors` has one mean error for each of `ids`, and `landmarks` one for each point."""

    protocol: Protocol
    ids: Array
    errors: Array
    landmarks: Array
    interval: tuple[float, float]
    metrics: dict[str, float]
    notes: tuple[str, ...]

    @property
    def nme(self) -> float:
        return float(self.errors.mean())

    def figures(self, threshold: float = THRESHOLD) -> dict[str, float]:
        core = (
            self.nme,
            *self.interval,
            metrics.failure_rate(self.errors, threshold),
            metrics.auc(self.errors, threshold),
        )
        return dict(zip(CORE_METRICS, core, strict=True)) | self.metrics

    def row(self, threshold: float = THRESHOLD) -> dict[str, Any]:
        """The protocol and the figures, as plain values."""
        extra = {"threshold": threshold, "notes": "; ".join(self.notes)}
        return vars(self.protocol) | self.figures(threshold) | extra

    def __repr__(self) -> str:
        low, high = self.interval
        notes = "".join(f"; {note}" for note in self.notes)
        return f"NME {self.nme:.3f} [{low:.3f}, {high:.3f}] ({self.protocol}{notes})"


def score_faces(
    predicted: Array,
    dataset: Dataset,
    faces: Faces,
    scheme: str,
    boxes: str = UNKNOWN_BOXES,
    displacement: float = 0.0,
) -> list[Score]:
    """Score (faces, points, 2) predictions, in the faces' order, on each subset and normaliser."""
    ids, truth, definition = np.array(faces.ids), faces.points[scheme], faces.schemes[scheme]
    if (broken := ~np.isfinite(predicted).all((1, 2))).any():
        raise FacebenchError(f"the predictions are NaN or infinite for {some(ids[broken])}")
    names = metrics.normalizers_of(definition)
    errors = np.stack(
        [metrics.landmark_errors(predicted, truth, definition, name) for name in names]
    )
    test_set, label_notes = dataset.labels(scheme)
    flagged = faces.occluded if scheme == next(iter(faces.schemes)) else None

    scores = []
    for subset, rows in subsets(faces).items():
        part = faces.take(rows)
        hashes = part.label_digest(scheme), part.input_digest()
        by_face = errors[:, rows].mean(-1)
        official = sum(faces.official.values()) if subset == FULL else faces.official.get(subset)
        count = (
            [f"{len(rows)}/{official} test faces"] if official not in (0, None, len(rows)) else []
        )
        for i, (low, high) in enumerate(mean_interval(by_face).tolist()):
            occluded = None if flagged is None else flagged[rows]
            scored = Scored(
                predicted[rows], part.points[scheme], errors[i, rows], occluded, definition
            )
            scores.append(
                Score(
                    Protocol(
                        test_set, subset, len(rows), *hashes, scheme, boxes, displacement, names[i]
                    ),
                    ids[rows],
                    by_face[i],
                    scored.errors.mean(0),
                    (low, high),
                    _registered_metrics(scored),
                    (*faces.notes, *label_notes, *count),
                )
            )
    return scores


def subsets(faces: Faces) -> dict[str, Array]:
    """The rows of each subset, then of `full` unless a whole subset is absent."""
    found = {
        name: np.flatnonzero(faces.subsets == name)
        for name in dict.fromkeys(faces.subsets.tolist())
    }
    return found | {FULL: np.arange(len(faces))} if set(faces.official) <= set(found) else found


def _registered_metrics(scored: Scored) -> dict[str, float]:
    if taken := set(METRICS.names()) & {*CORE_METRICS, *(f.name for f in fields(Protocol))}:
        raise FacebenchError(f"a metric cannot be named {some(taken)}")
    values = {name: METRICS.get(name)(scored) for name in METRICS.names()}
    return {name: float(value) for name, value in values.items() if value is not None}
