"""Scores: errors together with the protocol under which they were measured."""

import warnings
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from facebench.datasets.base import Dataset
from facebench.datasets.faces import FULL, Faces
from facebench.errors import FacebenchError, FacebenchWarning, some
from facebench.evaluation import metrics
from facebench.evaluation.bootstrap import mean_interval
from facebench.evaluation.metrics import CORE_METRICS, FOUND, THRESHOLD, MetricInput
from facebench.files import digest
from facebench.geometry import Array, is_finite
from facebench.notes import Note, describe
from facebench.registry import METRICS
from facebench.schemes import NORMALIZERS, SCHEMES, Scheme

UNKNOWN_BOXES = "unknown"


def scheme_words(scheme: str) -> str:
    return f"{scheme} points" if scheme.isdigit() else f"scheme {scheme}"


def box_words(source: str) -> str:
    return f"{source.replace('_', '-')} boxes"


@dataclass(frozen=True)
class Protocol:
    """A test. Two numbers may be compared only if their protocols are equal.

    `labels` is a hash of the faces' ids, points and visibility flags, and of a scheme file's
    content. `inputs` is one of their images and boxes, so a reduced or edited copy is another test.
    Predictions made elsewhere have no `inputs`.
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
        moved = f" displaced by {self.displacement:g}" if self.displacement else ""
        return f"{scheme_words(self.scheme)}, {box_words(self.boxes)}{moved}"

    def __str__(self) -> str:
        faces = f"{self.dataset} {self.subset}, {self.faces} faces"
        return f"{faces}, {self.conditions}, {NORMALIZERS[self.normalizer]}"


@dataclass(frozen=True, eq=False)
class Score:
    """`errors` has one mean error for each of `ids`, and `landmarks` one for each point.

    A face that was not found has an infinite error. It counts as a failure, and is left out of the
    NME and its `interval`.
    """

    protocol: Protocol
    ids: Array
    errors: Array
    landmarks: Array
    interval: tuple[float, float]
    metrics: dict[str, float]
    notes: tuple[Note, ...]

    @property
    def nme(self) -> float:
        return metrics.nme(self.errors)

    def figures(self, threshold: float = THRESHOLD) -> dict[str, float]:
        return {
            "nme": self.nme,
            "nme_low": self.interval[0],
            "nme_high": self.interval[1],
            "failure_rate": metrics.failure_rate(self.errors, threshold),
            "auc": metrics.auc(self.errors, threshold),
            **self.metrics,
        }

    def row(self, threshold: float = THRESHOLD) -> dict[str, Any]:
        """The protocol and the figures, as plain values."""
        extra = {"threshold": threshold, "notes": describe(self.notes)}
        return vars(self.protocol) | self.figures(threshold) | extra

    def __repr__(self) -> str:
        low, high = self.interval
        notes = f"; {describe(self.notes)}" if self.notes else ""
        return f"NME {self.nme:.3f} [{low:.3f}, {high:.3f}] ({self.protocol}{notes})"


@dataclass(frozen=True, eq=False)
class Scores:
    """One set of predictions, and its `Score` on each subset under each normaliser.

    `points` are (faces, points, 2), for `ids`. The dataset's own normaliser comes first.
    """

    ids: list[str]
    points: Array
    scores: list[Score]

    def get(self, subset: str = FULL, normalizer: str | None = None) -> Score:
        return pick(self.scores, subset, normalizer)

    def __repr__(self) -> str:
        from facebench.evaluation.text import scores_table

        return scores_table(self.scores)


def pick(scores: list[Score], subset: str = FULL, normalizer: str | None = None) -> Score:
    """One of the scores of one set of predictions: by default, under the first's normaliser."""
    found = {(score.protocol.subset, score.protocol.normalizer): score for score in scores}
    normalizer = normalizer or scores[0].protocol.normalizer
    if (subset, normalizer) not in found:
        raise FacebenchError(f"no score for {subset}, {normalizer}; there are {list(found)}")
    return found[subset, normalizer]


def score_faces(
    predicted: Array,
    dataset: Dataset,
    faces: Faces,
    scheme: str,
    boxes: str = UNKNOWN_BOXES,
    displacement: float = 0.0,
    found: Array | None = None,
) -> Scores:
    """Score (faces, points, 2) predictions, in the faces' order.

    `found` flags the faces that were found, where some could be missed.
    """
    ids, definition = np.array(faces.ids), faces.schemes[scheme]
    scored = np.ones(len(faces), bool) if found is None else found
    broken = scored & ~is_finite(predicted)
    if broken.any():
        raise FacebenchError(f"the predictions are NaN or infinite for {some(ids[broken])}")
    normalizers = _usable_normalizers(faces, scheme)
    errors = np.stack(
        [
            metrics.landmark_errors(predicted, faces.points[scheme], definition, normalizer)
            for normalizer in normalizers
        ]
    )
    by_face = np.where(scored, metrics.labelled_mean(errors, axis=-1), np.inf)
    test_set, label_notes = dataset.labels(scheme)

    scores = []
    for subset, rows in faces.rows_by_subset().items():
        part = faces if len(rows) == len(faces) else faces.take(rows)
        hits = rows[scored[rows]]
        shown = slice(None) if len(hits) == len(faces) else hits  # A slice copies nothing.
        labels, inputs = protocol_labels(part, scheme), part.input_digest()
        notes = (*faces.notes, *label_notes, *_count_notes(part, scheme, subset))
        intervals = mean_interval(by_face[:, hits]).tolist()
        flags = _flags(faces, scheme)
        for index, normalizer in enumerate(normalizers):
            given = MetricInput(
                predicted=predicted[shown],
                truth=faces.points[scheme][shown],
                errors=errors[index, shown],
                occluded=None if flags is None else flags[shown],
                scheme=definition,
                subsets=faces.subsets[shown],
            )
            extra = _registered_metrics(given) if len(hits) else {}
            if found is not None:
                extra[FOUND] = 100 * len(hits) / len(rows)
            protocol = Protocol(
                dataset=test_set,
                subset=subset,
                faces=len(rows),
                labels=labels,
                inputs=inputs,
                scheme=scheme,
                boxes=boxes,
                displacement=displacement,
                normalizer=normalizer,
            )
            score = Score(
                protocol=protocol,
                ids=ids[rows],
                errors=by_face[index, rows],
                landmarks=metrics.labelled_mean(given.errors, axis=0),
                interval=tuple(intervals[index]),
                metrics=extra,
                notes=notes,
            )
            scores.append(score)
    return Scores(faces.ids, predicted, scores)


def protocol_labels(faces: Faces, scheme: str) -> str:
    """The `labels` of a protocol on these faces."""
    labels = with_scheme(faces.label_digest(scheme), faces.schemes[scheme])
    flags = _flags(faces, scheme)
    if flags is not None and flags.any():
        return digest(labels, flags.tobytes())
    return labels


def with_scheme(labels: str, scheme: Scheme) -> str:
    """A built-in scheme's name says what it is. Two users' files may share a name."""
    return labels if scheme.name in SCHEMES else digest(labels, asdict(scheme))


def _flags(faces: Faces, scheme: str) -> Array | None:
    return faces.occluded if scheme == next(iter(faces.schemes)) else None


def _usable_normalizers(faces: Faces, scheme: str) -> list[str]:
    """The dataset's own, then the others that every face has the labels for."""
    definition, usable = faces.schemes[scheme], [faces.normalizer]
    for name in definition.normalizers:
        if name == faces.normalizer:
            continue
        lacking = ~(definition.distance(faces.points[scheme], name) > 0)
        if lacking.any():
            warnings.warn(
                f"no {NORMALIZERS[name]} figures: the points of that distance are unlabelled or "
                f"coincide in {some(np.array(faces.ids)[lacking])}",
                FacebenchWarning,
                stacklevel=2,
            )
        else:
            usable.append(name)
    return usable


def _count_notes(part: Faces, scheme: str, subset: str) -> list[Note]:
    notes = []
    official = part.official_size(subset)
    if official not in (None, len(part)):
        notes.append(Note("partial", values={"count": len(part), "official": official}))
    if not part.labelled(scheme).all():
        notes.append(Note("unlabelled"))
    return notes


def _registered_metrics(given: MetricInput) -> dict[str, float]:
    reserved = {*CORE_METRICS, FOUND, *(field.name for field in fields(Protocol))}
    if taken := reserved.intersection(METRICS.names()):
        raise FacebenchError(f"a metric cannot be named {some(taken)}")
    values = {name: METRICS.get(name)(given) for name in METRICS.names()}
    return {name: float(value) for name, value in values.items() if value is not None}
