"""What a table's caption says: its protocols, and whatever qualifies its numbers."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from facebench.evaluation.scores import box_words, scheme_words
from facebench.notes import Note
from facebench.reporting.average import Average
from facebench.reporting.cells import ResultTable
from facebench.schemes import NORMALIZERS
from facebench.tables.definitions import COSTS, Column
from facebench.tables.rule import has_other_data

SEEN_TEST = str(Note("may_have_seen_test"))
MEASURES = {
    "nme": "NME",
    "failure_rate": "failure rate",
    "auc": "AUC",
    "nme_yaw_mean": "mean NME over yaw ranges",
}


def protocol_sentences(filled: ResultTable, columns: list[Column]) -> list[str]:
    """One sentence for each dataset, scheme, kind of box and normaliser."""
    tests = defaultdict(list)
    for column in columns:
        if column.metric not in COSTS:
            tests[column.dataset, column.scheme, column.boxes, column.normalizer].append(column)
    sentences = []
    for (dataset, scheme, boxes, normalizer), members in tests.items():
        measures = _listed(MEASURES.get(column.metric, column.metric) for column in members)
        subsets = ", ".join(dict.fromkeys(_subset(filled, column) for column in members))
        conditions = f"{scheme_words(str(scheme))}, {box_words(str(boxes))}"
        if any(column.displacement for column in members):
            conditions += f" displaced by {_listed(f'{c.displacement:g}' for c in members)}"
        sentence = f"{measures} (%, {NORMALIZERS[normalizer]}) on {dataset} {subsets}"
        sentences.append(f"{sentence[0].upper()}{sentence[1:]}; {conditions}.")
    return sentences


def _subset(filled: ResultTable, column: Column) -> str:
    for _, average in filled.entries(column.title):
        for note in average.first.score.notes:
            if note.kind == "partial":
                return f"{column.subset} ({note})"
    return column.subset


def _listed(words: Iterable[str]) -> str:
    *most, last = dict.fromkeys(words)
    return f"{', '.join(most)} and {last}" if most else last


def cell_remarks(average: Average, column: Column) -> list[str]:
    """What qualifies a cell, apart from what the protocol's sentence and its caveat say."""
    training = average.training
    said = [SEEN_TEST, *(str(n) for n in average.first.score.notes if n.kind == "partial")]
    remarks = [remark for remark in average.remarks if remark not in said]
    if training.kind == "trained":
        remarks.append(f"{training.budget} budget")
        if training.dataset != column.dataset and not _is_explained(average, column):
            remarks.append(f"trained on {training.dataset}")
        if training.boxes != column.boxes:
            remarks.append(f"trained with {box_words(training.boxes)}")
    if column.metric == "latency" and average.latency:
        remarks.append(f"one face on one core of {average.latency.processor}")
    if column.metric == "training_time" and training.hardware:
        name, precision = training.hardware.get("name"), training.hardware.get("precision")
        remarks.append(f"on {name} in {precision}")
    return remarks


def _is_explained(average: Average, column: Column) -> bool:
    """A note on model-labelled points says more than the name of their dataset."""
    is_labelled = any(note.kind == "model_labelled" for note in average.training.notes)
    return is_labelled and not has_other_data(column, average.training)


def shared_remarks(filled: ResultTable) -> dict[str, list[str]]:
    """Each remark that holds for all our figures in some columns, with those columns' titles.

    One that holds for only some rows of another column is left to mark its rows.
    """
    shared, partial = defaultdict(list), set()
    for column in filled.table.columns:
        said = [
            cell_remarks(average, column)
            for line, average in filled.entries(column.title)
            if not math.isnan(filled.figure(line, column)[0])
        ]
        for remark in dict.fromkeys(chain(*said)):
            if all(remark in remarks for remarks in said):
                shared[remark].append(column.title)
            else:
                partial.add(remark)
    return {remark: titles for remark, titles in shared.items() if remark not in partial}


def our_sentences(filled: ResultTable, shared: dict[str, list[str]]) -> list[str]:
    everywhere = [c.title for c in filled.table.columns if filled.has_ours(c)]
    by_columns = defaultdict(list)
    for remark, titles in shared.items():
        where = "Ours" if titles == everywhere else _columns_name(filled, titles)
        by_columns[where].append(remark)
    seeds = {len(average.results) for line in filled.lines for average in line.cells.values()}
    if seeds - {1}:
        count = max(seeds) if len(seeds) == 1 else f"up to {max(seeds)}"
        by_columns["Ours"].append(f"mean of {count} seeds")
    return [f"{where}: {'; '.join(remarks)}." for where, remarks in by_columns.items()]


def _columns_name(filled: ResultTable, titles: list[str]) -> str:
    return ", ".join(dict.fromkeys(filled.table.column(t).group or t for t in titles))
