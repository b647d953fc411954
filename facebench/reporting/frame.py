"""The tidy frame of results that every table, figure and page is made from."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import pandas as pd

from facebench.errors import FacebenchError, some
from facebench.evaluation.metrics import CORE_METRICS
from facebench.evaluation.scores import Protocol
from facebench.files import spreadsheet_text
from facebench.records.evaluation import Result
from facebench.records.store import collect, with_inputs
from facebench.reporting.average import Average, with_validation
from facebench.reporting.summary import summary_row
from facebench.tables.reasons import read_failures
from facebench.tables.recipes import with_recipe_notes

PROTOCOL = [field.name for field in fields(Protocol)]
RESULT = "_result"
"""The column that holds each row's `Result`, with its per-face errors."""
COUNTS = ["seed", "train_faces", "train_samples", "threads", "parameters", "multiply_adds"]


def finished_runs(folders: Sequence[Path]) -> tuple[list[Result], list[str]]:
    """The results at or below some folders, and a message for each thing that was left out."""
    results, problems = collect(folders)
    if not results:
        failures = [f"{failure.file}: {failure.cause}" for failure in read_failures(folders)]
        lines = [f"no finished runs in {some(folders)}", *problems, *failures]
        raise FacebenchError("\n".join(lines))
    return results, problems


def results_frame(results: Sequence[Result], threshold: float) -> pd.DataFrame:
    """A row for each run, variant, subset and normaliser."""
    results = with_recipe_notes(with_inputs(results))
    frame = pd.DataFrame([summary_row(result, threshold) for result in results])
    frame[RESULT] = pd.Series(results, dtype=object)
    types = dict.fromkeys(COUNTS, "Int64") | {"train_seconds": "float", "latency_ms": "float"}
    order = ["dataset", "scheme", "boxes", "displacement", "method", "run"]
    return frame.astype(types).sort_values(order, ignore_index=True)


def average_seeds(frame: pd.DataFrame) -> list[Average]:
    """Take together the rows that differ in nothing but the seed."""
    results = frame[RESULT].tolist()
    added = dict.fromkeys(name for result in results for name in result.score.metrics)
    metrics = [*CORE_METRICS, *added]
    keyed = frame.assign(variant=[result.variant for result in results])
    groups = keyed.groupby(["model", "variant", *PROTOCOL], sort=False)
    # A metric that some seed lacks has no mean, rather than one over fewer seeds.
    complete = groups[metrics].count().eq(groups.size(), axis=0)
    means = groups[metrics].mean().where(complete).to_dict("records")
    spreads = groups[metrics].std().where(complete).to_dict("records")
    members: list[list[Result]] = [[] for _ in means]
    for number, result in zip(groups.ngroup().tolist(), results, strict=True):
        members[number].append(result)
    threshold = float(frame["threshold"].iloc[0])
    averages = [
        Average(sorted(seeds, key=lambda result: result.training.seed or 0), threshold, mean, sd)
        for seeds, mean, sd in zip(members, means, spreads, strict=True)
    ]
    return with_validation(averages)


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula stays text."""
    safe = frame.round(6)
    for name in safe.select_dtypes(exclude="number"):
        texts = [value for value in safe[name].unique() if isinstance(value, str)]
        escaped = {text: spreadsheet_text(text) for text in texts if spreadsheet_text(text) != text}
        if escaped:
            safe[name] = safe[name].replace(escaped)
    return safe.rename(columns=spreadsheet_text).to_csv(index=False, lineterminator="\n")
