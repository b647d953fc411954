"""Results and CED curves for notebooks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from facebench.evaluation.comparison import require_same_protocol
from facebench.evaluation.metrics import THRESHOLD
from facebench.evaluation.scores import Scores
from facebench.notes import describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_ced(
    scorings: Mapping[str, Scores],
    subset: str = "full",
    normalizer: str = "inter_ocular",
    threshold: float = THRESHOLD,
) -> "Figure":
    """CED curves by name. They must share one protocol."""
    from facebench.reporting import plots

    scores = {name: scoring.get(subset, normalizer) for name, scoring in scorings.items()}
    require_same_protocol(list(scores.values()))
    first = next(iter(scores.values()))
    curves = [(name, each.errors) for name, each in scores.items()]
    with plots.style():
        return plots.ced_plot(curves, str(first.protocol), describe(first.notes), threshold)
