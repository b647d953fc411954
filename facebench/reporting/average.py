"""Results that differ in nothing but the seed, taken together."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from facebench.datasets.faces import VALIDATION
from facebench.evaluation.bootstrap import mean_interval
from facebench.evaluation.metrics import FOUND
from facebench.evaluation.scores import Protocol, Score, box_words
from facebench.geometry import Array
from facebench.records.evaluation import Result
from facebench.records.latency import Latency
from facebench.records.training import Training
from facebench.reporting.summary import in_words
from facebench.tables.recipes import OLDER_RECIPE


@dataclass(frozen=True, eq=False)
class Average:
    """One variant of one model under one protocol.

    `means` and `spreads` hold each metric's mean and standard deviation over the seeds, at
    `threshold`, or NaN. `validation` is the same model on its validation faces.
    """

    results: list[Result]
    threshold: float
    means: Mapping[Any, float]
    spreads: Mapping[Any, float]
    validation: "Average | None" = None

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def training(self) -> Training:
        return self.first.training

    @property
    def protocol(self) -> Protocol:
        return self.first.score.protocol

    @property
    def label(self) -> str:
        return label_of(self.first)

    @property
    def nme(self) -> float:
        """Infinite, and so ranked last, if no face was found."""
        return math.inf if math.isnan(self.means["nme"]) else self.means["nme"]

    @property
    def found(self) -> float:
        """Per cent of the faces that were found."""
        return sum(r.score.metrics.get(FOUND, 100) for r in self.results) / len(self.results)

    @property
    def latency(self) -> Latency | None:
        """Seeds share a network, so any that was timed speaks for all."""
        return next((result.latency for result in self.results if result.latency), None)

    @cached_property
    def remarks(self) -> list[str]:
        """What must be said beside its numbers."""
        notes = dict.fromkeys(note for result in self.results for note in result.notes)
        remarks = in_words(tuple(notes)).split("; ") if notes else []
        if self.found < 100:
            remarks.append(f"{self.found:.1f}% of the faces found")
        return remarks

    @property
    def is_older(self) -> bool:
        return OLDER_RECIPE in self.training.notes

    @property
    def time(self) -> float:
        """When its last seed was trained, in seconds."""
        created = max(result.training.created for result in self.results)
        return datetime.fromisoformat(created).timestamp() if created else 0.0

    def has_note(self, kind: str) -> bool:
        """Whether its test has a note of this kind."""
        return any(note.kind == kind for note in self.first.score.notes)

    @cached_property
    def score(self) -> Score:
        """Each face's error averaged over the seeds, with that mean's interval over the faces."""
        scores = [result.score for result in self.results]
        if len(scores) == 1:
            return scores[0]
        errors = np.mean([score.errors for score in scores], axis=0)
        landmarks = np.mean([score.landmarks for score in scores], axis=0)
        low, high = mean_interval(errors[np.isfinite(errors)]).tolist()
        return replace(scores[0], errors=errors, landmarks=landmarks, interval=(low, high))

    @property
    def pooled(self) -> Array:
        """All seeds' errors, whose CED is the mean of the seeds' curves."""
        return np.concatenate([result.score.errors for result in self.results])

    def figure(self, metric: str, threshold: float | None = None) -> tuple[float, float]:
        """A metric's or a cost's mean and standard deviation. NaN stands for what is unknown."""
        if metric == FOUND:
            return self.found, math.nan
        if metric in COST_OF:
            return COST_OF[metric](self), math.nan
        if threshold in (None, self.threshold) or metric not in self.means:
            return self.means.get(metric, math.nan), self.spreads.get(metric, math.nan)
        values = [r.score.figures(threshold).get(metric, math.nan) for r in self.results]
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else math.nan
        return float(np.mean(values)), spread

    def preference(self) -> tuple[Any, ...]:
        """Sorts one method's models with no look at their tests: the current recipe comes first,
        then the settings in the order of their validation errors, then the newest.
        """
        training, validation = self.training, self.validation
        # Errors on different validation faces do not compare, so each set keeps together.
        by_validation: tuple[Any, ...] = (1,)
        if validation is not None:
            faces = validation.protocol
            by_validation = (0, -faces.faces, faces.labels, faces.inputs, validation.nme)
        return (
            bool(self.first.other_code),
            not self.first.primary,
            bool(training.mix or training.parent),
            bool(training.changes),
            self.is_older,
            by_validation if training.changes else (),
            -self.time,
        )


def label_of(result: Result) -> str:
    """The method, with whatever sets this result apart from its recipe's primary variant."""
    is_usual = result.primary and not result.other_code
    difference = result.training.ablation if is_usual else result.variant_name
    method = result.training.method
    return f"{method} ({difference})" if difference else method


def _scaled(values: Sequence[float | None], unit: float) -> float:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) / unit if known else math.nan


COST_OF: dict[str, Callable[[Average], float]] = {
    "parameters": lambda a: _scaled([r.training.parameters for r in a.results], 1e6),
    "multiply_adds": lambda a: _scaled([r.training.multiply_adds for r in a.results], 1e6),
    "latency": lambda a: a.latency.median_ms if a.latency else math.nan,
    "training_time": lambda a: _scaled([r.training.seconds for r in a.results], 60),
}
COST_UNITS = {"parameters": "M", "multiply_adds": "M", "latency": "ms", "training_time": "min"}


def with_validation(averages: list[Average]) -> list[Average]:
    """Give each the validation result of its model and variant, under the dataset's normaliser."""
    validations: dict[object, Average] = {}
    for average in sorted(averages, key=lambda average: average.first.output):
        if average.protocol.subset == VALIDATION and average.first.own_normalizer:
            validations.setdefault((average.first.model, average.first.variant), average)
    if not validations:
        return averages
    return [
        replace(average, validation=validations.get((average.first.model, average.first.variant)))
        for average in averages
    ]


def common_remarks(averages: Sequence[Average]) -> list[str]:
    """The remarks that hold for all."""
    said = [average.remarks for average in averages]
    return [remark for remark in chain(*said[:1]) if all(remark in each for each in said)]


def distinct_labels(labels: Sequence[str], trainings: Sequence[Training]) -> list[str]:
    """Where labels repeat, add the first things that tell their trainings apart."""
    details: list[Callable[[Training], str]] = [
        lambda training: f"{training.budget} budget" if training.budget else "",
        lambda training: f"trained on {training.dataset}" if training.dataset else "",
        lambda training: box_words(training.boxes) if training.boxes else "",
        lambda training: str(OLDER_RECIPE) if OLDER_RECIPE in training.notes else "",
        lambda training: training.hardware.get("precision", ""),
        lambda training: f"{training.faces} faces" if training.faces else "",
        lambda training: training.created[:10],
        lambda training: f"run {training.id}",
    ]
    labels = list(labels)
    for detail in details:
        repeated = {label for label, count in Counter(labels).items() if count > 1}
        for label in repeated:
            rows = [row for row, other in enumerate(labels) if other == label]
            words = {row: detail(trainings[row]) for row in rows}
            if len(set(words.values())) > 1:
                for row in filter(words.get, rows):
                    labels[row] = f"{label}, {words[row]}"
    return labels
