"""Puts results into a table's cells, by the rule in `tables.rule`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from facebench.evaluation.scores import Protocol
from facebench.reporting.average import Average, distinct_labels
from facebench.tables import rule
from facebench.tables.definitions import COSTS, Column, Row, Table
from facebench.tables.quotes import Quote, QuotedFigure, quotes_of
from facebench.tables.reasons import CellKey, Failure, command_for, no_record

HIGHER_IS_BETTER = ("auc", "found")


@dataclass(frozen=True)
class Records:
    """What tables are made from: the results, and what is known of those that are missing."""

    averages: Sequence[Average]
    threshold: float
    reasons: Mapping[CellKey, str] = field(default_factory=dict)
    failures: Sequence[Failure] = ()


@dataclass(eq=False)
class Line:
    """A row of ours at one budget and one value of its free settings, with its cells by column.

    Of a row's free settings only one value `competes`: the one that validation chose.
    """

    row: Row
    label: str
    cells: dict[str, Average] = field(default_factory=dict)
    competes: bool = True

    @property
    def first(self) -> Average:
        return next(iter(self.cells.values()))


@dataclass(frozen=True)
class ResultTable:
    """Each column has one protocol. `missing` says why a row's cell is empty, by their names."""

    table: Table
    quotes: list[Quote]
    lines: list[Line]
    protocols: dict[str, Protocol]
    missing: dict[tuple[str, str], str]
    threshold: float

    def figure(self, line: Line, column: Column) -> tuple[float, float]:
        """A cell's mean and standard deviation over the seeds, or NaN."""
        if column.title not in line.cells:
            return math.nan, math.nan
        return line.cells[column.title].figure(column.metric, column.threshold)

    def has_ours(self, column: Column) -> bool:
        return any(not math.isnan(self.figure(line, column)[0]) for line in self.lines)

    def entries(self, title: str) -> Iterator[tuple[Line, Average]]:
        """The lines that have a result in a column."""
        return ((line, line.cells[title]) for line in self.lines if title in line.cells)

    def published(self, row: Row, column: Column) -> QuotedFigure | None:
        """The figure that a cell reproduces."""
        for quote in self.quotes:
            if quote.row.name == row.published and column.title in quote.figures:
                return quote.figures[column.title]
        return None

    def difference(self, line: Line, column: Column) -> float:
        """Ours minus published, or NaN where the two do not compare."""
        quoted, average = self.published(line.row, column), line.cells.get(column.title)
        if quoted is None or average is None or quoted.caveat(column, self.threshold):
            return math.nan
        if unlike_published(average, column) or average.training.kind == "pretrained":
            return math.nan
        return self.figure(line, column)[0] - quoted.value


def unlike_published(average: Average, column: Column) -> str:
    """Why one of our figures does not compare with a paper's. Empty if it does."""
    if column.metric in COSTS:
        return ""
    if average.has_note("partial"):
        return "on a part of the test set"
    if average.found < 100 and column.metric != "found":
        return "with faces that were not found"
    return ""


def fill(table: Table, records: Records) -> ResultTable:
    by_test = defaultdict(list)
    for average in records.averages:
        by_test[rule.measured_test(average.protocol)].append(average)
    tested = {column.title: by_test[rule.wanted_test(column)] for column in table.columns}
    rows = list(table.rows)
    if table.every_method:
        rows += _further_rows(table, tested)

    protocols, missing = {}, {}
    fitting: dict[str, dict[str, list[Average]]] = {row.label: {} for row in rows}
    for column in table.columns:
        wanting = [row for row in rows if row.has(column)]
        found = {row.label: _fitting(row, column, tested[column.title]) for row in wanting}
        if everything := [average for averages in found.values() for average in averages]:
            protocols[column.title] = _leading_protocol(everything)
        for row in wanting:
            kept = [a for a in found[row.label] if a.protocol == protocols[column.title]]
            fitting[row.label][column.title] = kept
            if not kept:
                why = _why_empty(table, row, column, tested[column.title], records)
                missing[row.label, column.title] = why

    lines = [line for row in rows for line in _lines(table, row, fitting[row.label])]
    labels = distinct_labels(
        [line.label for line in lines], [line.first.training for line in lines]
    )
    for line, label in zip(lines, labels, strict=True):
        line.label = label
    filled = ResultTable(table, quotes_of(table), lines, protocols, missing, records.threshold)
    return _ranked(filled) if table.every_method else filled


def _fitting(row: Row, column: Column, tested: list[Average]) -> list[Average]:
    return [
        average
        for average in tested
        if rule.is_output_of(row, average.first)
        and not rule.objection(row, column, average.training)
    ]


def _further_rows(table: Table, tested: dict[str, list[Average]]) -> list[Row]:
    """One row for each method that fills none: its recipe, else what validation chose."""
    candidates = defaultdict(list)
    shown = set()
    for column in table.columns:
        shown |= {row.method for row in table.rows if _fitting(row, column, tested[column.title])}
        for average in tested[column.title]:
            if average.first.primary and not average.first.other_code:
                order = (rule.has_other_data(column, average.training), average.preference())
                candidates[average.training.method].append((order, average, column))
    rows, taken = [], {row.label for row in table.rows}
    for method in sorted(candidates.keys() - shown):
        _, chosen, column = min(candidates[method], key=lambda candidate: candidate[0])
        row = Row(label=chosen.label, method=method, settings=chosen.training.changes)
        if chosen.training.dataset not in ("", *rule.training_sets(row, column)):
            label = f"{row.label}, trained on {chosen.training.dataset}"
            row = replace(row, label=label, train=(chosen.training.dataset,))
        if row.label not in taken:
            rows.append(row)
    return rows


def _leading_protocol(averages: list[Average]) -> Protocol:
    """Among tests that differ only in their faces: the largest, then the last that a run met."""

    def lead(average: Average) -> tuple[int, bool, str]:
        created = max(result.created for result in average.results)
        return average.protocol.faces, average.training.kind != "predictions", created

    return max(averages, key=lead).protocol


def _lines(table: Table, row: Row, fitting: dict[str, list[Average]]) -> list[Line]:
    """A line for each budget and each value of the free settings, with one model in each cell."""
    lines: dict[tuple[str, str], Line] = {}
    for title, averages in fitting.items():
        column = table.column(title)
        for average in sorted(averages, key=lambda a: _cell_preference(row, column, a)):
            training = average.training
            free = replace(training, changes=rule.free_changes(row, training)).ablation
            line = Line(row, f"{row.label} ({free})" if free else row.label)
            lines.setdefault((training.budget, free), line).cells.setdefault(title, average)
    ordered = sorted(
        lines.values(), key=lambda line: (line.first.training.budget, line.first.preference())
    )
    budgets = set()
    for line in ordered:
        line.competes = line.first.training.budget not in budgets
        budgets.add(line.first.training.budget)
    return ordered


def _cell_preference(row: Row, column: Column, average: Average) -> tuple[Any, ...]:
    """Of several models that pass the rule, the first is the nearest to what `reproduce` trains."""
    training, datasets = average.training, rule.training_sets(row, column)
    return (
        average.is_older,
        datasets.index(training.dataset) if training.kind == "trained" else len(datasets),
        training.boxes != column.boxes,
        len(training.changes),
        -(training.faces or 0),
        -average.time,
        training.id,
    )


def _ranked(filled: ResultTable) -> ResultTable:
    """By the first column. A row's further settings stay below the one that competes."""
    first = filled.table.columns[0]
    sign = -1 if first.metric in HIGHER_IS_BETTER else 1
    ranks, rank = {}, math.inf
    for line in filled.lines:
        if line.competes:
            value = filled.figure(line, first)[0]
            rank = math.inf if math.isnan(value) else sign * value
        ranks[line] = rank
    return replace(filled, lines=sorted(filled.lines, key=lambda line: ranks[line]))


def _why_empty(
    table: Table, row: Row, column: Column, tested: list[Average], records: Records
) -> str:
    if planned := records.reasons.get((table.name, row.label, column.title)):
        return planned
    if _fitting(row, column, tested):
        return "its record is of other test faces or images (see summary.csv); evaluate it again"
    for failure in records.failures:
        if failure.is_of(row, column):
            return str(failure)
    for average in tested:
        if rule.is_output_of(row, average.first):
            cause = rule.objection(row, column, average.training)
            return f"the recorded run {cause}; run {command_for(table)}"
    return no_record(table, row, column)
