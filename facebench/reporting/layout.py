"""Lays a filled table out: ours beside the published figures, with every protocol spelt out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from facebench.evaluation.comparison import compare
from facebench.evaluation.metrics import THRESHOLD
from facebench.notes import describe
from facebench.records.evaluation import Result
from facebench.reporting.grid import Grid
from facebench.schemes import NORMALIZERS
from facebench.tables.cells import Filled, Line, Reasons, fill
from facebench.tables.definitions import Column
from facebench.tables.published import Published, Quoted, audit

NOT_RUN = "not run"
LEGEND = (
    "Per cent. Ours are the mean over seeds ± their standard deviation, with the NME's 95% "
    "bootstrap interval over faces in brackets. Failure and AUC are at {:g}."
)


def _beside(
    filled: Filled, line: Line, column: Column, threshold: float
) -> tuple[float | None, float | None, str]:
    """The published figure for one of our cells, our difference from it, or why there is none."""
    published = filled.table.published
    quoted = published.row(line.row.published) if published else None
    value = published.value(quoted, column.title) if published else None
    seeds = line.cells.get(column.title)
    figure = seeds.figure(column.metric) if seeds else None
    if quoted and quoted.normalizer not in (None, column.normalizer):
        return value, None, _normalizer(quoted)
    if column.metric != "nme" and threshold != THRESHOLD:
        return value, None, f"at {THRESHOLD:g}"
    partial = seeds and any(note.kind == "partial" for note in seeds.score.notes)
    return value, None if value is None or figure is None or partial else figure[0] - value, ""


def _normalizer(quoted: Quoted) -> str:
    return NORMALIZERS.get(quoted.normalizer, "normaliser unverified") if quoted.normalizer else ""


def _ours(filled: Filled, line: Line, threshold: float, beside: bool) -> list[str]:
    cells = [line.label, "; ".join(dict.fromkeys(s.trained for s in line.cells.values()))]
    for column in filled.table.columns:
        seeds = line.cells.get(column.title)
        cells.append(
            seeds.shown(column.metric, threshold) if seeds else NOT_RUN * line.row.has(column)
        )
        if beside:
            value, difference, caveat = _beside(filled, line, column, threshold)
            remark = caveat if difference is None else f"{difference:+.2f}"
            cells.append("" if value is None else f"{value:.2f}" + f" ({remark})" * bool(remark))
    return cells


def _quoted(filled: Filled, published: Published, row: Quoted, beside: bool) -> list[str]:
    cells = [row.name, "; ".join(filter(None, ["quoted", _normalizer(row), row.remark]))]
    for column in filled.table.columns:
        value = published.value(row, column.title)
        cells += [""] * beside + ["" if value is None else f"{value:.2f}"]
    return cells


def _notes(filled: Filled, reasons: Reasons, threshold: float) -> list[str]:
    table = filled.table
    notes = [table.about, LEGEND.format(threshold)]
    tests: dict[str, list[str]] = {}
    for title, protocol in filled.protocols.items():
        tests.setdefault(str(protocol), []).append(title)
    notes += [f"{', '.join(titles)}: {protocol}." for protocol, titles in tests.items()]

    noted: dict[str, dict[str, None]] = {}
    absent: dict[str, None] = {}
    for line in filled.lines:
        for column in table.columns:
            if seeds := line.cells.get(column.title):
                for note in describe(seeds.first.notes).split("; "):
                    noted.setdefault(note, {})[line.label] = None
            elif line.row.has(column):
                key = (table.name, line.row.label, column.title)
                absent[reasons.get(key, "there is no record of it")] = None
    everyone = {line.label for line in filled.lines if line.cells}
    if shared := [note for note, labels in noted.items() if set(labels) == everyone]:
        notes.append(f"All of ours: {'; '.join(shared)}.")
    notes += [
        f"{'; '.join(labels)}: {note}." for note, labels in noted.items() if note not in shared
    ]
    notes += [f"Not run: {reason}." for reason in absent]
    if filled.set_aside:
        notes.append(
            "Results on other faces, labels or images are left out here; they are in summary.csv."
        )
    if table.published:
        notes.append(f"Published: {table.published.source}. In parentheses, ours less theirs.")
        notes += [f"Audit: {finding}" for finding in audit(table.published)]
    return [note for note in notes if note]


def main_grid(filled: Filled, reasons: Reasons, threshold: float = THRESHOLD) -> Grid:
    table, published = filled.table, filled.table.published
    beside = published is not None
    titles = [title for c in table.columns for title in [c.title, *["published"] * beside]]
    grid = Grid(table.name, table.title, ["Method", "Trained on", *titles])
    if published:
        grid.rows += [
            ["Quoted, as printed"],
            *(_quoted(filled, published, row, True) for row in published.rows),
        ]
        grid.rows.append(["Ours"])
    grid.rows += [_ours(filled, line, threshold, beside) for line in filled.lines]
    grid.notes = _notes(filled, reasons, threshold)
    return grid


def by_normalizer(
    filled: Filled, results: Sequence[Result], reasons: Reasons, threshold: float
) -> Grid | None:
    """For a published table that mixes normalisers: its rows apart, and ours under each."""
    table, published = filled.table, filled.table.published
    if published is None or not any(row.normalizer for row in published.rows):
        return None
    declared, last = table.columns[0].normalizer, table.columns[-1]
    header = ["Method", "Trained on", *(column.title for column in table.columns)]
    grid = Grid(f"{table.name}_by_normalizer", f"{table.title}, sorted by normaliser", header)
    names = {row.normalizer or declared for row in published.rows}
    for name in sorted(names, key=lambda name: (name not in NORMALIZERS, name)):
        rows = [row for row in published.rows if (row.normalizer or declared) == name]
        if name in NORMALIZERS:
            rows.sort(key=lambda row: published.value(row, last.title) or 0)
        grid.rows.append([f"Quoted, {NORMALIZERS.get(name, 'normaliser unverified')}"])
        grid.rows += [_quoted(filled, published, row, False) for row in rows]
        if name in NORMALIZERS:
            columns = tuple(replace(column, normalizer=name) for column in table.columns)
            ours = fill(replace(table, columns=columns), results)
            lines = [line for line in ours.lines if last.title in line.cells]
            lines.sort(key=lambda line: line.cells[last.title].score.nme)
            grid.rows += [[f"Ours, {NORMALIZERS[name]}"]] * bool(lines)
            grid.rows += [_ours(ours, line, threshold, False) for line in lines]
    grid.notes = [
        "Each section has its own normaliser; otherwise the notes below hold.",
        *_notes(filled, reasons, threshold),
    ]
    return grid


def paired_grid(filled: Filled) -> Grid | None:
    """Each row less the row that it names as `against`, at the same budget."""
    columns = [column.title for column in filled.table.columns if column.metric == "nme"]
    rows = []
    for line in filled.lines:
        for other in (other for other in filled.lines if other.row.label == line.row.against):
            pairs = [(line.cells.get(title), other.cells.get(title)) for title in columns]
            cells = [
                str(compare(a.score, b.score))
                if a and b and a.training.budget == b.training.budget
                else ""
                for a, b in pairs
            ]
            rows += [[line.label, other.label, *cells]] * any(cells)
    note = (
        "The first's NME less the second's, with the 95% paired bootstrap interval over faces. "
        "It does not cover the variation between trainings."
    )
    title = f"{filled.table.title} (paired comparisons)"
    return (
        Grid(f"{filled.table.name}_paired", title, ["First", "Second", *columns], rows, [note])
        if rows
        else None
    )


def csv_rows(
    filled: Filled, reasons: Reasons, threshold: float = THRESHOLD
) -> list[dict[str, Any]]:
    """One row for each cell, with numbers as numbers."""
    table, rows = filled.table, []
    for line in filled.lines:
        for column in filter(line.row.has, table.columns):
            row: dict[str, Any] = {
                "row": line.label,
                "column": column.title,
                "metric": column.metric,
            }
            value, difference, caveat = _beside(filled, line, column, threshold)
            if seeds := line.cells.get(column.title):
                mean, spread = seeds.figure(column.metric, threshold) or (None, None)
                low, high = seeds.score.interval if column.metric == "nme" else (None, None)
                row |= {"source": "ours", "value": mean, "sd": spread, "low": low, "high": high}
                row |= {"seeds": len(seeds.results), "budget": seeds.training.budget}
                row |= {
                    "train_dataset": seeds.training.dataset,
                    "train_samples": seeds.training.samples,
                }
                row |= {
                    "protocol": str(seeds.score.protocol),
                    "notes": describe(seeds.first.notes),
                }
            else:
                row |= {
                    "source": NOT_RUN,
                    "notes": reasons.get((table.name, line.row.label, column.title)),
                }
            rows.append(
                row | {"published": value, "difference": difference, "published_caveat": caveat}
            )
    if published := table.published:
        rows += [
            {"row": quoted.name, "column": title, "source": "quoted", "published": value}
            | {"published_caveat": _normalizer(quoted), "notes": quoted.remark}
            for quoted in published.rows
            for title, value in zip(published.columns, quoted.values, strict=True)
        ]
    return rows
