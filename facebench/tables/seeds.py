"""Results that differ in nothing but the seed, taken together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facebench.evaluation.bootstrap import mean_interval
from facebench.evaluation.metrics import THRESHOLD
from facebench.evaluation.scores import Score
from facebench.geometry import Array
from facebench.records.evaluation import Result
from facebench.records.latency import Latency
from facebench.records.training import DEFAULT_VARIANT, Training


@dataclass(frozen=True, eq=False)
class Seeds:
    """One variant of one family of runs, under one protocol."""

    results: list[Result]

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def training(self) -> Training:
        return self.first.training

    @property
    def label(self) -> str:
        variant = self.first.variant_name
        return self.training.method + ("" if variant == DEFAULT_VARIANT else f" ({variant})")

    @property
    def latency(self) -> Latency | None:
        """Seeds share a network, so any that was timed speaks for all."""
        return next((result.latency for result in self.results if result.latency), None)

    @cached_property
    def score(self) -> Score:
        """Each face's error averaged over the seeds, with that mean's interval over the faces."""
        scores = [result.score for result in self.results]
        if len(scores) == 1:
            return scores[0]
        errors = np.mean([score.errors for score in scores], 0)
        landmarks = np.mean([score.landmarks for score in scores], 0)
        low, high = mean_interval(errors).tolist()
        return replace(scores[0], errors=errors, landmarks=landmarks, interval=(low, high))

    @property
    def pooled(self) -> Array:
        """All seeds' errors, whose CED is the mean of the seeds' curves."""
        return np.concatenate([result.score.errors for result in self.results])

    def figure(
        self, metric: str, threshold: float = THRESHOLD
    ) -> tuple[float, float | None] | None:
        """A metric's mean over the seeds and its standard deviation, if it was measured."""
        figures = [result.score.figures(threshold) for result in self.results]
        if not all(metric in figure for figure in figures):
            return None
        values = [figure[metric] for figure in figures]
        return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None

    def shown(self, metric: str, threshold: float = THRESHOLD, interval: bool = True) -> str:
        if (figure := self.figure(metric, threshold)) is None:
            return "not measured"
        text = f"{figure[0]:.2f}" + ("" if figure[1] is None else f" ± {figure[1]:.2f}")
        if metric == "nme" and interval:
            return text + " [{:.2f}, {:.2f}]".format(*self.score.interval)
        return text

    @property
    def trained(self) -> str:
        """What it was trained on, and for how many samples."""
        training, seeds = self.training, len(self.results)
        if training.kind != "trained":
            return "elsewhere"
        boxes = (
            "" if training.boxes == self.score.protocol.boxes else f" with {training.boxes} boxes"
        )
        effort = f"{training.samples:,} samples, {training.budget} budget"
        return f"{training.dataset}{boxes}, {effort}, {seeds} seed{'s' * (seeds > 1)}"


def by_family(results: Iterable[Result]) -> list[Seeds]:
    groups: dict[object, list[Result]] = {}
    for result in results:
        key = (result.training.family, result.variant, result.score.protocol)
        groups.setdefault(key, []).append(result)
    return [Seeds(sorted(group, key=lambda r: r.training.seed or 0)) for group in groups.values()]


def distinct(labelled: list[tuple[str, Seeds]]) -> list[tuple[str, Seeds]]:
    """Add to labels that repeat the budget and, if that is not enough, the family's hash."""
    for detail in (lambda s: s.training.budget, lambda s: s.training.family[:6]):
        labels = [label for label, _ in labelled]
        labelled = [
            (
                f"{label} [{detail(seeds)}]"
                if labels.count(label) > 1 and detail(seeds)
                else label,
                seeds,
            )
            for label, seeds in labelled
        ]
    return labelled
