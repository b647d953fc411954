"""Runs and prediction files as the entries of a figure that belongs to no table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from facebench.datasets.base import open_dataset
from facebench.engine.score import is_record, score_file
from facebench.errors import FacebenchError, choose, require
from facebench.evaluation.comparison import require_same_protocol
from facebench.evaluation.scores import UNKNOWN_BOXES, Scores
from facebench.geometry import Array
from facebench.records.evaluation import PREDICTIONS_FILE, Result, read_points
from facebench.records.store import recorded_test
from facebench.records.training import DEFAULT_VARIANT, Training
from facebench.reporting.average import Average, distinct_labels
from facebench.reporting.frame import average_seeds, results_frame
from facebench.reporting.rankings import Entry

Given = tuple[str, Path | Scores]
"""A label, which may be empty, and a run, a prediction file or scores."""


@dataclass
class Sources:
    """Prediction files are scored on `dataset` (its name and settings), or else on the runs'.

    `boxes` says which boxes they were made from. `origins` has one for all of them, or one each.
    """

    dataset: dict[str, Any] | None = None
    boxes: str | None = None
    origins: Sequence[int] = ()
    _outside: dict[str, Scores] = field(default_factory=dict)

    def entries(
        self, given: Sequence[Given], subset: str, normalizer: str | None, threshold: float
    ) -> list[Entry]:
        """In the order given, under one protocol. Seeds of one model are taken together."""
        require(bool(given), "give at least one run or set of predictions")
        tests = self._read(given)
        if normalizer is None:
            normalizer = next(r for r in tests[0] if r.own_normalizer).score.protocol.normalizer
        chosen = [_select(results, subset, normalizer) for results in tests]
        order = [result.model for result in chosen]
        names = {r.model: label for (label, _), r in zip(given, chosen, strict=True) if label}
        distinct = {(r.model, r.training.seed, r.score.protocol): r for r in chosen}
        averages = average_seeds(results_frame(list(distinct.values()), threshold))
        averages.sort(key=lambda average: order.index(average.first.model))
        if len({average.protocol.boxes == UNKNOWN_BOXES for average in averages}) > 1:
            raise FacebenchError(
                "these scores differ in boxes; say which boxes the outside predictions were made "
                "from (--boxes)"
            )
        require_same_protocol([average.first.score for average in averages])
        labels = [names.get(average.first.model, average.label) for average in averages]
        labels = distinct_labels(labels, [average.training for average in averages])
        return list(zip(labels, averages, strict=True))

    def _read(self, given: Sequence[Given]) -> list[list[Result]]:
        runs = {s: recorded_test(s) for _, s in given if isinstance(s, Path) and is_record(s)}
        files = [source for _, source in given if isinstance(source, Path) and source not in runs]
        require(len(self.origins) in (0, 1, len(files)), "give one origin, or one for each file")
        if self.dataset is None and runs:
            self.dataset = _dataset_of(next(iter(runs.values()))[0])
        tests = []
        for label, source in given:
            if isinstance(source, Scores):
                tests.append(self._as_results(label, source))
            elif source in runs:
                tests.append(runs[source])
            else:
                scores = self._score(source, files.index(source))
                tests.append(self._as_results(label or source.stem, scores))
        return tests

    def _score(self, file: Path, index: int) -> Scores:
        require(file.exists(), f"{file}: no such file or folder")
        if self.dataset is None:
            raise FacebenchError(f"{file} is not a run, so say which dataset it is of (--dataset)")
        origin = self.origins[index % len(self.origins)] if self.origins else None
        try:
            return score_file(file, open_dataset(**self.dataset), origin, self.boxes)
        except FacebenchError as error:
            raise FacebenchError(f"{file}: {str(error).removeprefix(f'{file}: ')}") from None

    def _as_results(self, name: str, scores: Scores) -> list[Result]:
        code = str(len(self._outside) + 1)
        self._outside[code] = scores
        training = Training(method=name, kind="predictions", id=code, code=code)
        return [
            Result(
                training=training,
                variant=DEFAULT_VARIANT,
                score=score,
                primary=True,
                own_normalizer=score.protocol.normalizer == scores.scores[0].protocol.normalizer,
                other_code="",
                metric_code={},
                mean_shape=np.zeros(scores.points.shape[1:]),
                folder=Path(),
                output=0,
                created="",
                latency=None,
            )
            for score in scores.scores
        ]

    def points(self, average: Average) -> dict[str, Array]:
        """The first seed's (points, 2) predictions by face, in the image's frame."""
        if scores := self._outside.get(average.training.code):
            return dict(zip(scores.ids, scores.points, strict=True))
        return read_points(average.first.folder, average.first.output)[1]


def _dataset_of(result: Result) -> dict[str, Any]:
    """An archived record has lost its dataset's settings."""
    if (result.folder / PREDICTIONS_FILE).exists():
        return read_points(result.folder, result.output)[0]
    return {"name": result.score.protocol.dataset}


def _select(results: list[Result], subset: str, normalizer: str) -> Result:
    found = {(r.score.protocol.subset, r.score.protocol.normalizer): r for r in results}
    choose("subset", subset, dict.fromkeys(name for name, _ in found))
    choose("normalizer", normalizer, dict.fromkeys(name for _, name in found))
    return found[subset, normalizer]
