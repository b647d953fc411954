"""The Python interface for notebooks: load a dataset, score predictions, compare scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from facebench.datasets.base import open_dataset
from facebench.datasets.faces import FULL, Faces
from facebench.engine.score import OriginError, is_record, score_file, score_predictions
from facebench.errors import FacebenchError
from facebench.evaluation import comparison
from facebench.evaluation.scores import Score, Scores, pick
from facebench.formats.entry import as_points
from facebench.formats.predictions import Predictions
from facebench.records.store import recorded_test


def load_dataset(
    name: str,
    split: str = "test",
    *,
    boxes: str | None = None,
    images: bool = True,
    **settings: Any,
) -> Faces:
    """Read a split. `settings` are the dataset's, such as `root`. `boxes` may name a detector."""
    if not images or boxes is None:
        return open_dataset(name, **settings).load(split, boxes, images)
    from facebench.engine.loader import Loader

    return Loader().faces({"name": name, **settings}, split, boxes, None)[1]


def score(
    predictions: Any,
    dataset: str,
    *,
    ids: Sequence[str] | None = None,
    origin: int | None = None,
    boxes: str | None = None,
    label_origin: int | None = None,
    **settings: Any,
) -> Scores:
    """Score a file, a run, a mapping from id to points, or a (faces, points, 2) array with `ids`.

    `boxes` says which boxes the predictions were made from. `origin` is that of the predictions,
    and `label_origin` the setting `origin` of the dataset `folder`.
    """
    if label_origin is not None:
        settings["origin"] = label_origin
    labelled = open_dataset(dataset, **settings)
    try:
        if isinstance(predictions, str | Path):
            return score_file(Path(predictions), labelled, origin, boxes)
        pairs = _pairs(predictions, ids, origin or 0)
        return score_predictions(pairs, labelled, boxes, 0 if origin is None else None)
    except OriginError as error:
        raise FacebenchError(error.advice("origin=", "label_origin=")) from None


def _pairs(predictions: Any, ids: Sequence[str] | None, origin: int) -> Predictions:
    if isinstance(predictions, Mapping):
        ids, predictions = list(predictions), list(predictions.values())
    if ids is None or len(ids) != len(predictions) or not len(ids):
        raise FacebenchError("an array needs an id for each face: ids=faces.ids")
    try:
        return [
            (str(face), as_points(face, points) - origin)
            for face, points in zip(ids, predictions, strict=True)
        ]
    except ValueError as error:
        raise FacebenchError(str(error)) from None


def compare(
    first: Score | Scores | Path | str,
    second: Score | Scores | Path | str,
    subset: str = FULL,
    normalizer: str | None = None,
) -> comparison.Comparison:
    """Say whether two results under one protocol differ, by paired bootstrap.

    A path is a run's folder, an evaluation's, or its predictions.npz. `subset` and `normalizer`
    choose among the scores of either that has several.
    """

    def chosen(given: Score | Scores | Path | str) -> Score:
        if isinstance(given, Score):
            return given
        if isinstance(given, Scores):
            return given.get(subset, normalizer)
        if not is_record(Path(given)):
            raise FacebenchError(f"{given}: it is no run's record; give facebench.score(...) of it")
        return pick([result.score for result in recorded_test(Path(given))], subset, normalizer)

    return comparison.compare(chosen(first), chosen(second))
