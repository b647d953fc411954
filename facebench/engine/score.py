"""Scores predictions that were made elsewhere, and those that a run recorded."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from facebench.datasets.base import Dataset
from facebench.datasets.faces import VALIDATION, Faces
from facebench.errors import FacebenchError, require, some
from facebench.evaluation.matching import match
from facebench.evaluation.scores import UNKNOWN_BOXES, Scores, protocol_labels, score_faces
from facebench.evaluation.slips import Shift, find_shift, refuse_other_frames
from facebench.files import digest, slug
from facebench.formats.predictions import Predictions, read_predictions, usual_origin
from facebench.geometry import is_finite
from facebench.notes import TRAINING, Note
from facebench.records.evaluation import (
    EVALUATION_FILE,
    EVALUATIONS,
    PREDICTIONS_FILE,
    Result,
    read_points,
    write_evaluation,
)
from facebench.records.provenance import provenance
from facebench.records.store import evaluations_of, read_results, recorded_test
from facebench.records.training import DEFAULT_VARIANT, TRAINING_FILE, Training, write_training

NOTES_ON_THE_MODEL = ("half_precision", "exported", "other_code", "may_have_seen_test")


class SlipWarning(UserWarning):
    """The predictions would fit the labels better after a classic correction."""


class OriginError(FacebenchError):
    """The predictions are one pixel off the labels, and nobody has said where they count from."""

    def __init__(self, shift: Shift, read_as: int, dataset: Dataset) -> None:
        self.shift, self.read_as, self.dataset = shift, read_as, dataset
        super().__init__(self.advice("--origin ", "--set origin="))

    def advice(self, option: str, label_option: str) -> str:
        """The message, with an interface's names for the two settings."""
        sentences = [f"{self.shift}, so an origin is wrong"]
        better = self.read_as - self.shift.pixels
        if better in (0, 1):
            sentences.append(f"If the predictions count from {better}, give {option}{better}")
        if hasattr(self.dataset, "origin"):
            better = int(self.shift.pixels > 0)
            sentences.append(f"If the labels count from {better}, give {label_option}{better}")
        else:
            sentences.append(f"The labels' origin is fixed in {self.dataset.name}")
        sentences.append(f"To score the predictions as they are, give {option}{self.read_as}.")
        return ". ".join(sentences)


def score_predictions(
    predictions: Predictions,
    dataset: Dataset,
    boxes: str | None = None,
    assumed_origin: int | None = None,
) -> Scores:
    """Score 0-based points. `boxes` says which boxes they were made from. Only labels are read.

    `assumed_origin` is the origin that they were read with, if the user did not give it.
    """
    source = UNKNOWN_BOXES if boxes is None else dataset.box_source(boxes)
    faces, scheme, points = match(predictions, dataset.load(images=False))
    del predictions  # They may be large.
    refuse_other_frames(points, faces.points[scheme], faces.ids)
    shift = find_shift(points, faces.points[scheme])
    if shift and shift.is_one_pixel and assumed_origin is not None:
        raise OriginError(shift, assumed_origin, dataset)
    scores = score_faces(points, dataset, faces, scheme, source)
    if shift:
        warnings.warn(f"{shift}. The figures are for the points as read.", SlipWarning, 3)
    return scores


def is_record(path: Path) -> bool:
    """Whether it is a run's folder, an evaluation's, or the predictions in one."""
    folder = path.parent if path.name == PREDICTIONS_FILE else path
    return (folder / EVALUATION_FILE).exists() or (path / TRAINING_FILE).exists()


def score_file(
    path: Path, dataset: Dataset, origin: int | None = None, boxes: str | None = None
) -> Scores:
    """Score a file of predictions, a folder of `.pts` files, or a record."""
    if is_record(path):
        require(not origin, f"{path}: a run's predictions count pixels from 0")
        return _score_record(path, dataset, boxes)
    assumed = usual_origin(path) if origin is None else None
    return score_predictions(read_predictions(path, origin), dataset, boxes, assumed)


def _recorded_on(path: Path, dataset: Dataset, faces: Faces, boxes: str | None) -> Result:
    """The record's test on this dataset.

    One on this copy's labels comes first, and then one with the run's own boxes, undisplaced.
    """
    if (path / TRAINING_FILE).exists():
        folders = evaluations_of(path)
    else:
        folders = [recorded_test(path)[0].folder]
    results, problems = read_results(folders)
    tests = [r for r in results if r.primary and r.score.protocol.subset != VALIDATION]
    wanted = [(dataset.labels(scheme.name)[0], scheme.name) for scheme in dataset.schemes()]
    fitting = []
    for result in tests:
        protocol = result.score.protocol
        if (protocol.dataset, protocol.scheme) in wanted and boxes in (None, protocol.boxes):
            fitting.append(result)
    if not fitting:
        held = {f"{r.score.protocol.dataset} ({r.score.protocol.conditions})" for r in tests}
        asked = f"{dataset.name} with {boxes} boxes" if boxes else dataset.name
        message = f"{path}: it has no test on {asked}, only {some(sorted(held)) or 'its training'}"
        raise FacebenchError("\n".join([f"{message}; `facebench evaluate` makes one", *problems]))

    schemes = {result.score.protocol.scheme for result in fitting} & faces.points.keys()
    labels = {protocol_labels(faces, scheme) for scheme in schemes}

    def preference(result: Result) -> tuple[object, ...]:
        protocol = result.score.protocol
        own_boxes = protocol.boxes == result.training.boxes
        own_form = not any(note.kind in NOTES_ON_THE_MODEL for note in result.score.notes)
        usual = own_form, not protocol.displacement, own_boxes
        return protocol.labels in labels, usual, result.created, -result.output

    return max(fitting, key=preference)


def _score_record(path: Path, dataset: Dataset, boxes: str | None) -> Scores:
    """Its boxes, its notes and the faces that it did not find are kept."""
    at_hand = dataset.load(images=False)
    result = _recorded_on(path, dataset, at_hand, boxes)
    protocol = result.score.protocol
    _, by_id = read_points(result.folder, result.output)
    faces, _, points = match(list(by_id.items()), at_hand, whole_subsets=False)
    refuse_other_frames(points, faces.points[protocol.scheme], faces.ids)
    found = is_finite(points)
    notes = [note for note in result.score.notes if note.kind in NOTES_ON_THE_MODEL]
    return score_faces(
        predicted=points,
        dataset=dataset,
        faces=replace(faces, notes=(*faces.notes, *notes, *result.training.notes)),
        scheme=protocol.scheme,
        boxes=protocol.boxes,
        displacement=protocol.displacement,
        found=None if found.all() else found,
    )


def save_scores(scores: Scores, name: str, runs: Path, dataset: dict[str, Any]) -> Path:
    """Keep a run record, so that these predictions join reports as the method `name`."""
    if not name.strip():
        raise FacebenchError("the name to save under is empty")
    training = Training(
        method=name,
        kind="predictions",
        code=digest(name, scores.ids, scores.points.tobytes()),
        notes=(Note("predicted_elsewhere", TRAINING),),
        provenance=provenance(),
    ).identified()
    protocol, run = scores.scores[-1].protocol, runs / training.name
    write_training(run, training)
    test = slug(f"{protocol.dataset} {protocol.boxes} {protocol.labels[:8]}")
    write_evaluation(run / EVALUATIONS / test, [(DEFAULT_VARIANT, scores)], dataset)
    return run
