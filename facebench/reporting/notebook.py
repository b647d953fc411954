"""Results and CED curves for notebooks."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from facebench.datasets.faces import FULL
from facebench.errors import FacebenchWarning, choose
from facebench.evaluation.metrics import THRESHOLD
from facebench.evaluation.scores import Scores
from facebench.reporting.figures import ced_drawing
from facebench.reporting.frame import RESULT, finished_runs, results_frame
from facebench.reporting.sources import Sources

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def results(*folders: str | Path, threshold: float = THRESHOLD) -> pd.DataFrame:
    """The records at or below some folders: a row for each run, variant, subset and normaliser.

    Rows with one `model`, `variant` and protocol differ only in their seed.
    """
    found, problems = finished_runs([Path(folder).expanduser() for folder in folders or ["runs"]])
    for problem in problems:
        warnings.warn(f"left out: {problem}", FacebenchWarning, stacklevel=2)
    return results_frame(found, threshold).drop(columns=RESULT)


def plot_ced(
    scorings: Mapping[str, Scores | str | Path] | Sequence[str | Path],
    subset: str = FULL,
    normalizer: str | None = None,
    threshold: float = THRESHOLD,
    *,
    colors: Mapping[str, str] | None = None,
    range: tuple[float, float] | None = None,
) -> "Figure":
    """CED curves of scores or runs, which must share one protocol. A mapping's keys label them.

    `colors` are by label, and `range` gives the ends of the error axis in per cent.
    """
    labelled = scorings.items() if isinstance(scorings, Mapping) else [("", s) for s in scorings]
    given = [
        (str(label), source if isinstance(source, Scores) else Path(source).expanduser())
        for label, source in labelled
    ]
    entries = Sources().entries(given, subset, normalizer, threshold)
    for label in colors or {}:
        choose("curve", label, [name for name, _ in entries])
    return ced_drawing("ced", entries, colors, range).figure()
