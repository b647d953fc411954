"""Which figures a report has, and their files. One whose data is unchanged is not drawn again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facebench.evaluation.comparison import require_same_protocol
from facebench.files import digest, slug, write_text, writing
from facebench.notes import describe
from facebench.reporting.overview import MAX_SHOWN, Standing
from facebench.tables.cells import Filled
from facebench.tables.seeds import Seeds, distinct

FOR_PAPERS = ("svg", "png", "pdf")


@dataclass(frozen=True)
class Drawing:
    """A call of a function in `plots`, and the formats that its figure is saved in."""

    name: str
    plot: str
    arguments: tuple[Any, ...]
    formats: tuple[str, ...] = FOR_PAPERS

    def save(self, folder: Path) -> None:
        code = Path(__file__).with_name("plots.py").read_bytes()
        key = digest(code, self.plot, json.dumps(self.arguments, default=np.ndarray.tolist))
        paths, stamp = (
            [folder / f"{self.name}.{kind}" for kind in self.formats],
            folder / ".drawn" / self.name,
        )
        if all(path.exists() for path in (stamp, *paths)) and stamp.read_text() == key:
            return
        from facebench.reporting import plots

        stamp.unlink(missing_ok=True)
        with plots.style():
            figure = getattr(plots, self.plot)(*self.arguments)
            for path in paths:
                undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix)
                with writing(path) as partial:
                    figure.savefig(partial, dpi=150, metadata=undated)
        write_text(stamp, key)


def _words(seeds: Seeds) -> list[str]:
    return describe(seeds.first.notes).split("; ")


def _notes(entries: Sequence[tuple[str, Seeds]]) -> str:
    """A note that holds for only some of the entries names their methods."""
    shown = []
    for note in dict.fromkeys(note for _, seeds in entries for note in _words(seeds)):
        methods = [seeds.training.method for _, seeds in entries if note in _words(seeds)]
        of_all = len(methods) == len(entries)
        shown.append(note if of_all else f"{', '.join(dict.fromkeys(methods))}: {note}")
    return "; ".join(shown)


def _ced(name: str, entries: Sequence[tuple[str, Seeds]], threshold: float) -> Drawing:
    require_same_protocol([seeds.first.score for _, seeds in entries])
    curves = [(label, seeds.pooled) for label, seeds in entries]
    protocol = str(entries[0][1].score.protocol)
    return Drawing(name, "ced_plot", (curves, protocol, _notes(entries), threshold))


def standing_figures(standing: Standing, threshold: float) -> list[Drawing]:
    """A CED curve for each test; error maps and training curves only where they add something."""
    leaders, protocol = standing.leaders, standing.protocol
    if protocol.displacement and protocol.subset != "full":
        return []
    drawings = [_ced(f"ced-{standing.name}", leaders, threshold)]
    if protocol.displacement or protocol.subset != "full":
        return drawings
    primaries = [(label, seeds) for label, seeds in leaders if seeds.first.primary]
    maps = [(label, seeds.first.mean_shape, seeds.score.landmarks) for label, seeds in primaries]
    caption = "; ".join(filter(None, [f"Mean error (%): {protocol}", _notes(primaries)]))
    drawings.append(Drawing(f"landmarks-{standing.name}", "error_maps", (maps, caption), ("svg",)))
    curves = [(label, *curve) for label, seeds in primaries if (curve := _training_curve(seeds))]
    if curves:
        axes = ("Training samples (thousands), first seed", "Validation NME (%), inter-ocular")
        drawings.append(
            Drawing(
                f"training-{standing.name}",
                "line_plot",
                (curves, *axes, _notes(primaries)),
                ("svg",),
            )
        )
    return drawings


def _training_curve(seeds: Seeds) -> tuple[list[float], list[float]] | None:
    samples, errors, before = [], [], 0
    for stage in seeds.training.stages:
        samples += [(before + step * stage["batch_size"]) / 1000 for step, _, _ in stage["curve"]]
        errors += [error for _, _, error in stage["curve"]]
        before += stage["steps"] * stage["batch_size"]
    return (samples, errors) if samples else None


def table_figures(filled: Filled, threshold: float) -> list[Drawing]:
    table = filled.table

    def column(title: str) -> list[tuple[str, Seeds]]:
        return distinct(
            [(line.label, line.cells[title]) for line in filled.lines if title in line.cells]
        )

    drawings = [
        _ced(f"{table.name}-ced-{slug(title)}", entries[:MAX_SHOWN], threshold)
        for title in table.curves
        if (entries := column(title))
    ]
    if not (entries := column(table.columns[0].title)):
        return drawings
    first = filled.protocols[table.columns[0].title]
    if "displacement" in table.plots:
        alike = [c for c in table.columns if (c.subset, c.metric) == (first.subset, "nme")]
        lines = [
            (
                line.label,
                [c.displacement for c in had],
                [line.cells[c.title].score.nme for c in had],
            )
            for line in filled.lines
            if (had := [c for c in alike if c.title in line.cells])
        ]
        axes = (f"Box displacement, as a share of its side: {first}", "NME (%)")
        drawings.append(
            Drawing(f"{table.name}-displacement", "line_plot", (lines, *axes, _notes(entries)))
        )
    if "latency" in table.plots:
        timed = [(label, s, t) for label, s in entries if (t := s.latency)]
        # Times from different processors do not belong on one axis.
        timed = [entry for entry in timed if entry[2].processor == timed[0][2].processor]
        if timed:
            points = [(f"{label} ({t.runtime})", t.median_ms, s.score.nme) for label, s, t in timed]
            x = f"Median time for one face (ms), on one core of {timed[0][2].processor}"
            notes = f"{first}; {_notes([(label, seeds) for label, seeds, _ in timed])}"
            drawings.append(
                Drawing(f"{table.name}-latency", "latency_plot", (points, x, "NME (%)", notes))
            )
    return drawings
