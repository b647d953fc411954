"""A table's quoted rows, its own and those that it borrows, under its columns."""

from dataclasses import dataclass, replace

from facebench.errors import FacebenchError, choose, require
from facebench.evaluation.metrics import THRESHOLD
from facebench.schemes import NORMALIZERS
from facebench.tables.definitions import COSTS, THRESHOLDED, Column, Table, find_tables, table_files
from facebench.tables.published import Published, PublishedRow


@dataclass(frozen=True)
class QuotedFigure:
    """A published number, with the parts of its protocol that a column may not share."""

    value: float
    normalizer: str
    boxes: str | None
    threshold: float

    def caveat(self, column: Column, threshold: float) -> str:
        """How its protocol differs from the column's. Empty if the two compare."""
        if column.metric in COSTS:
            return ""
        if self.normalizer != column.normalizer:
            return NORMALIZERS.get(self.normalizer, "normaliser unverified")
        if self.boxes != column.boxes:
            return "other boxes"
        if column.metric in THRESHOLDED and self.threshold != (column.threshold or threshold):
            return f"at {self.threshold:g}"
        return ""


@dataclass(frozen=True)
class Quote:
    """A published row, with its `figures` by the titles of the columns that they stand in."""

    row: PublishedRow
    published: Published
    figures: dict[str, QuotedFigure]


def quotes_of(table: Table) -> list[Quote]:
    try:
        quotes = _own(table)
        for name in table.quote:
            quotes += _borrowed(table, name)
        for row in table.rows:
            if row.published is not None:
                choose("published row", row.published, [quote.row.name for quote in quotes])
    except FacebenchError as error:
        raise FacebenchError(f"the table {table.name}: {error}") from None
    for quote in quotes:
        for column in table.columns:
            if column.metric == "parameters" and quote.row.parameters is not None:
                quote.figures[column.title] = QuotedFigure(quote.row.parameters, "", None, 0)
    return quotes


def _own(table: Table) -> list[Quote]:
    published = table.published
    if published is None:
        return []
    quotes = []
    for row in published.rows:
        figures = {}
        for title, value in published.figures(row).items():
            column = table.column(title)
            figures[title] = QuotedFigure(
                value=value,
                normalizer=row.normalizer or published.normalizer or column.normalizer,
                boxes=column.boxes,
                threshold=column.threshold or THRESHOLD,
            )
        quotes.append(Quote(row, published, figures))
    return quotes


def _borrowed(table: Table, name: str) -> list[Quote]:
    """A figure goes to the columns that measure the same thing, whatever their titles."""
    (lender,) = find_tables([choose("table", name, table_files())])
    offered = {quote.row.name: quote for quote in _own(lender)}
    require(bool(offered), f"{name} has no quoted rows")
    wanted = [] if table.quote[name] else list(offered.values())
    for entry in table.quote[name]:
        quote = offered[choose(f"quoted row of {name}", entry.name, offered)]
        wanted.append(replace(quote, row=replace(quote.row, cite=entry.cite, latex=entry.latex)))

    quotes = []
    for quote in wanted:
        by_measure = {_measure(lender.column(title)): f for title, f in quote.figures.items()}
        fitting = [column for column in table.columns if _measure(column) in by_measure]
        figures = {column.title: by_measure[_measure(column)] for column in fitting}
        if figures:
            quotes.append(replace(quote, figures=figures))
        elif table.quote[name]:
            raise FacebenchError(f"{quote.row.name} of {name} has no figure for any column here")
    require(bool(quotes), f"{name} has no figure for any column here")
    return quotes


def _measure(column: Column) -> tuple[object, ...]:
    return column.dataset, column.scheme, column.subset, column.displacement, column.metric
