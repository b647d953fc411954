"""A table in a paper's shape: quoted rows, a rule, ours, the best in bold, and one caption."""

import math
from collections.abc import Iterable
from string import ascii_lowercase

from facebench.reporting.average import COST_UNITS, Average
from facebench.reporting.captions import (
    SEEN_TEST,
    cell_remarks,
    our_sentences,
    protocol_sentences,
    shared_remarks,
)
from facebench.reporting.cells import HIGHER_IS_BETTER, Line, ResultTable, unlike_published
from facebench.reporting.grid import ABSENT, Cell, Grid, number
from facebench.tables.definitions import COSTS, THRESHOLDED, Column
from facebench.tables.quotes import Quote

QUOTED = "†"


class Marks:
    """Hands out a letter for each thing that the caption must explain."""

    def __init__(self) -> None:
        self.letters: dict[str, str] = {}

    def of(self, meanings: Iterable[str]) -> str:
        letters = []
        for meaning in dict.fromkeys(filter(None, meanings)):
            rounds, index = divmod(len(self.letters), len(ascii_lowercase))
            letters.append(self.letters.setdefault(meaning, ascii_lowercase[index] * (rounds + 1)))
        return ",".join(sorted(letters))


def paper_grid(filled: ResultTable) -> Grid:
    """Rows and columns that would be empty are left out, and so are rows with no name."""
    quotes = [quote for quote in filled.quotes if not quote.row.unnamed]
    columns = [column for column in filled.table.columns if _has_figures(filled, quotes, column)]
    columns = columns or list(filled.table.columns)
    best = {column.title: _best(filled, quotes, column) for column in columns}
    shared = shared_remarks(filled)
    marks = Marks()
    sections = [
        [_quoted_row(filled, quote, columns, best, marks) for quote in quotes],
        [_our_row(filled, line, columns, best, shared, marks) for line in filled.lines],
    ]
    legend = {letter: meaning for meaning, letter in marks.letters.items()}
    if quotes:
        sources = " and ".join(dict.fromkeys(quote.published.source for quote in quotes))
        legend = {QUOTED: f"quoted from {sources}"} | legend
    sentences = [*protocol_sentences(filled, columns), *our_sentences(filled, shared)]
    return Grid(
        name=filled.table.name,
        title=filled.table.title,
        header=["Method", *(heading(column, filled.threshold) for column in columns)],
        groups=["", *(column.group for column in columns)],
        sections=sections,
        caption=" ".join(filter(None, [*sentences, filled.table.about])),
        marks=legend,
    )


def heading(column: Column, threshold: float) -> str:
    """With the threshold or the unit, unless the title has one."""
    text = column.header or column.title
    if column.metric in THRESHOLDED and "@" not in text:
        return f"{text}@{column.threshold or threshold:g}"
    if column.metric in COSTS and "(" not in text:
        return f"{text} ({COST_UNITS[column.metric]})"
    return text


def shown(value: float, column: Column) -> str:
    """Scores have two decimals. A cost has fewer the larger it is."""
    if column.metric in COSTS and value >= 1:
        return number(value, 1 if value < 100 else 0)
    return number(value)


def _has_figures(filled: ResultTable, quotes: list[Quote], column: Column) -> bool:
    return filled.has_ours(column) or any(column.title in quote.figures for quote in quotes)


def _has_comparable_quote(filled: ResultTable, column: Column) -> bool:
    figures = [q.figures[column.title] for q in filled.quotes if column.title in q.figures]
    return any(not figure.caveat(column, filled.threshold) for figure in figures)


def _our_caveat(filled: ResultTable, average: Average, column: Column) -> str:
    """Why one of our figures does not compare with the others in its column. Empty if it does."""
    if column.metric in COSTS:
        return ""
    if average.has_note("may_have_seen_test"):
        return SEEN_TEST
    if _has_comparable_quote(filled, column):
        return unlike_published(average, column)
    most_found = max(other.found for _, other in filled.entries(column.title))
    if column.metric not in (*THRESHOLDED, "found") and average.found < most_found:
        return "over fewer faces"
    return ""


def _best(filled: ResultTable, quotes: list[Quote], column: Column) -> str | None:
    """The best of the figures that compare, as it is shown. One figure alone is not the best."""
    values = []
    for quote in quotes:
        figure = quote.figures.get(column.title)
        if figure and not figure.caveat(column, filled.threshold):
            values.append(figure.value)
    for line, average in filled.entries(column.title):
        if line.competes and not _our_caveat(filled, average, column):
            values.append(filled.figure(line, column)[0])
    values = [value for value in values if not math.isnan(value)]
    if len(values) < 2 or column.metric in COSTS:
        return None
    return shown(max(values) if column.metric in HIGHER_IS_BETTER else min(values), column)


def _quoted_row(
    filled: ResultTable,
    quote: Quote,
    columns: list[Column],
    best: dict[str, str | None],
    marks: Marks,
) -> list[Cell]:
    row = quote.row
    label_marks = QUOTED + marks.of([row.remark])
    cells = [Cell(row.name, label_marks, cite=row.cite, latex=row.latex)]
    for column in columns:
        figure = quote.figures.get(column.title)
        if figure is None:
            cells.append(Cell(ABSENT))
            continue
        text, caveat = shown(figure.value, column), figure.caveat(column, filled.threshold)
        if caveat:
            cells.append(Cell(text, marks.of([f"{caveat}, so not comparable"])))
        else:
            cells.append(Cell(text, bold=text == best[column.title]))
    return cells


def _our_row(
    filled: ResultTable,
    line: Line,
    columns: list[Column],
    best: dict[str, str | None],
    shared: dict[str, list[str]],
    marks: Marks,
) -> list[Cell]:
    """A remark that holds for the whole row marks its label, and any other its cells."""
    remarks = {}
    for column in columns:
        if column.title in line.cells:
            said = cell_remarks(line.cells[column.title], column)
            remarks[column.title] = [r for r in said if column.title not in shared.get(r, [])]
    of_row = [r for r in next(iter(remarks.values()), []) if all(r in o for o in remarks.values())]
    row = line.row
    latex = row.latex if line.label == row.label else ""
    cells = [Cell(line.label, marks.of(of_row), cite=row.cite, latex=latex)]
    for column in columns:
        text = shown(filled.figure(line, column)[0], column)
        if text == ABSENT:
            cells.append(Cell(ABSENT))
            continue
        caveat = _our_caveat(filled, line.cells[column.title], column)
        own = [remark for remark in remarks[column.title] if remark not in of_row]
        is_best = line.competes and not caveat and text == best[column.title]
        cells.append(Cell(text, marks.of([caveat, *own]), bold=is_best))
    return cells
