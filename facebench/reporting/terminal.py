"""Plain tables for the terminal."""

from collections.abc import Iterable, Sequence

from facebench.evaluation.metrics import CORE_METRICS, NORMALIZERS, THRESHOLD
from facebench.evaluation.scores import Score
from facebench.records.store import Result


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """Columns of fixed width: text to the left, and numbers to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < text_columns else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def scores_table(scores: Sequence[Score], threshold: float = THRESHOLD) -> str:
    """One row for each subset and normaliser of one set of predictions, below its protocol."""
    extra = list(dict.fromkeys(name for score in scores for name in score.metrics))
    rows = [["subset", "normaliser", "faces", "NME", "95% interval", "failure", "AUC", *extra]]
    for score in scores:
        protocol, figures = score.protocol, score.figures(threshold)
        nme, low, high, *rest = (
            f"{figures[n]:.3f}" if n in figures else "" for n in (*CORE_METRICS, *extra)
        )
        rows.append(
            [
                protocol.subset,
                NORMALIZERS[protocol.normalizer],
                str(protocol.faces),
                nme,
                f"{low} to {high}",
                *rest,
            ]
        )
    notes = dict.fromkeys(note for score in scores for note in score.notes)
    legend = f"In per cent; failure and AUC at {threshold:g}."
    return "\n".join([_heading(scores[0], notes), legend, aligned(rows, 2)])


def _heading(score: Score, notes: Iterable[str]) -> str:
    protocol = score.protocol
    return "; ".join([f"{protocol.dataset}, {protocol.conditions}", *notes])


def console_table(results: Sequence[Result]) -> str:
    """The results of runs: for each test, a row for each variant and subset."""
    tests: dict[object, dict[object, list[Result]]] = {}
    for result in results:
        protocol = result.score.protocol
        row = (result.training.id, result.variant, protocol.subset)
        tests.setdefault((protocol.dataset, protocol.conditions), {}).setdefault(row, []).append(
            result
        )
    blocks = []
    for by_row in tests.values():
        lines = list(by_row.values())
        titles = [NORMALIZERS[result.score.protocol.normalizer] for result in lines[0]]
        rows = [["method", "variant", "subset", "faces", *titles]]
        for line in lines:
            first, protocol = line[0], line[0].score.protocol
            figures = [result.score.figures() for result in line]
            cells = [f"{f['nme']:.2f} ({f['failure_rate']:4.1f})" for f in figures]
            rows.append(
                [
                    first.training.method,
                    first.variant_name,
                    protocol.subset,
                    str(protocol.faces),
                    *cells,
                ]
            )
        notes = dict.fromkeys(note for line in lines for note in line[0].notes)
        legend = f"NME in per cent (failures above {THRESHOLD:g})"
        blocks.append(f"{_heading(lines[0][0].score, notes)}\n{legend}\n{aligned(rows, 3)}\n")
    return "\n".join(blocks)
