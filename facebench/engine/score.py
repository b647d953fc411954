"""Scores predictions that were made elsewhere."""

import warnings
from pathlib import Path
from typing import Any

from facebench.datasets.base import Dataset
from facebench.errors import FacebenchError
from facebench.evaluation.matching import find_slips, match
from facebench.evaluation.scores import UNKNOWN_BOXES, Scores, score_faces
from facebench.files import digest, slug
from facebench.formats.predictions import Predictions, read_predictions
from facebench.notes import TRAINING, Note
from facebench.records.evaluation import EVALUATIONS, write_evaluation
from facebench.records.provenance import provenance
from facebench.records.training import DEFAULT_VARIANT, Training, write_training


class SlipWarning(UserWarning):
    """The predictions would fit the labels better after a classic correction."""


def score_predictions(
    predictions: Predictions, dataset: Dataset, boxes: str | None = None
) -> Scores:
    """`boxes` says which boxes the predictions were made from. Only labels are read."""
    source = UNKNOWN_BOXES if boxes is None else dataset.box_source(boxes)
    faces, scheme, points = match(predictions, dataset.load(images=False))
    scores = score_faces(points, dataset, faces, scheme, source)
    for slip in find_slips(points, faces.points[scheme], faces.ids):
        warnings.warn(slip, SlipWarning, stacklevel=3)
    return scores


def score_file(
    path: Path, dataset: Dataset, origin: int | None = None, boxes: str | None = None
) -> Scores:
    return score_predictions(read_predictions(path, origin), dataset, boxes)


def save_scores(scores: Scores, name: str, runs: Path, dataset: dict[str, Any]) -> Path:
    """Keep a run record, so that these predictions join reports as the method `name`."""
    if not name.strip():
        raise FacebenchError("the name to save under is empty")
    training = Training(
        method=name,
        kind="predictions",
        code=digest(name, scores.ids, scores.points.tobytes()),
        notes=(Note("predicted_elsewhere", TRAINING),),
        provenance=provenance(),
    ).identified()
    protocol, run = scores.scores[-1].protocol, runs / training.name
    write_training(run, training)
    test = slug(f"{protocol.dataset} {protocol.boxes} {protocol.labels[:8]}")
    write_evaluation(run / EVALUATIONS / test, [(DEFAULT_VARIANT, scores)], dataset)
    return run
