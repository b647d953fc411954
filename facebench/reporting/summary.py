"""Every result as one row, and rows as CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from facebench.evaluation.metrics import THRESHOLD
from facebench.files import spreadsheet_text
from facebench.notes import describe
from facebench.records.evaluation import Result


def summary_row(result: Result, threshold: float = THRESHOLD) -> dict[str, Any]:
    training = result.training
    return (
        {"method": training.method, "variant": result.variant_name}
        | result.score.row(threshold)
        | {
            "notes": describe(result.notes),
            "budget": training.budget,
            "seed": training.seed,
            "train_dataset": training.dataset,
            "train_boxes": training.boxes,
            "train_faces": training.faces,
            "train_samples": training.samples,
            "train_seconds": training.seconds,
            "device": training.hardware.get("device"),
            "hardware": training.hardware.get("name"),
            "threads": training.hardware.get("threads"),
            "run": training.id,
        }
    )


def to_csv(rows: Sequence[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return spreadsheet_text(value)
        return round(value, 6) if isinstance(value, float) else value

    text, names = io.StringIO(), list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, names))
    writer.writerows([cell(row.get(name)) for name in names] for row in rows)
    return text.getvalue()
