"""The Python interface for notebooks: load a dataset, score an array, plot CED curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facebench.datasets.base import open_dataset
from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError
from facebench.evaluation.comparison import require_same_protocol
from facebench.evaluation.metrics import THRESHOLD
from facebench.evaluation.prediction_files import as_points
from facebench.jobs.score import Scoring, score_file, score_predictions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load_dataset(
    name: str,
    split: str = "test",
    *,
    boxes: str | None = None,
    images: bool = True,
    **settings: Any,
) -> Faces:
    """Read a split. `settings` are the dataset's, such as `root`."""
    return open_dataset(name, **settings).load(split, boxes, images)


def score(
    predictions: Any,
    dataset: str,
    *,
    ids: Sequence[str] | None = None,
    origin: int | None = None,
    boxes: str | None = None,
    **settings: Any,
) -> Scoring:
    """Score a file, a mapping from id to points, or a (faces, points, 2) array with its `ids`.

    `boxes` says which boxes the predictions were made from.
    """
    labelled = open_dataset(dataset, **settings)
    if isinstance(predictions, str | Path):
        return score_file(Path(predictions), labelled, origin, boxes)
    if isinstance(predictions, Mapping):
        ids, predictions = list(predictions), list(predictions.values())
    if ids is None or len(ids) != len(predictions) or not len(ids):
        raise FacebenchError("an array needs an id for each face: ids=faces.ids")
    try:
        pairs = [
            (str(i), as_points(i, p) - (origin or 0)) for i, p in zip(ids, predictions, strict=True)
        ]
    except ValueError as error:
        raise FacebenchError(str(error)) from None
    return score_predictions(pairs, labelled, boxes)


def plot_ced(
    scorings: Mapping[str, Scoring],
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
        return plots.ced_plot(curves, str(first.protocol), "; ".join(first.notes), threshold)
