"""Writes scored predictions as an evaluation record, and says whether one is still good."""

from pathlib import Path
from typing import Any

from facebench.errors import FacebenchError
from facebench.evaluation.scores import Score
from facebench.geometry import Array
from facebench.records.evaluation import (
    Evaluation,
    Outcome,
    read_evaluation,
    unit_mean_shape,
    write_evaluation,
)
from facebench.records.identity import source_digest
from facebench.records.provenance import provenance
from facebench.records.training import read_training
from facebench.registry import METRICS


def _plugin_metrics() -> dict[str, str]:
    added = [name for name in METRICS.names() if name not in METRICS.built_in]
    return {name: source_digest(METRICS.get(name)) for name in added}


def record_outcomes(
    folder: Path,
    scored: list[tuple[str, Array, list[Score]]],
    ids: list[str],
    dataset: dict[str, Any],
) -> None:
    """`scored` holds each output's variant, points and scores, the primary first."""
    outcomes = [
        Outcome(variant, scores, unit_mean_shape(points)) for variant, points, scores in scored
    ]
    predictions = [points for _, points, _ in scored]
    evaluation = Evaluation(outcomes, _plugin_metrics(), provenance())
    write_evaluation(folder, evaluation, ids, predictions, dataset)


def is_done(folder: Path) -> bool:
    """Whether an evaluation is there, whole, and made with the metrics that are now loaded."""
    try:
        read_training(folder.parent.parent)
        return read_evaluation(folder).metrics.items() >= _plugin_metrics().items()
    except FacebenchError:
        return False
