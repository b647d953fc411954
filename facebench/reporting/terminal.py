"""The results of runs as plain tables for the terminal."""

from collections import defaultdict
from collections.abc import Sequence

from facebench.evaluation.metrics import FOUND, THRESHOLD
from facebench.evaluation.text import aligned, heading
from facebench.records.evaluation import Result
from facebench.schemes import NORMALIZERS


def console_table(results: Sequence[Result]) -> str:
    """A table for each test, with a row for each run, variant and subset."""
    by_test: dict[object, list[Result]] = defaultdict(list)
    for result in results:
        by_test[result.score.protocol.dataset, result.score.protocol.conditions].append(result)
    return "\n".join(_table(found) for found in by_test.values())


def _table(results: list[Result]) -> str:
    by_row: dict[object, dict[str, Result]] = defaultdict(dict)
    for result in results:
        protocol = result.score.protocol
        by_row[result.training.id, result.variant, protocol.subset][protocol.normalizer] = result
    normalizers = list(dict.fromkeys(result.score.protocol.normalizer for result in results))
    several_seeds = len({result.training.seed for result in results} - {None}) > 1

    rows = [["method", "variant", "subset", "faces", *(NORMALIZERS[n] for n in normalizers)]]
    for by_normalizer in by_row.values():
        first = next(iter(by_normalizer.values()))
        method, faces = first.training.method, str(first.score.protocol.faces)
        if several_seeds:
            method += f", seed {first.training.seed}"
        if FOUND in first.score.metrics:
            faces += f" ({first.score.metrics[FOUND]:.1f}% found)"
        cells = [_cell(by_normalizer.get(name)) for name in normalizers]
        rows.append([method, first.variant_name, first.score.protocol.subset, faces, *cells])
    notes = [note for result in results for note in result.notes]
    legend = f"NME (%), and in parentheses FR@{THRESHOLD:g}"
    return f"{heading(results[0].score, notes)}\n{legend}\n{aligned(rows, 3)}\n"


def _cell(result: Result | None) -> str:
    if result is None:
        return ""
    figures = result.score.figures()
    return f"{figures['nme']:.2f} ({figures['failure_rate']:4.1f})"
