"""The commands on datasets: `score`, `check` and `lift`."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from facebench.datasets.base import Dataset, open_dataset
from facebench.engine.score import OriginError, SlipWarning, save_scores, score_file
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

    require(options.against or options.against_origin is None, "--against-origin needs --against")
    scores = _scored(options.file, dataset, options.origin, options.boxes, "--origin ")
    rows = [each.row(options.threshold) for each in scores.scores]
    text = scores_table(scores.scores, options.threshold)
    if options.against:
        origin, lines = options.against_origin, []
        other = _scored(options.against, dataset, origin, options.boxes, "--against-origin ")
        for row, each in zip(rows, scores.scores, strict=True):
            paired = compare(each, other.get(row["subset"], row["normalizer"]))
            row |= {
                "difference": paired.difference,
                "difference_low": paired.low,
                "difference_high": paired.high,
            }
            lines.append([row["subset"], NORMALIZERS[row["normalizer"]], str(paired)])
        heading = f"{options.file.name} minus {options.against.name}, with the 95% paired interval:"
        text += f"\n\n{heading}\n{aligned(lines, 3)}"
    print(json.dumps(rows, indent=1) if options.json else text)
    if options.save is not None:
        run = save_scores(scores, options.save, options.runs, settings)
        print(f"saved as {run}", file=sys.stderr)


def _scored(
    path: Path, dataset: Dataset, origin: int | None, boxes: str | None, origin_option: str
) -> Scores:
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            scores = score_file(path, dataset, origin, boxes)
        except OriginError as error:
            advice = error.advice(origin_option, "--set origin=")
            raise FacebenchError(f"{path}: {advice}") from None
    for warning in caught:
        where = f"{path}: " if warning.category is SlipWarning else ""
        print(f"warning: {where}{warning.message}", file=sys.stderr)
    return scores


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
    lines = [f"{kind}: {message}" for message in messages[:MAX_LISTED]]
    if len(messages) > MAX_LISTED:
        lines.append(f"... and {len(messages) - MAX_LISTED} more")
    return lines


def lift(options: Namespace) -> None:
    from facebench.datasets.lifting import refit

    lifter, figures = refit(options.folder)
    lifter.save(options.output)
    print(
        f"Fitted on {figures['faces']} faces, and written to {options.output}.\n"
        f"Jaw error on held-out photographs, inter-ocular: {figures['lifted']:.2f}% lifted, "
        f"{figures['unlifted']:.2f}% unlifted."
    )
