"""The record of an evaluation: a folder below a run's `evaluations/`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facebench.datasets.faces import FULL
from facebench.evaluation.scores import Protocol, Score
from facebench.files import FORMAT, MIB, reading, versioned, write_json, writing
from facebench.geometry import Array, Crop, extent
from facebench.settings import validated

EVALUATIONS = "evaluations"
EVALUATION_FILE = "evaluation.json"
ERRORS_FILE = "errors.npz"
PREDICTIONS_FILE = "predictions.npz"


@dataclass(frozen=True)
class Outcome:
    """One variant's scores in one scheme. `mean_shape` is of its predictions, for error maps."""

    variant: str
    scores: list[Score]
    mean_shape: Array


@dataclass(frozen=True)
class Evaluation:
    """The first outcome is the primary one. `metrics` holds the source hash of each plug-in."""

    outcomes: list[Outcome]
    metrics: dict[str, str]
    provenance: dict[str, str]


def unit_mean_shape(predicted: Array) -> Array:
    """The mean shape of (faces, points, 2), from 0 to 1 across its extent."""
    boxes = extent(predicted) + np.array([0, 0, 1e-6, 1e-6])
    mean_shape: Array = Crop(size=100, margin=1).frame(boxes).to_crop(predicted).mean(0) / 100
    return mean_shape


def write_evaluation(
    folder: Path,
    evaluation: Evaluation,
    ids: list[str],
    predictions: list[Array],
    dataset: dict[str, object],
) -> None:
    """Write the arrays first: an evaluation counts as done once its JSON file is there."""
    rows = {face: row for row, face in enumerate(ids)}
    arrays: dict[str, Array] = {"ids": np.array(ids)}
    for index, outcome in enumerate(evaluation.outcomes):
        for score in outcome.scores:
            members = np.array([rows[face] for face in score.ids.tolist()], np.int32)
            if score.protocol.subset != FULL:
                arrays[f"rows/{score.protocol.subset}"] = members
            errors = arrays.setdefault(f"{index}/{score.protocol.normalizer}", np.zeros(len(ids)))
            errors[members] = score.errors
    with writing(folder / ERRORS_FILE) as partial:
        np.savez_compressed(partial, allow_pickle=False, **arrays)
    with writing(folder / PREDICTIONS_FILE) as partial:
        points = {str(index): array for index, array in enumerate(predictions)}
        np.savez(
            partial, allow_pickle=False, ids=arrays["ids"], dataset=json.dumps(dataset), **points
        )
    outcomes = [
        {
            "variant": outcome.variant,
            "layout": outcome.mean_shape.round(3).tolist(),
            "scores": [
                {
                    "protocol": vars(score.protocol),
                    "interval": score.interval,
                    "metrics": score.metrics,
                    "notes": score.notes,
                    "landmarks": score.landmarks.round(3).tolist(),
                }
                for score in outcome.scores
            ],
        }
        for outcome in evaluation.outcomes
    ]
    content = {"format": FORMAT, "provenance": evaluation.provenance, "metrics": evaluation.metrics}
    write_json(folder / EVALUATION_FILE, content | {"outcomes": outcomes})


def read_evaluation(folder: Path) -> Evaluation:
    errors, path = folder / ERRORS_FILE, folder / EVALUATION_FILE
    with reading(errors, "per-face errors", 1024 * MIB), errors.open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
    with reading(path, "an evaluation record", 64 * MIB):
        content = versioned(json.loads(path.read_bytes()), path)
        outcomes = [
            Outcome(
                outcome["variant"],
                [_read_score(entry, index, arrays, path) for entry in outcome["scores"]],
                np.array(outcome["layout"], float),
            )
            for index, outcome in enumerate(content["outcomes"])
        ]
        return Evaluation(outcomes, content["metrics"], content["provenance"])


def _read_score(entry: dict[str, Any], index: int, arrays: dict[str, Array], path: Path) -> Score:
    protocol = validated(Protocol, entry["protocol"], path)
    rows = slice(None) if protocol.subset == FULL else arrays[f"rows/{protocol.subset}"]
    by_face = arrays[f"{index}/{protocol.normalizer}"][rows]
    if len(by_face) != protocol.faces or not np.isfinite(by_face).all():
        raise ValueError(f"{ERRORS_FILE} does not belong to it")
    low, high = map(float, entry["interval"])
    return Score(
        protocol=protocol,
        ids=arrays["ids"][rows],
        errors=by_face,
        landmarks=np.array(entry["landmarks"], float),
        interval=(low, high),
        metrics={name: float(value) for name, value in entry["metrics"].items()},
        notes=tuple(entry["notes"]),
    )


def read_points(folder: Path, index: int) -> tuple[dict[str, object], dict[str, Array]]:
    """The settings of an evaluation's dataset, and one outcome's predictions by id."""
    path = folder / PREDICTIONS_FILE
    with reading(path, "predictions"), np.load(path, allow_pickle=False) as arrays:
        points = dict(zip(arrays["ids"].tolist(), arrays[str(index)], strict=True))
        return json.loads(str(arrays["dataset"])), points
