"""Fills a table's definition with results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from facebench.evaluation.scores import Protocol
from facebench.records.evaluation import Result
from facebench.tables.definitions import Column, Row, Table
from facebench.tables.seeds import Seeds, by_family

Reasons = Mapping[tuple[str, str, str], str]
"""Why a cell was not run, by its table's name, its row's label and its column's title."""


@dataclass
class Line:
    """A row of ours, with a cell for each column title that has a result."""

    row: Row
    label: str
    cells: dict[str, Seeds] = field(default_factory=dict)


@dataclass(frozen=True)
class Filled:
    """Each column has one protocol. `set_aside` counts results on other faces or labels."""

    table: Table
    lines: list[Line]
    protocols: dict[str, Protocol]
    set_aside: int


def _fits_column(result: Result, column: Column, test_set: str) -> bool:
    p = result.score.protocol
    wanted = (column.subset, column.normalizer, column.scheme, column.boxes, column.displacement)
    return (
        p.dataset == test_set
        and (p.subset, p.normalizer, p.scheme, p.boxes, p.displacement) == wanted
    )


def _fits_row(result: Result, row: Row) -> bool:
    training = result.training
    if training.method != row.method or not (
        result.variant == row.variant if row.variant else result.primary
    ):
        return False
    # A row's setting that equals the recipe's is no change, so compare the settings themselves.
    return set(training.changes) <= {*row.settings, *row.free} and all(
        training.changes.get(key, _setting(training.settings, key)) == value
        for key, value in row.settings.items()
    )


def _setting(settings: object, key: str) -> object:
    for part in key.split("."):
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings


def fill(table: Table, results: Sequence[Result]) -> Filled:
    """A row gets a line for each budget and each family of runs, so none are ever mixed."""
    in_column = {}
    for column in table.columns:
        test_set = column.test_set
        in_column[column.title] = [r for r in results if _fits_column(r, column, test_set)]
    if table.every_method:
        measured = [result for found in in_column.values() for result in found if result.primary]
        for result in sorted(measured, key=lambda r: (r.training.method, r.training.ablation)):
            if not any(_fits_row(result, row) for row in table.rows):
                method, ablation = result.training.method, result.training.ablation
                row = Row(
                    method + f" ({ablation})" * bool(ablation),
                    method,
                    None,
                    result.training.changes,
                )
                table = replace(table, rows=(*table.rows, row))

    protocols, set_aside = {}, 0
    for title, found in in_column.items():
        found = [r for r in found if any(_fits_row(r, row) for row in table.rows)]
        if found:
            protocols[title] = _leading_protocol(found)
        in_column[title] = [r for r in found if r.score.protocol == protocols[title]]
        set_aside += len(found) - len(in_column[title])

    lines = [line for row in table.rows for line in _lines(row, in_column)]
    if table.every_method:
        first = table.columns[0]
        sign = -1 if first.metric == "auc" else 1

        def rank(line: Line) -> tuple[bool, float]:
            figure = (
                line.cells[first.title].figure(first.metric) if first.title in line.cells else None
            )
            return figure is None, sign * figure[0] if figure else 0

        lines.sort(key=rank)
    return Filled(table, lines, protocols, set_aside)


def _leading_protocol(results: list[Result]) -> Protocol:
    """Among tests that differ only in their faces: the largest, then the last that a run met."""
    leader = max(
        results, key=lambda r: (r.score.protocol.faces, r.training.kind != "predictions", r.created)
    )
    return leader.score.protocol


def _lines(row: Row, in_column: dict[str, list[Result]]) -> list[Line]:
    lines: dict[tuple[str, int], Line] = {}
    for title in row.columns or in_column:
        results = in_column[title]
        families = by_family(result for result in results if _fits_row(result, row))
        families.sort(
            key=lambda s: (s.training.provenance.get("created", ""), s.training.family),
            reverse=True,
        )
        for seeds in families:
            # A family stays on one line. Columns of other trainings share the newest free one.
            own = (
                line
                for line in lines.values()
                for cell in line.cells.values()
                if cell.training.family == seeds.training.family
            )
            keys = ((seeds.training.budget, k) for k in range(len(lines) + 1))
            free = (lines.setdefault(key, Line(row, row.label)) for key in keys)
            line = next((line for line in own if title not in line.cells), None)
            (line or next(line for line in free if title not in line.cells)).cells[title] = seeds
    for (budget, _), line in lines.items():
        training = next(iter(line.cells.values())).training
        if training.changes.keys() - row.settings.keys():
            line.label += f" [{training.ablation}]"
        elif sum(other == budget for other, _ in lines) > 1:
            line.label += f" [{training.family[:6]}]"
    return [lines[key] for key in sorted(lines)] or [Line(row, row.label)]
