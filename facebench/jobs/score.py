"""Scores predictions that were made elsewhere."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facebench.datasets.base import Dataset
from facebench.errors import FacebenchError
from facebench.evaluation.matching import find_slips, match
from facebench.evaluation.prediction_files import Predictions, read_predictions
from facebench.evaluation.scores import UNKNOWN_BOXES, Score, score_faces
from facebench.files import digest, slug
from facebench.geometry import Array
from facebench.jobs.outcomes import record_outcomes
from facebench.records.evaluation import EVALUATIONS
from facebench.records.provenance import provenance
from facebench.records.training import DEFAULT_VARIANT, Training, write_training


class SlipWarning(UserWarning):
    """The predictions would fit the labels better after a classic correction."""


@dataclass(frozen=True)
class Scoring:
    """`points` are (faces, points, 2), for `ids`. `scores` has each subset and normaliser."""

    ids: list[str]
    points: Array
    scores: list[Score]

    def get(self, subset: str = "full", normalizer: str = "inter_ocular") -> Score:
        found = {(s.protocol.subset, s.protocol.normalizer): s for s in self.scores}
        if (subset, normalizer) not in found:
            raise FacebenchError(f"no score for {subset}, {normalizer}; there are {list(found)}")
        return found[subset, normalizer]

    def __repr__(self) -> str:
        from facebench.reporting.terminal import scores_table

        return scores_table(self.scores)

    def save(self, name: str, runs: Path, dataset: dict[str, Any]) -> Path:
        """Keep a run record, so that these predictions join reports as the method `name`."""
        if not name.strip():
            raise FacebenchError("the name to save under is empty")
        family = digest(name, self.ids, self.points.tobytes())
        training = Training(name, family, ("predicted elsewhere",), provenance=provenance())
        protocol, run = self.scores[-1].protocol, runs / training.name
        write_training(run, training)
        folder = (
            run / EVALUATIONS / slug(f"{protocol.dataset} {protocol.boxes} {protocol.labels[:8]}")
        )
        record_outcomes(folder, [(DEFAULT_VARIANT, self.points, self.scores)], self.ids, dataset)
        return run


def score_predictions(
    predictions: Predictions, dataset: Dataset, boxes: str | None = None
) -> Scoring:
    """`boxes` says which boxes the predictions were made from. Only labels are read."""
    source = UNKNOWN_BOXES if boxes is None else dataset.box_source(boxes)
    faces, scheme, points = match(predictions, dataset.load(images=False))
    scores = score_faces(points, dataset, faces, scheme, source)
    for slip in find_slips(points, faces.points[scheme], faces.ids):
        warnings.warn(slip, SlipWarning, stacklevel=3)
    return Scoring(faces.ids, points, scores)


def score_file(
    path: Path, dataset: Dataset, origin: int | None = None, boxes: str | None = None
) -> Scoring:
    return score_predictions(read_predictions(path, origin), dataset, boxes)
