"""Which figures a report has, and the values that each shows. Only drawing imports matplotlib."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facebench.errors import require
from facebench.evaluation.comparison import require_same_protocol
from facebench.evaluation.metrics import ced
from facebench.files import digest, slug
from facebench.reporting.average import Average
from facebench.reporting.cells import ResultTable
from facebench.reporting.colors import method_color
from facebench.reporting.rankings import Entry, Ranking
from facebench.tables.definitions import Curves

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("pdf", "png", "svg")
MOST_CURVES = 8
MOST_MAPS = 6


@dataclass(frozen=True)
class Drawing:
    """A call of the function `plot` in `plots`."""

    name: str
    plot: str
    values: Sequence[Any]
    caption: str

    @property
    def key(self) -> str:
        """Equal keys give equal pictures."""
        code = [Path(__file__).with_name(name).read_bytes() for name in ("plots.py", "colors.py")]
        values = json.dumps(self.values, default=np.ndarray.tolist)
        return digest(*code, self.plot, values, self.caption)

    def figure(self) -> "Figure":
        from facebench.reporting import plots

        figure: Figure = getattr(plots, self.plot)(self.values, self.caption)
        return figure

    def encoded(self) -> dict[str, bytes]:
        """The figure in each format."""
        from facebench.reporting import plots

        figure = self.figure()
        return {kind: plots.encoded(figure, kind) for kind in FORMATS}


def remarks_of(entries: Sequence[Entry]) -> list[str]:
    """A remark that holds for only some of the entries names them."""
    labels: dict[str, list[str]] = {}
    for label, average in entries:
        for remark in average.remarks:
            labels.setdefault(remark, []).append(label)
    return [
        remark if len(named) == len(entries) else f"{' and '.join(named)}: {remark}"
        for remark, named in labels.items()
    ]


def caption_of(entries: Sequence[Entry]) -> str:
    return "; ".join([str(entries[0][1].protocol), *remarks_of(entries)])


def ced_limit(averages: Sequence[Average]) -> float:
    """The threshold, or a multiple of it if most faces of the best curve lie beyond."""
    threshold = averages[0].threshold
    errors = min(averages, key=lambda average: average.nme).pooled
    found = errors[np.isfinite(errors)]
    reach = np.percentile(found, 85) if len(found) else 0
    return threshold * max(1, math.ceil(reach / threshold))


def ced_drawing(
    name: str,
    entries: Sequence[Entry],
    colors: Mapping[str, str] | None = None,
    limits: tuple[float, float] | None = None,
) -> Drawing:
    """`colors` are by label, and `limits` are the ends of the error axis, in per cent."""
    require_same_protocol([average.first.score for _, average in entries])
    low, high = limits or (0, ced_limit([average for _, average in entries]))
    require(0 <= low < high < math.inf, "a range is two errors from 0 up, the lower one first")
    at = np.linspace(low, high, 300)
    curves = []
    for label, average in entries:
        color = (colors or {}).get(label) or method_color(average.training.method)
        curves.append((f"{label} ({average.nme:.2f})", color, at, ced(average.pooled, at)))
    return Drawing(name, "ced_plot", curves, caption_of(entries))


def _error_maps(name: str, entries: Sequence[Entry]) -> Drawing:
    entries = entries[:MOST_MAPS]
    maps = [(label, a.first.mean_shape, a.score.landmarks) for label, a in entries]
    return Drawing(name, "error_maps", maps, caption_of(entries))


def ranking_figures(ranking: Ranking) -> list[Drawing]:
    """For a test that no table shows."""
    return [
        ced_drawing(f"ced-{ranking.name}", ranking.ranked[:MOST_CURVES]),
        _error_maps(f"landmarks-{ranking.name}", ranking.ranked),
    ]


def table_figures(filled: ResultTable) -> list[Drawing]:
    table, drawings = filled.table, list[Drawing]()
    for index, curves in enumerate(table.curves):
        name = f"{table.name}-ced-{slug(curves.column)}"
        if any(drawing.name == name for drawing in drawings):
            name += f"-{index + 1}"
        if entries := _chosen(filled, curves):
            drawings.append(ced_drawing(name, entries, curves.colors, curves.range))
    if "displacement" in table.plots:
        drawings += _displacement(filled)
    entries = _methods(filled, table.columns[0].title)
    if "latency" in table.plots:
        drawings += _latency(f"{table.name}-latency", entries)
    if "error_map" in table.plots and entries:
        drawings.append(_error_maps(f"{table.name}-error-map", entries))
    return drawings


def _methods(filled: ResultTable, title: str) -> list[Entry]:
    """A column's entries without the ablations, unless it compares nothing else."""
    entries = [(line.label, average) for line, average in filled.entries(title)]
    whole = [entry for entry in entries if not _is_ablation(entry[1])]
    if len({average.training.method for _, average in entries}) == 1:
        return whole + [entry for entry in entries if entry not in whole]
    shown = {average.training.method for _, average in whole}
    return [entry for entry in entries if entry in whole or entry[1].training.method not in shown]


def _is_ablation(average: Average) -> bool:
    return bool(average.training.changes) or not average.first.primary


def _chosen(filled: ResultTable, curves: Curves) -> list[Entry]:
    if not curves.rows:
        return _methods(filled, curves.column)[:MOST_CURVES]
    return [
        (line.label, average)
        for label in curves.rows
        for line, average in filled.entries(curves.column)
        if line.row.label == label
    ]


def _displacement(filled: ResultTable) -> list[Drawing]:
    """Over the columns that differ from the first in nothing but the displacement."""
    first = filled.table.columns[0]
    same = ("dataset", "subset", "scheme", "boxes", "normalizer")
    columns = [
        column
        for column in filled.table.columns
        if column.metric == "nme" and all(getattr(column, k) == getattr(first, k) for k in same)
    ]
    lines, entries = [], []
    for line in filled.lines:
        errors = {c.displacement: line.cells[c.title] for c in columns if c.title in line.cells}
        if len(errors) > 1:
            moves = sorted(errors)
            color = method_color(line.row.method)
            lines.append((line.label, color, moves, [errors[move].nme for move in moves]))
            entries.append((line.label, errors[moves[0]]))
    name = f"{filled.table.name}-displacement"
    return [Drawing(name, "displacement_plot", lines, caption_of(entries))] if lines else []


def _latency(name: str, entries: Sequence[Entry]) -> list[Drawing]:
    """Times from different processors do not belong on one axis, so the first's are shown."""
    timed = [(label, average, average.latency) for label, average in entries if average.latency]
    timed = [entry for entry in timed if entry[2].processor == timed[0][2].processor]
    if len(timed) < 2:
        return []
    points = [
        (f"{label} ({time.runtime})", method_color(a.training.method), time.median_ms, a.nme)
        for label, a, time in timed
    ]
    caption = caption_of([(label, average) for label, average, _ in timed])
    return [
        Drawing(name, "latency_plot", points, f"{caption}; one core of {timed[0][2].processor}")
    ]
