"""Scores as plain text."""

from collections.abc import Iterable, Sequence

from facebench.evaluation.metrics import CORE_METRICS, THRESHOLD
from facebench.evaluation.scores import Score
from facebench.notes import Note, describe
from facebench.schemes import NORMALIZERS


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
    notes = [note for score in scores for note in score.notes]
    legend = f"In per cent; failure and AUC at {threshold:g}."
    return "\n".join([heading(scores[0], notes), legend, aligned(rows, 2)])


def heading(score: Score, notes: Iterable[Note]) -> str:
    test = f"{score.protocol.dataset}, {score.protocol.conditions}"
    words = describe(notes)
    return f"{test}; {words}" if words else test
