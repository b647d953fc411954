"""How a record stands to its method's recipe. Nothing here builds a method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from facebench.config.recipes import built_in_recipe
from facebench.config.settings import at_budget, dotted
from facebench.errors import FacebenchError
from facebench.notes import TRAINING, Note
from facebench.records.evaluation import Result
from facebench.records.training import PIPELINE_VERSION, Training
from facebench.registry import METHODS

OLDER_RECIPE = Note("older_recipe", TRAINING)


@cache
def recipe_settings(method: str, budget: str) -> dict[str, Any]:
    """The dotted settings that a built-in recipe states. Empty for any other method or budget."""
    if method not in METHODS.built_in:
        return {}
    try:
        return dotted(at_budget(built_in_recipe(method).settings, budget))
    except FacebenchError:
        return {}


def with_recipe_notes(results: Sequence[Result]) -> list[Result]:
    """Mark short schedules and older recipes. A plug-in's newest code is its current one."""
    trainings = {id(result.training): result.training for result in results}
    by_age = sorted(trainings.values(), key=lambda training: training.created)
    newest_code = {_plug_in(training): training.code for training in by_age}
    marked = {}
    for key, training in trainings.items():
        notes = _schedule_notes(training)
        if _is_older(training, newest_code[_plug_in(training)]):
            notes.append(OLDER_RECIPE)
        if notes:
            marked[key] = replace(training, notes=(*training.notes, *notes))
    return [
        replace(result, training=marked[id(result.training)])
        if id(result.training) in marked
        else result
        for result in results
    ]


def _schedule_notes(training: Training) -> list[Note]:
    if training.kind != "trained" or training.method not in METHODS.built_in:
        return []
    whole = built_in_recipe(training.method).authors_samples
    if whole is None or training.samples is None or training.samples >= whole:
        return []
    percent = round(100 * training.samples / whole, 1)
    return [Note("short_schedule", TRAINING, {"percent": percent})]


def _plug_in(training: Training) -> tuple[str, str, str]:
    # A pretrained method's code includes its model file, which a setting may choose.
    chosen = training.ablation if training.kind == "pretrained" else ""
    return training.kind, training.method, chosen


def _is_older(training: Training, newest_code: str) -> bool:
    if training.kind == "predictions":
        return False
    if training.pipeline < PIPELINE_VERSION:
        return True
    if training.method not in METHODS.built_in:
        return training.code != newest_code
    if training.version < built_in_recipe(training.method).version:
        return True
    recorded = dotted(training.settings)
    return any(
        key not in training.changes and recorded.get(key) != value
        for key, value in recipe_settings(training.method, training.budget).items()
    )
