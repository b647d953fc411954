"""A result as one row of plain values. `evaluate --json` prints these, so it needs no pandas."""

from functools import lru_cache
from typing import Any

from facebench.evaluation.metrics import THRESHOLD
from facebench.notes import Note, describe
from facebench.records.evaluation import Result


@lru_cache(maxsize=1024)
def in_words(notes: tuple[Note, ...]) -> str:
    """Most results of a report share their notes."""
    return describe(notes)


def summary_row(result: Result, threshold: float = THRESHOLD) -> dict[str, Any]:
    training = result.training
    return {
        "method": training.method,
        "variant": result.variant_name,
        **vars(result.score.protocol),
        **result.score.figures(threshold),
        "threshold": threshold,
        "notes": in_words(result.notes),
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
        "model": "-".join(filter(None, result.model)),
        "parameters": training.parameters,
        "multiply_adds": training.multiply_adds,
        "latency_ms": result.latency.median_ms if result.latency else None,
    }
