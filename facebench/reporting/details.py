"""All that a paper's table leaves out: intervals, differences, trainings, the audit and the CSV."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from facebench.evaluation.comparison import compare
from facebench.reporting.average import Average, common_remarks
from facebench.reporting.cells import Line, Records, ResultTable, fill, unlike_published
from facebench.reporting.grid import ABSENT, Cell, Grid, number, with_spread
from facebench.reporting.paper import heading, paper_grid, shown
from facebench.schemes import NORMALIZERS
from facebench.tables.definitions import COSTS, THRESHOLDED, Column
from facebench.tables.published import audit
from facebench.tables.reasons import unmeasured

CSV_COLUMNS = [
    *("row", "column", "metric", "source", "value", "sd", "low", "high", "seeds", "budget"),
    *("train_dataset", "train_samples", "protocol", "notes", "published", "difference"),
    *("published_caveat", "train_faces", "threshold", "found"),
]


def not_run(filled: ResultTable) -> list[str]:
    """A sentence for each reason why cells are empty, with the rows that it holds for."""
    labels: dict[str, dict[str, None]] = defaultdict(dict)
    for (label, _), reason in filled.missing.items():
        labels[reason][label] = None
    sentences = [f"Not run ({'; '.join(rows)}): {reason}" for reason, rows in labels.items()]
    for column in filled.table.columns:
        lines = [line for line, _ in filled.entries(column.title)]
        lacking = [line.label for line in lines if math.isnan(filled.figure(line, column)[0])]
        if lacking:
            sentences.append(f"Not measured ({'; '.join(lacking)}): {unmeasured(column)}")
    return sentences


def detail_grids(filled: ResultTable) -> list[Grid]:
    grids = [_intervals(filled), _differences(filled), _trainings(filled), _quoted(filled)]
    return [grid for grid in grids if grid.rows]


def _grid(
    filled: ResultTable, part: str, header: list[str], rows: list[list[str]], **more: Any
) -> Grid:
    return Grid(
        name=f"{filled.table.name}_{part.split()[0]}",
        title=f"{filled.table.title} ({part})",
        header=header,
        sections=[[[Cell(text) for text in row] for row in rows]],
        **more,
    )


def _titles(filled: ResultTable, columns: list[Column]) -> list[str]:
    return [heading(replace(column, header=""), filled.threshold) for column in columns]


def _intervals(filled: ResultTable) -> Grid:
    def text(line: Line, column: Column) -> str:
        figure = with_spread(*filled.figure(line, column))
        if column.metric != "nme" or figure == ABSENT:
            return figure
        low, high = line.cells[column.title].score.interval
        return f"{figure} [{low:.2f}, {high:.2f}]"

    columns = [c for c in filled.table.columns if filled.has_ours(c) and c.metric not in COSTS]
    titles = defaultdict(list)
    for column in columns:
        titles[filled.protocols[column.title]].append(column.title)
    return _grid(
        filled,
        "intervals",
        ["Method", *_titles(filled, columns)],
        [[line.label, *(text(line, column) for column in columns)] for line in filled.lines],
        caption="In per cent: the mean over seeds ± their standard deviation, with the NME's "
        "95% bootstrap interval over faces.",
        notes=[f"{'; '.join(names)}: {protocol}." for protocol, names in titles.items()],
    )


def _differences(filled: ResultTable) -> Grid:
    def text(line: Line, column: Column) -> str:
        quoted = filled.published(line.row, column)
        if quoted is None or column.title not in line.cells:
            return ABSENT
        difference = filled.difference(line, column)
        return "not comparable" if math.isnan(difference) else f"{difference:+.2f}"

    columns = [column for column in filled.table.columns if filled.has_ours(column)]
    rows = [
        [line.label, line.row.published, *(text(line, column) for column in columns)]
        for line in filled.lines
        if line.row.published is not None
    ]
    header = ["Ours", "Published", *_titles(filled, columns)]
    caption = "In per cent, where the two share their protocol."
    return _grid(filled, "ours minus published", header, rows, caption=caption, text_columns=(0, 1))


def _trainings(filled: ResultTable) -> Grid:
    models = {
        (line.label, average.first.model): average
        for line in filled.lines
        for average in line.cells.values()
    }
    common = common_remarks(list(models.values()))
    rows, labels_by_note = [], defaultdict(list)
    for (label, _), average in models.items():
        training = average.training
        counts = [training.faces, training.samples, len(average.results)]
        rows.append(
            [
                label,
                training.dataset or "elsewhere",
                training.budget or ABSENT,
                *(ABSENT if count is None else f"{count:,}" for count in counts),
                number(average.figure("training_time")[0], 1),
                number(average.validation.nme if average.validation else None),
            ]
        )
        hardware = [training.hardware.get(key) for key in ("name", "precision")]
        own = [remark for remark in average.remarks if remark not in common]
        for note in filter(None, [", ".join(filter(None, hardware)), training.ablation, *own]):
            labels_by_note[note].append(label)
    notes = [f"All: {'; '.join(common)}."] if common else []
    for note, labels in labels_by_note.items():
        who = "All" if len(labels) == len(rows) else "; ".join(dict.fromkeys(labels))
        notes.append(f"{who}: {note}.")
    header = [
        "Method",
        "Trained on",
        "Budget",
        "Faces",
        "Samples",
        "Seeds",
        "Minutes",
        "Validation",
    ]
    caption = "The validation NME (%) is under the training set's own normaliser."
    return _grid(
        filled, "trainings", header, rows, caption=caption, notes=notes, text_columns=(0, 1, 2)
    )


def _quoted(filled: ResultTable) -> Grid:
    columns = [c for c in filled.table.columns if any(c.title in q.figures for q in filled.quotes)]
    rows = []
    for quote in filled.quotes:
        texts, remarks = [], []
        for column in columns:
            figure = quote.figures.get(column.title)
            texts.append(shown(figure.value, column) if figure else ABSENT)
            remarks.append(figure.caveat(column, filled.threshold) if figure else "")
        said = dict.fromkeys(filter(None, [*remarks, quote.row.remark]))
        rows.append([quote.row.name, *texts, "; ".join(said)])
    sources = {quote.published.source: quote.published for quote in filled.quotes}
    return _grid(
        filled,
        "quoted rows",
        ["Method", *(column.title for column in columns), "Remark"],
        rows,
        caption=f"As printed in {' and '.join(sources)}.",
        notes=[f"Audit: {finding}" for source in sources.values() for finding in audit(source)],
        text_columns=(0, len(columns) + 1),
    )


def paired_grids(filled: ResultTable) -> list[Grid]:
    """Each row minus the row that it names as `against`, at the same budget."""
    columns = [c for c in filled.table.columns if c.metric == "nme" and filled.has_ours(c)]
    rows = []
    for line in filled.lines:
        for other in filled.lines:
            if other.row.label != line.row.against:
                continue
            cells = [_paired(line.cells.get(c.title), other.cells.get(c.title)) for c in columns]
            if any(cell.text != ABSENT for cell in cells):
                rows.append([Cell(line.label), Cell(other.label), *cells])
    if not rows:
        return []
    grid = Grid(
        name=f"{filled.table.name}_paired",
        title=f"{filled.table.title} (paired comparisons)",
        header=["First", "Second", *(column.title for column in columns)],
        sections=[rows],
        caption="The first's NME (%) minus the second's, with the 95% paired bootstrap interval "
        "over faces; bold where that excludes zero. It does not cover the variation between "
        "trainings.",
        text_columns=(0, 1),
    )
    return [grid]


def _paired(first: Average | None, second: Average | None) -> Cell:
    if first is None or second is None:
        return Cell(ABSENT)
    if len({first.training.budget, second.training.budget} - {""}) > 1:
        return Cell(ABSENT)
    if first.training.method == second.training.method and first.is_older != second.is_older:
        return Cell(ABSENT)  # It would pass the change of recipe off as the ablation's effect.
    result = compare(first.score, second.score)
    text = f"{result.difference:+.3f} [{result.low:+.3f}, {result.high:+.3f}]"
    return Cell(text, bold=result.differs)


def normalizer_grids(filled: ResultTable, records: Records) -> list[Grid]:
    """Where quoted rows mix normalisers: a table for each, with ours under that normaliser."""
    table = filled.table
    used = {figure.normalizer for quote in filled.quotes for figure in quote.figures.values()}
    if len(used & NORMALIZERS.keys()) < 2:
        return []
    grids = []
    for normalizer in filter(used.__contains__, NORMALIZERS):
        apart = replace(
            table,
            name=f"{table.name}_{normalizer}",
            title=f"{table.title} ({NORMALIZERS[normalizer]} rows only)",
            columns=tuple(replace(column, normalizer=normalizer) for column in table.columns),
        )
        quotes = [
            quote
            for quote in filled.quotes
            if any(figure.normalizer == normalizer for figure in quote.figures.values())
        ]
        grids.append(paper_grid(replace(fill(apart, records), quotes=quotes)))
    return grids


def cells_frame(filled: ResultTable) -> pd.DataFrame:
    """One row for each cell, with numbers as numbers."""
    table, rows = filled.table, []
    for line in filled.lines:
        rows += [_our_cell(filled, line, c) for c in table.columns if c.title in line.cells]
    named = {row.label: row for row in table.rows}
    for (label, title), reason in filled.missing.items():
        column = table.column(title)
        cell = {"row": label, "column": title, "metric": column.metric, "source": "not run"}
        quoted = filled.published(named[label], column) if label in named else None
        rows.append(cell | {"notes": reason, "published": quoted.value if quoted else None})
    for quote in filled.quotes:
        for title, figure in quote.figures.items():
            caveat = figure.caveat(table.column(title), filled.threshold)
            cell = {"row": quote.row.name, "column": title, "source": "quoted"}
            said = {"published_caveat": caveat, "notes": quote.row.remark}
            rows.append(cell | said | {"published": figure.value})
    counts = dict.fromkeys(["seeds", "train_samples", "train_faces"], "Int64")
    return pd.DataFrame(rows, columns=CSV_COLUMNS).astype(counts)


def _our_cell(filled: ResultTable, line: Line, column: Column) -> dict[str, Any]:
    average = line.cells[column.title]
    training, (mean, spread) = average.training, filled.figure(line, column)
    cell = {
        "row": line.label,
        "column": column.title,
        "metric": column.metric,
        "source": "ours",
        "value": mean,
        "sd": spread,
        "seeds": len(average.results),
        "budget": training.budget,
        "train_dataset": training.dataset,
        "train_samples": training.samples,
        "train_faces": training.faces,
        "protocol": str(average.protocol),
        "notes": "; ".join(average.remarks),
        "found": average.found,
    }
    if column.metric == "nme":
        cell["low"], cell["high"] = average.score.interval
    if column.metric in THRESHOLDED:
        cell["threshold"] = column.threshold or filled.threshold
    if quoted := filled.published(line.row, column):
        caveat = quoted.caveat(column, filled.threshold)
        if not caveat and (ours := unlike_published(average, column)):
            caveat = f"ours is {ours}"
        cell["published"], cell["published_caveat"] = quoted.value, caveat
        cell["difference"] = filled.difference(line, column)
    return cell
