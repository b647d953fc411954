"""index.html: one offline file that opens on the leaderboard, with the details folded away."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from facebench.evaluation.comparison import compare
from facebench.evaluation.metrics import ced
from facebench.reporting.average import COST_UNITS, Average
from facebench.reporting.colors import DASHES, method_color
from facebench.reporting.figures import MOST_CURVES, ced_limit
from facebench.reporting.grid import Grid
from facebench.reporting.rankings import Ranking, added_metrics, trained_on
from facebench.schemes import NORMALIZERS

MOST_RESAMPLED = 20
"""A mean over seeds gets its own interval in the first so many rows. Each takes milliseconds."""
COST_TITLES = {"parameters": "Parameters", "multiply_adds": "Multiply-adds", "latency": "Latency"}


@dataclass(frozen=True)
class Section:
    """A table on the page. `figures` are SVG files by name."""

    main: Grid
    details: list[Grid]
    not_run: list[str]
    figures: dict[str, bytes]


def render_page(
    rankings: Sequence[Ranking],
    sections: Sequence[Section],
    skipped: Mapping[str, list[str]],
    problems: Sequence[str],
    pictures: Mapping[str, bytes],
) -> str:
    """`skipped` says why tables are not shown, by title. `pictures` are JPEG files by caption."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("web")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    views = [_view(ranking) for ranking in rankings]
    _name_tests(views, rankings)
    start = max(range(len(views)), key=lambda index: _interest(rankings[index]), default=0)
    return environment.get_template("index.html.jinja").render(
        data={"views": views, "start": start, "dashes": DASHES, "shown": MOST_CURVES},
        sections=sections,
        skipped=skipped,
        problems=problems,
        pictures=pictures,
    )


def _interest(ranking: Ranking) -> tuple[bool, bool, int]:
    return ranking.is_whole_test, ranking.own_normalizer, len(ranking.ranked)


def _name_tests(views: list[dict[str, Any]], rankings: Sequence[Ranking]) -> None:
    """The page's three choices. Two copies of one subset are told apart by their hashes."""
    copies: dict[tuple[str, str], set[str]] = {}
    for view, ranking in zip(views, rankings, strict=True):
        protocol = ranking.protocol
        view["test"] = f"{protocol.dataset}, {protocol.conditions}"
        view["subset"] = f"{protocol.subset}, {protocol.faces} faces"
        view["normalizer"] = NORMALIZERS[protocol.normalizer]
        copies.setdefault((view["test"], view["subset"]), set()).add(ranking.name)
    for view, ranking in zip(views, rankings, strict=True):
        if len(copies[view["test"], view["subset"]]) > 1:
            view["subset"] += f", copy {ranking.name[-4:]}"


def _rounded(value: float) -> float | None:
    return round(value, 4) if math.isfinite(value) else None


def _view(ranking: Ranking) -> dict[str, Any]:
    averages = [average for _, average in ranking.entries]
    threshold, limit = averages[0].threshold, ced_limit(averages)
    titles = {"nme": "NME", "failure_rate": f"FR@{threshold:g}", "auc": f"AUC@{threshold:g}"}
    titles |= {name: name for name in added_metrics(ranking)}
    for cost, title in COST_TITLES.items():
        if any(not math.isnan(average.figure(cost)[0]) for _, average in ranking.ranked):
            titles[cost] = f"{title} ({COST_UNITS[cost]})"

    at, rows = np.linspace(0, limit, 101), []
    for index, (label, average) in enumerate(ranking.entries):
        row = {
            "label": label,
            "color": method_color(average.training.method),
            "figures": [[*map(_rounded, average.figure(metric))] for metric in titles],
            "curve": (10 * ced(average.pooled, at)).round().astype(int).tolist(),
            "trained": trained_on(average),
            "remarks": average.remarks,
            "validation": _rounded(average.validation.nme) if average.validation else None,
        }
        if index < MOST_RESAMPLED or len(average.results) == 1:
            row["interval"] = [*map(_rounded, average.score.interval)]
        if ranking.own_normalizer and index < min(len(ranking.ranked), MOST_RESAMPLED):
            row |= _closer_look(average, averages[0])
        rows.append(row)
    return {
        "protocol": str(ranking.protocol),
        "titles": list(titles.values()),
        "limit": limit,
        "ranked": rows[: len(ranking.ranked)],
        "further": rows[len(ranking.ranked) :],
    }


def _closer_look(average: Average, best: Average) -> dict[str, Any]:
    """The comparison with the best, the error of each point, and the course of the training."""
    more: dict[str, Any] = {
        "shape": average.first.mean_shape.tolist(),
        "errors": [*map(_rounded, average.score.landmarks.tolist())],
        "training": _training_curve(average),
    }
    if average is not best:
        result = compare(average.score, best.score)
        more["behind"] = [*map(_rounded, (result.difference, result.low, result.high))]
    if latency := average.latency:
        more["timed"] = f"timed in {latency.runtime} on one core of {latency.processor}"
    return more


def _training_curve(average: Average) -> list[tuple[float, float]]:
    """The first seed's validation error against thousands of training samples."""
    points, before = [], 0
    for stage in average.training.stages:
        for step, _, error in stage["curve"]:
            if error is not None and math.isfinite(error):
                points.append(((before + step * stage["batch_size"]) / 1000, round(error, 3)))
        before += stage["steps"] * stage["batch_size"]
    return points
