"""The one rule for which runs belong in a cell: method, settings, training data and protocol.

`reproduce` plans the runs that pass it, and `report` shows the records that pass it.
"""

from typing import Any

from facebench.config.settings import at_budget, dotted
from facebench.datasets.base import open_dataset
from facebench.evaluation.scores import Protocol
from facebench.records.evaluation import Result
from facebench.records.training import Training
from facebench.tables.definitions import Column, Row
from facebench.tables.recipes import recipe_settings

INCIDENTAL = ("validation", "precision")
"""Run settings that make neither another method nor other data."""
OTHER_DATA = ("mix", "init_from")


def wanted_test(column: Column) -> tuple[object, ...]:
    """What a column asks of a protocol. It equals `measured_test` of the protocols that fit."""
    name, _ = open_dataset(column.dataset, **column.settings).labels(column.scheme or "")
    return name, column.subset, column.scheme, column.boxes, column.displacement, column.normalizer


def measured_test(protocol: Protocol) -> tuple[object, ...]:
    return (
        protocol.dataset,
        protocol.subset,
        protocol.scheme,
        protocol.boxes,
        protocol.displacement,
        protocol.normalizer,
    )


def training_sets(row: Row, column: Column) -> tuple[str, ...]:
    """The datasets that a cell's model may be trained on, the preferred one first."""
    return row.train or column.train or (column.dataset,)


def is_output_of(row: Row, result: Result) -> bool:
    """Whether a result is of the row's method and variant, made by the code that trained it."""
    if result.training.method != row.method or result.other_code:
        return False
    return result.variant == row.variant if row.variant else result.primary


def objection(row: Row, column: Column, training: Training) -> str:
    """Why a training of the row's method does not belong in a cell. Empty if it does."""
    if training.kind == "trained" and training.dataset not in training_sets(row, column):
        return f"was trained on {training.dataset}"
    if row.published is not None and has_other_data(column, training):
        return "was trained on other data than the paper's"
    recorded = dotted(training.settings) | training.changes
    if any(recorded.get(key) != value for key, value in _wanted(row, training).items()):
        return "has other settings"
    for key in _further_changes(row, training):
        if key not in INCIDENTAL and not _is_free(row, key):
            return "was trained on other data" if key in OTHER_DATA else "has other settings"
    return ""


def has_other_data(column: Column, training: Training) -> bool:
    """Whether it was trained here on more than, or other than, the column's training set."""
    if training.kind != "trained":
        return False
    elsewhere = training.dataset not in (column.train or (column.dataset,))
    return elsewhere or bool(training.mix or training.parent)


def free_changes(row: Row, training: Training) -> dict[str, Any]:
    """The values that a training has for the row's free settings, where they are not the usual."""
    changes = _further_changes(row, training)
    return {key: value for key, value in changes.items() if _is_free(row, key)}


def _wanted(row: Row, training: Training) -> dict[str, Any]:
    return dotted(at_budget(row.settings, training.budget))


def _further_changes(row: Row, training: Training) -> dict[str, Any]:
    """The changes that the row does not ask for, and that have not become the recipe since."""
    wanted, recipe = _wanted(row, training), recipe_settings(training.method, training.budget)
    return {
        key: value
        for key, value in training.changes.items()
        if key not in wanted and (key not in recipe or recipe[key] != value)
    }


def _is_free(row: Row, key: str) -> bool:
    return any(f"{key}.".startswith(f"{free}.") for free in row.free)
