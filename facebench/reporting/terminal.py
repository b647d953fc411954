"""Plain tables for the terminal."""

from collections.abc import Sequence

from facebench.evaluation.metrics import THRESHOLD
from facebench.evaluation.text import aligned, heading
from facebench.records.evaluation import Result
from facebench.schemes import NORMALIZERS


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
        notes = [note for line in lines for note in line[0].notes]
        legend = f"NME in per cent (failures above {THRESHOLD:g})"
        blocks.append(f"{heading(lines[0][0].score, notes)}\n{legend}\n{aligned(rows, 3)}\n")
    return "\n".join(blocks)
