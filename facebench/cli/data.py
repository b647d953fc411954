"""The commands on datasets: `score`, `check` and `lift`."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from facebench.datasets.base import open_dataset
from facebench.engine.score import save_scores, score_file
from facebench.errors import FacebenchError, require
from facebench.evaluation.comparison import compare
from facebench.evaluation.scores import Scores
from facebench.evaluation.text import aligned, scores_table
from facebench.files import slug
from facebench.schemes import NORMALIZERS

MAX_LISTED = 50


def dataset_settings(options: Namespace) -> dict[str, Any]:
    """The dataset's name and settings from `--dataset`, `--root` and `--set`."""
    settings: dict[str, Any] = {"root": options.root} if options.root else {}
    for entry in options.set:
        key, equals, value = entry.partition("=")
        require(bool(equals), f"--set takes KEY=VALUE, not '{entry}'")
        settings[key] = int(value) if value in ("0", "1") and key == "origin" else value
    return settings | {"name": options.dataset}


def score(options: Namespace) -> None:
    settings = dataset_settings(options)
    dataset = open_dataset(**settings)

    def scored(path: Path) -> Scores:
        with warnings.catch_warnings(record=True, action="always") as caught:
            scoring = score_file(path, dataset, options.origin, options.boxes)
        for warning in caught:
            print(f"warning: {path}: {warning.message}", file=sys.stderr)
        return scoring

    scoring = scored(options.file)
    rows = [each.row(options.threshold) for each in scoring.scores]
    text = scores_table(scoring.scores, options.threshold)
    if options.against:
        other, lines = scored(options.against), []
        for row, each in zip(rows, scoring.scores, strict=True):
            paired = compare(each, other.get(row["subset"], row["normalizer"]))
            row |= {
                "difference": paired.difference,
                "difference_low": paired.low,
                "difference_high": paired.high,
            }
            lines.append([row["subset"], NORMALIZERS[row["normalizer"]], str(paired)])
        heading = f"{options.file.name} less {options.against.name}, with the 95% paired interval:"
        text += f"\n\n{heading}\n{aligned(lines, 3)}"
    print(json.dumps(rows, indent=1) if options.json else text)
    if options.save is not None:
        print(
            f"saved as {save_scores(scoring, options.save, options.runs, settings)}",
            file=sys.stderr,
        )


def check(options: Namespace) -> None:
    from facebench.tools.check import check as find

    dataset = open_dataset(**dataset_settings(options))
    sheet = options.sheet or Path("report", f"check-{slug(dataset.name)}.png")
    findings = find(dataset, options.boxes, sheet)
    print(
        *findings.counts,
        *_listed("remark", findings.remarks),
        *_listed("fault", findings.faults),
        sep="\n",
    )
    if findings.faults:
        raise FacebenchError(f"{dataset.name} has {len(findings.faults)} faults")
    print("no faults")


def _listed(kind: str, messages: Sequence[str]) -> list[str]:
    more = [f"... and {len(messages) - MAX_LISTED} more"] * (len(messages) > MAX_LISTED)
    return [f"{kind}: {message}" for message in messages[:MAX_LISTED]] + more


def lift(options: Namespace) -> None:
    from facebench.datasets.lifting import refit

    lifter, figures = refit(options.folder)
    lifter.save(options.output)
    print(
        f"Fitted on {figures['faces']} faces, and written to {options.output}.\n"
        f"Jaw error on held-out photographs, inter-ocular: {figures['lifted']:.2f}% lifted, "
        f"{figures['unlifted']:.2f}% unlifted."
    )
