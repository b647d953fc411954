"""The Python interface for notebooks: load a dataset, score predictions, compare scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from facebench.datasets.base import open_dataset
from facebench.datasets.faces import Faces
from facebench.engine.score import score_file, score_predictions
from facebench.errors import FacebenchError
from facebench.evaluation.comparison import compare as compare
from facebench.evaluation.scores import Scores
from facebench.formats.predictions import as_points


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
) -> Scores:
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
