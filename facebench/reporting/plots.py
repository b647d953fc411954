"""Figures at a column's width, drawn from plain values. Lengths are in inches."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from facebench.errors import require
from facebench.geometry import Array
from facebench.reporting.colors import dashes

Series = tuple[str, str, Any, Any]
"""A label, a colour, and the x and y values."""

WIDTH, AXES_HEIGHT = 3.25, 1.95
CAPTION_LINE = 0.12
GREY = "#555555"
STYLE: Any = {
    "font.family": "STIXGeneral",  # Like Times, and shipped with matplotlib.
    "font.size": 8.5,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "facebench",
    "axes.linewidth": 0.6,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "legend.fontsize": 7.5,
    "legend.edgecolor": "#CCCCCC",
    "legend.fancybox": False,
    "legend.labelspacing": 0.2,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 250,
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class PaperFigure(Figure):
    """Keeps its style, such as the embedded fonts that publishers ask for, wherever it is saved."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with style():
            super().savefig(*arguments, **options)


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE):
        yield


def encoded(figure: Figure, kind: str) -> bytes:
    """The same figure gives the same bytes."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, metadata=UNDATED.get(kind))
    return file.getvalue()


def captioned(width: float, height: float, caption: str) -> Figure:
    """A figure with `height` free below the words that say what its numbers are."""
    caption = fill(caption, round(24 * width))
    total = height + 0.1 + CAPTION_LINE * (caption.count("\n") + 1)
    figure = PaperFigure(figsize=(width, total))
    figure.text(0.5, 1 - 0.03 / total, caption, size=6.5, color=GREY, ha="center", va="top")
    return figure


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Fixed margins are several times faster than a layout engine."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / down, width / across, height / down))


def _chart(x_label: str, y_label: str, caption: str) -> tuple[Figure, Axes]:
    figure = captioned(WIDTH, AXES_HEIGHT + 0.36, caption)
    axes = add_axes(figure, 0.42, 0.36, WIDTH - 0.52, AXES_HEIGHT)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(True)
    return figure, axes


def _draw_lines(axes: Axes, lines: Sequence[Series], corner: Any, **options: Any) -> None:
    handles = []
    for (_, color, x, y), dash in zip(lines, dashes([line[1] for line in lines]), strict=True):
        require(is_color_like(color), f"'{color}' is not a colour; give a name or '#RRGGBB'")
        pattern = (0, dash) if dash else "-"
        handles += axes.plot(x, y, color=color, linestyle=pattern, linewidth=1.1, **options)
    labels = [fill(label, 40) for label, *_ in lines]
    axes.legend(handles, labels, loc=corner).get_frame().set_linewidth(0.5)


@style()
def ced_plot(curves: Sequence[Series], caption: str) -> Figure:
    figure, axes = _chart("NME (%)", "Faces within this error (%)", caption)
    _, _, errors, _ = curves[0]
    axes.set(xlim=(errors[0], errors[-1]), ylim=(0, 100.5))
    # The legend goes to the corner that the curves leave free.
    halfway = np.median([shares[len(shares) * 6 // 10] for *_, shares in curves])
    _draw_lines(axes, curves, "lower right" if halfway > 50 else "upper left")
    return figure


@style()
def displacement_plot(lines: Sequence[Series], caption: str) -> Figure:
    figure, axes = _chart("Box displacement, as a share of its side", "NME (%)", caption)
    _draw_lines(axes, lines, "upper left", marker="o", markersize=2.5)
    axes.set_ylim(bottom=0)
    return figure


@style()
def latency_plot(points: Sequence[Series], caption: str) -> Figure:
    figure, axes = _chart("Median time for one face (ms)", "NME (%)", caption)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.margins(0.17)
    near = 0.12 * np.ptp([error for *_, error in points])
    for label, color, time, error in points:
        crowded = any(0 < e - error < near and 0.5 < t / time < 2 for _, _, t, e in points)
        axes.plot(time, error, "o", color=color, markersize=4)
        offset = (0, -9 if crowded else 4)
        axes.annotate(label, (time, error), offset, textcoords="offset points", ha="center", size=7)
    return figure


@style()
def error_maps(maps: Sequence[tuple[str, Array, Array]], caption: str) -> Figure:
    """Each is a label, a (points, 2) shape within the unit square, and each point's mean error."""
    across, step = min(3, len(maps)), np.array([1.2, 1.35])
    down = -(-len(maps) // across)
    height = 1.15 * down
    figure = captioned(WIDTH, height + 0.45, caption)
    axes = add_axes(figure, 0, 0.45, WIDTH, height)
    axes.set(xlim=(-0.1, step[0] * across - 0.1), ylim=(step[1] * down - 0.3, -0.3), aspect="equal")
    axes.set_axis_off()
    shapes = []
    for index, (label, shape, _) in enumerate(maps):
        corner = step * (index % across, index // across)
        shapes.append(shape + corner)
        axes.text(corner[0] + 0.5, corner[1] - 0.06, fill(label, 22), ha="center", size=7.5)
    x, y = np.vstack(shapes).T
    errors = np.concatenate([errors for *_, errors in maps])
    dots = axes.scatter(x, y, c=errors, s=7, cmap="viridis", linewidths=0)
    bar = add_axes(figure, 0.6, 0.36, WIDTH - 1.2, 0.06)
    figure.colorbar(dots, bar, orientation="horizontal", label="Mean error of each point (%)")
    return figure
