"""All results, test by test: what a report shows whether or not a table asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from facebench.evaluation.comparison import compare
from facebench.evaluation.scores import Protocol
from facebench.files import digest, slug
from facebench.notes import describe
from facebench.records.evaluation import Result
from facebench.reporting.grid import Grid
from facebench.reporting.layout import LEGEND
from facebench.schemes import NORMALIZERS
from facebench.tables.seeds import Seeds, by_family, distinct

MAX_SHOWN = 12
"""Curves in a plot, error maps, and paired comparisons: the best so many."""


@dataclass(frozen=True)
class Standing:
    """Everything measured on one set of faces with one kind of box, best first.

    `protocol` and `ranked` are under the first normaliser; `others` holds the remaining ones.
    """

    name: str
    protocol: Protocol
    ranked: list[tuple[str, Seeds]]
    others: dict[tuple[str, str, str], Seeds]

    @property
    def leaders(self) -> list[tuple[str, Seeds]]:
        """The primary variants first, so that one run's controls do not crowd out other runs."""
        chosen = sorted(self.ranked, key=lambda entry: not entry[1].first.primary)[:MAX_SHOWN]
        return [entry for entry in self.ranked if entry in chosen]

    def grid(self, threshold: float) -> Grid:
        normalizers = list(dict.fromkeys(name for *_, name in self.others))
        metrics = list(
            dict.fromkeys(name for _, seeds in self.ranked for name in seeds.score.metrics)
        )
        header = ["Method", "Trained on", "NME", "Failure", "AUC", *metrics]
        grid = Grid(
            self.name,
            str(self.protocol),
            [*header, *(f"NME, {NORMALIZERS[n]}" for n in normalizers), "Notes"],
        )
        for label, seeds in self.ranked:
            figures = [
                seeds.shown(metric, threshold)
                for metric in ("nme", "failure_rate", "auc", *metrics)
            ]
            others = [
                self.others[seeds.training.family, seeds.first.variant, name]
                for name in normalizers
            ]
            means = [
                f"{sum(r.score.nme for r in other.results) / len(other.results):.2f}"
                for other in others
            ]
            grid.rows.append([label, seeds.trained, *figures, *means, describe(seeds.first.notes)])
        hashes = (
            f"Labels {self.protocol.labels}; images and boxes {self.protocol.inputs or 'unknown'}."
        )
        grid.notes = [LEGEND.format(threshold), hashes]
        return grid

    def paired(self) -> Grid | None:
        (best_label, best), *rest = self.leaders
        rows = [[label, best_label, str(compare(seeds.score, best.score))] for label, seeds in rest]
        header = ["First", "Second", "Difference in NME, with its 95% paired interval"]
        return Grid(f"{self.name}_paired", "Against the best", header, rows) if rows else None


def standings(results: Sequence[Result]) -> list[Standing]:
    tests: dict[tuple[object, ...], list[Seeds]] = {}
    for seeds in by_family(results):
        p = seeds.first.score.protocol
        key = (p.dataset, p.scheme, p.boxes, p.displacement, -p.faces, p.subset, p.labels, p.inputs)
        tests.setdefault(key, []).append(seeds)
    found, main = [], next(iter(NORMALIZERS))
    for _, members in sorted(tests.items()):
        named = {
            (s.training.family, s.first.variant, s.first.score.protocol.normalizer): s
            for s in members
        }
        ranked = sorted(
            (s for key, s in named.items() if key[2] == main), key=lambda s: (s.score.nme, s.label)
        )
        p = ranked[0].score.protocol
        moved = f"{p.displacement:g}" if p.displacement else ""
        words = f"{p.dataset} {p.scheme} {p.boxes} {moved} {p.subset}"
        name = f"{slug(words)}-{digest(p.labels, p.inputs)[:4]}"
        others = {key: seeds for key, seeds in named.items() if key[2] != main}
        found.append(Standing(name, p, distinct([(s.label, s) for s in ranked]), others))
    return found
