"""The figures. Each function takes plain values, and draws no other data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from facebench.evaluation.metrics import auc, ced
from facebench.geometry import Array

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which stays distinct under colour blindness."""
DASHES = ("-", "--", "-.", ":")
STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "facebench",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#E6E6E6",
    "legend.fontsize": 8,
    "legend.frameon": False,
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE):
        yield


def _chart(x: str, y: str, notes: str, entries: int = 0) -> tuple[Figure, Axes]:
    """Axes with room below for a legend. Fixed margins are several times faster than a layout."""
    x, notes = fill(x, 80), fill(notes, 100)
    below, above = (
        0.45 + 0.15 * (x.count("\n") + 1) + 0.185 * entries,
        0.2 + 0.13 * (notes.count("\n") + 1),
    )
    height = 3.0 + below + above
    figure = Figure(figsize=(5.8, height))
    axes = figure.add_axes((0.11, below / height, 0.85, 3.0 / height), xlabel=x, ylabel=y)
    axes.set_title(notes, fontsize=7, color="#555555", loc="left")
    axes.grid(True)
    axes.set_axisbelow(True)
    return figure, axes


def _lines(
    figure: Figure, axes: Axes, lines: Sequence[tuple[str, Any, Any]], **options: Any
) -> Figure:
    styles = zip(cycle(COLOURS), cycle(DASHES))
    handles = [
        axes.plot(x, y, color=colour, linestyle=dash, linewidth=1.5, **options)[0]
        for (_, x, y), (colour, dash) in zip(lines, styles, strict=False)
    ]
    figure.legend(
        handles, [label for label, _, _ in lines], loc="lower left", bbox_to_anchor=(0.08, 0)
    )
    return figure


def ced_plot(
    curves: Sequence[tuple[str, Array]], protocol: str, notes: str, threshold: float
) -> Figure:
    """The axis ends at the threshold, or further out if most faces of the best curve fail it."""
    limit = threshold * max(1, np.ceil(min(np.percentile(e, 85) for _, e in curves) / threshold))
    at = np.linspace(0, limit, 400)
    figure, axes = _chart(
        f"NME (%): {protocol}", "Faces with at most this error (%)", notes, len(curves)
    )
    axes.set(xlim=(0, limit), ylim=(0, 100.5))
    lines = [
        (f"{label}: NME {e.mean():.2f}, AUC@{threshold:g} {auc(e, threshold):.1f}", at, ced(e, at))
        for label, e in curves
    ]
    return _lines(figure, axes, lines)


def line_plot(lines: Sequence[tuple[str, Any, Any]], x: str, y: str, notes: str) -> Figure:
    figure, axes = _chart(x, y, notes, len(lines))
    _lines(figure, axes, lines, marker="o", markersize=3)
    lowest = min(np.nanmin(values) for _, _, values in lines)
    axes.set_ylim(0.85 * lowest, min(axes.get_ylim()[1], 6 * lowest))
    return figure


def latency_plot(points: Sequence[tuple[str, float, float]], x: str, y: str, notes: str) -> Figure:
    figure, axes = _chart(x, y, notes)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.margins(0.15)
    near = 0.08 * np.ptp([error for *_, error in points])
    for label, latency, error in points:
        covers = any(0 < e - error < near and 0.6 < t / latency < 1.6 for _, t, e in points)
        axes.plot(latency, error, "o", color=COLOURS[0])
        axes.annotate(
            label,
            (latency, error),
            xytext=(0, -13 if covers else 6),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    return figure


def error_maps(maps: Sequence[tuple[str, Array, Array]], caption: str) -> Figure:
    """Each method's mean shape, with each point coloured by its mean error."""
    across = min(4, len(maps))
    down = -(-len(maps) // across)
    figure = Figure(figsize=(8, 1.9 * down + 0.9))
    axes = figure.add_axes(
        (0.01, 0.9 / figure.get_figheight(), 0.98, 1.9 * down / figure.get_figheight())
    )
    axes.set(xlim=(-0.15, 5.45), ylim=(1.4 * down - 0.3, -0.3), aspect="equal")
    axes.set_axis_off()
    corners = [1.4 * np.array([i % across, i // across]) for i in range(len(maps))]
    points = np.vstack(
        [shape + corner for (_, shape, _), corner in zip(maps, corners, strict=True)]
    )
    dots = axes.scatter(
        points[:, 0],
        points[:, 1],
        c=np.concatenate([errors for *_, errors in maps]),
        s=16,
        cmap="viridis",
    )
    for (label, _, _), (x, y) in zip(maps, corners, strict=True):
        axes.text(x + 0.5, y - 0.08, fill(label, 28), ha="center", va="bottom", fontsize=8)
    bar = figure.add_axes((0.2, 0.65 / figure.get_figheight(), 0.6, 0.1 / figure.get_figheight()))
    figure.colorbar(dots, bar, orientation="horizontal").set_label(fill(caption, 110), fontsize=8)
    return figure
