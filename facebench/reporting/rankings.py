"""All results, protocol by protocol: what a report shows whether or not a table asks for it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from facebench.datasets.faces import FULL, VALIDATION
from facebench.evaluation.scores import Protocol, box_words
from facebench.files import digest, slug
from facebench.reporting.average import Average, common_remarks, distinct_labels
from facebench.reporting.grid import Cell, Grid, number, with_spread
from facebench.schemes import NORMALIZERS

Entry = tuple[str, Average]
"""A label, and what it names."""


@dataclass(frozen=True)
class Ranking:
    """`ranked` has one model of each method, best first.

    A method's `further` settings and variants are in the order of their validation errors, so
    that the test set never ranks them. On validation faces, all are ranked.
    """

    protocol: Protocol
    ranked: list[Entry]
    further: list[Entry]

    @property
    def entries(self) -> list[Entry]:
        return self.ranked + self.further

    @property
    def own_normalizer(self) -> bool:
        return any(average.first.own_normalizer for _, average in self.ranked)

    @property
    def is_whole_test(self) -> bool:
        protocol = self.protocol
        return protocol.subset == FULL and not protocol.displacement and self.own_normalizer

    @property
    def name(self) -> str:
        protocol = self.protocol
        moved = f"{protocol.displacement:g}" if protocol.displacement else ""
        words = f"{protocol.dataset} {protocol.scheme} {protocol.boxes} {moved} {protocol.subset}"
        return f"{slug(words)}-{digest(protocol.labels, protocol.inputs)[:4]}"


def rankings(averages: Sequence[Average]) -> list[Ranking]:
    by_protocol = defaultdict(list)
    for average in averages:
        by_protocol[average.protocol].append(average)

    def order(ranking: Ranking) -> tuple[object, ...]:
        protocol = ranking.protocol
        test = (protocol.dataset, protocol.scheme, protocol.boxes, protocol.displacement)
        faces = (protocol.subset == VALIDATION, -protocol.faces, protocol.subset)
        return test, faces, protocol.labels, protocol.inputs, not ranking.own_normalizer

    return sorted((_ranking(protocol, found) for protocol, found in by_protocol.items()), key=order)


def _ranking(protocol: Protocol, averages: list[Average]) -> Ranking:
    averages = sorted(averages, key=lambda a: (a.training.method, a.preference()))
    labels = distinct_labels([a.label for a in averages], [a.training for a in averages])
    ranked, further, seen = [], [], set()
    for label, average in zip(labels, averages, strict=True):
        training = average.training
        model = (training.method, training.budget, training.dataset)
        if protocol.subset == VALIDATION or not (model in seen or average.first.other_code):
            ranked.append((label, average))
        else:
            further.append((label, average))
        seen.add(model)
    return Ranking(protocol, sorted(ranked, key=lambda entry: entry[1].nme), further)


def trained_on(average: Average) -> str:
    """The data, the effort and the seeds."""
    training, seeds = average.training, len(average.results)
    if training.kind != "trained":
        return "elsewhere"
    data = f"{training.faces:,} faces of {training.dataset}"
    if training.boxes != average.protocol.boxes:
        data += f" with {box_words(training.boxes)}"
    effort = f"{training.samples:,} samples, {training.budget} budget"
    return f"{data}, {effort}, {seeds} {'seed' if seeds == 1 else 'seeds'}"


def added_metrics(ranking: Ranking) -> list[str]:
    """The registered metrics that were measured, and the share of the faces that were found."""
    names = (name for _, average in ranking.entries for name in average.first.score.metrics)
    return list(dict.fromkeys(names))


def summary_grids(all_rankings: Sequence[Ranking]) -> list[Grid]:
    """A table for each set of faces, under its own normaliser, with the NME under the others."""
    by_faces = defaultdict(list)
    for ranking in all_rankings:
        by_faces[replace(ranking.protocol, normalizer="")].append(ranking)
    return [_summary_grid(own, others) for own, *others in by_faces.values()]


def _summary_grid(ranking: Ranking, others: list[Ranking]) -> Grid:
    protocol, threshold = ranking.protocol, ranking.entries[0][1].threshold
    added = added_metrics(ranking)
    common = common_remarks([average for _, average in ranking.entries])
    elsewhere = [
        {(a.first.model, a.first.variant): a.means["nme"] for _, a in other.entries}
        for other in others
    ]

    def row(label: str, average: Average) -> list[Cell]:
        texts = [label]
        for metric in ("nme", "failure_rate", "auc", *added):
            texts.append(with_spread(*average.figure(metric)))
        for nmes in elsewhere:
            texts.append(number(nmes.get((average.first.model, average.first.variant))))
        own = [remark for remark in average.remarks if remark not in common]
        texts.append("; ".join([trained_on(average), *own]))
        return [Cell(text) for text in texts]

    header = ["Method", "NME", f"FR@{threshold:g}", f"AUC@{threshold:g}", *added]
    header += [f"NME, {NORMALIZERS[other.protocol.normalizer]}" for other in others]
    caption = "In per cent: the mean over seeds ± their standard deviation."
    if common:
        caption += f" All: {'; '.join(common)}."
    if ranking.further:
        caption += " Further settings and variants follow in the order of their validation errors."
    caption += f" Labels {protocol.labels}; images and boxes {protocol.inputs or 'unknown'}."
    return Grid(
        name=ranking.name,
        title=str(protocol),
        header=[*header, "Training and notes"],
        sections=[[row(*entry) for entry in part] for part in (ranking.ranked, ranking.further)],
        caption=caption,
        text_columns=(0, len(header)),
    )
