"""Paired comparisons of scores, which must share their protocol."""

from dataclasses import dataclass

import numpy as np

from facebench.errors import FacebenchError, some
from facebench.evaluation.bootstrap import mean_interval
from facebench.evaluation.metrics import nme
from facebench.evaluation.scores import Score


@dataclass(frozen=True)
class Comparison:
    """The first's NME minus the second's, with its 95% paired bootstrap interval."""

    difference: float
    low: float
    high: float

    @property
    def differs(self) -> bool:
        return self.low > 0 or self.high < 0

    def __str__(self) -> str:
        better = "first" if self.difference < 0 else "second"
        verdict = f"the {better} is better" if self.differs else "no clear difference"
        return f"{self.difference:+.3f} [{self.low:+.3f}, {self.high:+.3f}]: {verdict}"


def compare(first: Score, second: Score) -> Comparison:
    """Say whether two scores differ, by resampling the faces that both found."""
    require_same_protocol([first, second])
    both = np.isfinite(first.errors) & np.isfinite(second.errors)
    differences = first.errors[both] - second.errors[both]
    return Comparison(nme(differences), *mean_interval(differences).tolist())


def require_same_protocol(scores: list[Score]) -> None:
    """Predictions that were scored without images have no `inputs`, and fit any."""
    first = vars(max(scores, key=lambda score: bool(score.protocol.inputs)).protocol)
    for score in scores:
        other = vars(score.protocol) | {"inputs": score.protocol.inputs or first["inputs"]}
        if differ := [
            f"{key} ({first[key]}, {other[key]})" for key in first if first[key] != other[key]
        ]:
            raise FacebenchError(f"these scores are not comparable: they differ in {some(differ)}")
