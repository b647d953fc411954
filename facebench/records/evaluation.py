"""The record of an evaluation: a folder below a run's `evaluations/`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from facebench.config.settings import validated
from facebench.evaluation.scores import Protocol, Score, Scores, with_scheme
from facebench.files import FORMAT, MIB, reading, versioned, write_json, writing
from facebench.geometry import Array, Crop, extent, is_finite
from facebench.notes import Note
from facebench.plugins import code_digest
from facebench.records import format1
from facebench.records.latency import Latency, read_latency
from facebench.records.provenance import provenance
from facebench.records.training import DEFAULT_VARIANT, Training
from facebench.registry import METRICS

EVALUATIONS = "evaluations"
EVALUATION_FILE = "evaluation.json"
ERRORS_FILE = "errors.npz"
PREDICTIONS_FILE = "predictions.npz"


@dataclass(frozen=True, eq=False)
class Result:
    """One `Score` of one variant of one run."""

    training: Training
    variant: str
    score: Score
    primary: bool
    """Whether the variant is the method's first."""
    own_normalizer: bool
    """Whether the normaliser is the one that the dataset declares."""
    other_code: str
    """A hash of the plug-in code that predicted, if that is not the code that trained."""
    metric_code: dict[str, str]
    """A hash of the code of each plug-in metric."""
    mean_shape: Array
    """Of the predictions, from 0 to 1 across their extent, for error maps."""
    folder: Path
    output: int
    """Which of the evaluation's sets of predictions was scored."""
    created: str
    latency: Latency | None

    @property
    def variant_name(self) -> str:
        """The variant, with the settings that make it an ablation."""
        parts = [] if self.variant == DEFAULT_VARIANT else [self.variant]
        if self.training.changes:
            parts.append(self.training.ablation)
        if self.other_code:
            parts.append(f"other code {self.other_code[:6]}")
        return ", ".join(parts) or DEFAULT_VARIANT

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.score.notes, *self.training.notes)

    @property
    def model(self) -> tuple[str, str, str]:
        """Results of one model, variant and protocol differ in nothing but the seed."""
        precision = self.training.hardware.get("precision", "") if self.training.stages else ""
        return self.training.family, precision, self.other_code


def loaded_metric_code() -> dict[str, str]:
    added = [name for name in METRICS.names() if name not in METRICS.built_in]
    return {name: code_digest(METRICS.get(name)) for name in added}


def write_evaluation(
    folder: Path,
    outputs: Sequence[tuple[str, Scores]],
    dataset: dict[str, Any],
    other_code: str = "",
    primary_variant: str = DEFAULT_VARIANT,
) -> None:
    """`outputs` holds each variant's name and scores in each scheme.

    `dataset` is the test set's name and settings. It may hold paths, so it stays with the
    predictions, which are not shared. The JSON file comes last, and marks the evaluation as done.
    """
    ids = outputs[0][1].ids
    rows = {face: row for row, face in enumerate(ids)}
    errors: dict[str, Any] = {"ids": np.array(ids)}
    predictions: dict[str, Any] = {"ids": errors["ids"], "dataset": json.dumps(dataset)}
    entries = []
    for index, (variant, scores) in enumerate(outputs):
        predictions[str(index)] = scores.points
        for score in scores.scores:
            members = np.array([rows[face] for face in score.ids.tolist()], np.int32)
            if len(members) < len(ids):
                errors[f"rows/{score.protocol.subset}"] = members
            by_face = errors.setdefault(f"{index}/{score.protocol.normalizer}", np.zeros(len(ids)))
            by_face[members] = score.errors
        entries.append(
            {
                "variant": variant,
                "layout": _unit_mean_shape(scores.points).round(3).tolist(),
                "scores": [_score_entry(score) for score in scores.scores],
            }
        )
    (folder / EVALUATION_FILE).unlink(missing_ok=True)
    with writing(folder / ERRORS_FILE) as partial:
        np.savez_compressed(partial, allow_pickle=False, **errors)
    with writing(folder / PREDICTIONS_FILE) as partial:
        np.savez(partial, allow_pickle=False, **predictions)
    content = {
        "format": FORMAT,
        "provenance": provenance(),
        "metrics": loaded_metric_code(),
        "other_code": other_code,
        "primary": primary_variant,
        "outcomes": entries,
    }
    write_json(folder / EVALUATION_FILE, content)


def _unit_mean_shape(predicted: Array) -> Array:
    found = predicted[is_finite(predicted)]
    if not len(found):
        return np.zeros(predicted.shape[1:])
    boxes = extent(found) + np.array([0, 0, 1e-6, 1e-6])
    mean_shape: Array = Crop(size=100, margin=1).frame(boxes).to_crop(found).mean(0) / 100
    return mean_shape


def _score_entry(score: Score) -> dict[str, Any]:
    return {
        "protocol": vars(score.protocol),
        "interval": score.interval,
        "metrics": score.metrics,
        "notes": [asdict(note) for note in score.notes],
        "landmarks": score.landmarks.round(3).tolist(),
    }


def read_evaluation(folder: Path, training: Training) -> list[Result]:
    errors, path = folder / ERRORS_FILE, folder / EVALUATION_FILE
    with reading(errors, "per-face errors", 1024 * MIB), errors.open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
    latency = read_latency(folder.parent.parent)
    results = []
    with reading(path, "an evaluation record", 64 * MIB):
        stored = json.loads(path.read_bytes())
        outputs = versioned(stored, path)["outcomes"]
        for index, output in enumerate(outputs):
            mean_shape = np.array(output["layout"], float)
            for entry in output["scores"]:
                if stored["format"] == 1:
                    entry = _from_format1(entry, training)
                score = _read_score(entry, index, arrays, path)
                own_normalizer = output["scores"][0]["protocol"]["normalizer"]
                result = Result(
                    training=training,
                    variant=output["variant"],
                    score=score,
                    primary=output["variant"] == stored.get("primary", outputs[0]["variant"]),
                    own_normalizer=score.protocol.normalizer == own_normalizer,
                    other_code=stored.get("other_code", ""),
                    metric_code=stored["metrics"],
                    mean_shape=mean_shape,
                    folder=folder,
                    output=index,
                    created=stored["provenance"].get("created", ""),
                    latency=latency,
                )
                results.append(result)
    return results


def _from_format1(entry: dict[str, Any], training: Training) -> dict[str, Any]:
    protocol = dict(entry["protocol"])
    for scheme in training.schemes:
        if scheme.name == protocol["scheme"]:
            protocol["labels"] = with_scheme(protocol["labels"], scheme)
    return entry | {"protocol": protocol, "notes": [*map(format1.note, entry["notes"])]}


def _read_score(entry: dict[str, Any], index: int, arrays: dict[str, Array], path: Path) -> Score:
    protocol = validated(Protocol, entry["protocol"], path)
    rows = arrays.get(f"rows/{protocol.subset}", slice(None))
    by_face = arrays[f"{index}/{protocol.normalizer}"][rows]
    if len(by_face) != protocol.faces or np.isnan(by_face).any():
        raise ValueError(f"{ERRORS_FILE} does not belong to it")
    low, high = map(float, entry["interval"])
    return Score(
        protocol=protocol,
        ids=arrays["ids"][rows],
        errors=by_face,
        landmarks=np.array(entry["landmarks"], float),
        interval=(low, high),
        metrics={name: float(value) for name, value in entry["metrics"].items()},
        notes=tuple(Note(**note) for note in entry["notes"]),
    )


def with_score(result: Result, **changes: Any) -> Result:
    return replace(result, score=replace(result.score, **changes))


def read_points(folder: Path, output: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """The settings of an evaluation's dataset, and one set of its predictions by id."""
    path = folder / PREDICTIONS_FILE
    with reading(path, "predictions"), np.load(path, allow_pickle=False) as arrays:
        points = dict(zip(arrays["ids"].tolist(), arrays[str(output)], strict=True))
        return json.loads(str(arrays["dataset"])), points
