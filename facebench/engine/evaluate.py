"""Scores any aligner on a test set, and records it beside the training."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from facebench.config.settings import path_settings
from facebench.engine.loader import Test
from facebench.engine.overlap import refuse_overlap
from facebench.errors import FacebenchError, some
from facebench.evaluation.scores import Scores, score_faces
from facebench.files import digest
from facebench.geometry import Array, is_finite
from facebench.inference.aligner import Aligner
from facebench.inference.variant import WithSecondPass
from facebench.methods.output import Output
from facebench.records.evaluation import write_evaluation
from facebench.records.training import TRAINING_FILE, Training, read_training, write_training
from facebench.registry import DATASETS


def own_dataset(training: Training) -> dict[str, Any]:
    """The name and settings of a run's dataset, such as its `test_share`, but for its paths."""
    recorded = training.config.get("dataset", {"name": training.dataset})
    paths = path_settings(DATASETS.get(recorded["name"]))
    settings = {key: value for key, value in recorded.items() if key not in paths}
    if str(settings.get("scheme")).lower().endswith((".yaml", ".yml")):
        settings["scheme"] = asdict(training.schemes[0])
    return settings


def align_test(aligner: Aligner, test: Test) -> dict[Output, Array]:
    """Each output as (faces, points, 2), with NaN for the faces that a detector missed."""
    rows = np.flatnonzero(test.has_box)
    if len(rows) == len(test.faces):
        return aligner.align(test.faces, test.moved_boxes)
    sizes = {scheme.name: scheme.points for scheme in aligner.training.schemes}
    outputs = {
        output: np.full((len(test.faces), sizes[output.scheme], 2), np.nan)
        for output in aligner.outputs()
    }
    if len(rows):
        for output, points in aligner.align(test.faces.take(rows), test.moved_boxes[rows]).items():
            outputs[output][rows] = points
    return outputs


def score_aligner(aligner: Aligner, test: Test) -> list[tuple[str, Scores]]:
    """The variant and the scores of each output whose scheme the test set has."""
    faces, training = test.faces, aligner.training
    shared = [s.name for s in training.schemes if faces.schemes.get(s.name) == s]
    if not shared:
        raise FacebenchError(
            f"this model predicts the scheme {some(s.name for s in training.schemes)}, "
            f"but {test.dataset.name} is labelled in {some(faces.schemes)}, as defined there"
        )
    scored = []
    for (variant, scheme), points in align_test(aligner, test).items():
        if scheme not in shared:
            continue
        notes = aligner.notes_on(test.dataset.labels(scheme)[0])
        found = is_finite(points)
        if not aligner.may_miss:  # Its NaN is then a fault, which scoring refuses.
            found = test.has_box
        scores = score_faces(
            predicted=points,
            dataset=test.dataset,
            faces=replace(faces, notes=(*faces.notes, *notes)),
            scheme=scheme,
            boxes=test.boxes,
            displacement=float(test.spec.displacement),
            found=found if test.detected or not found.all() else None,
        )
        scored.append((variant, scores))
    return scored


def evaluate(aligner: Aligner, test: Test, run: Path) -> Path:
    """Score an aligner, record it in the folder of its run, and return the evaluation's folder.

    Only the run's own weights and code write to the run's own evaluations. Any other form of the
    model has a note or a variant's name, and a folder apart.
    """
    training = aligner.training
    if (run / TRAINING_FILE).exists() and read_training(run).created != training.created:
        raise FacebenchError(f"{run} holds another training of this run; give another --runs")
    refuse_overlap(training, aligner.seen, test)
    scored = score_aligner(aligner, test)
    if not (run / TRAINING_FILE).exists():
        write_training(run, training)
    folder = test.folder(run)
    if aligner.notes or isinstance(aligner, WithSecondPass):
        form = digest([note.kind for note in aligner.notes], aligner.other_code, aligner.outputs())
        folder = folder.with_name(f"{folder.name}-{form[:6]}")
    write_evaluation(folder, scored, test.spec.dataset, aligner.other_code, aligner.primary_variant)
    return folder
