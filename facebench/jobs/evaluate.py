"""Scores a trained model on a test set, and records it beside the training."""

from dataclasses import replace
from pathlib import Path

from facebench.errors import FacebenchError, some
from facebench.evaluation.scores import score_faces
from facebench.inference.trained import TrainedPredictor, predict_all
from facebench.jobs.loader import Test
from facebench.jobs.outcomes import record_outcomes
from facebench.records.training import TRAINING_FILE, write_training


def evaluate(model: TrainedPredictor, test: Test, run: Path) -> Path:
    """Score each output whose scheme the test set has. Return the evaluation's folder."""
    faces, training, moved = test.faces, model.training, float(test.spec.displacement)
    shared = [s.name for s in training.schemes if faces.schemes.get(s.name) == s]
    if not shared:
        raise FacebenchError(
            f"this model predicts the scheme {some(s.name for s in training.schemes)}, "
            f"but {test.dataset.name} is labelled in {some(faces.schemes)}"
        )
    predicted = predict_all(model.method, faces, test.moved_boxes)
    if model.weights.half:
        faces = replace(faces, notes=(*faces.notes, "half-precision weights"))
    scored = [
        (variant, points, score_faces(points, test.dataset, faces, scheme, test.boxes, moved))
        for (variant, scheme), points in predicted.items()
        if scheme in shared
    ]
    if not (run / TRAINING_FILE).exists():
        write_training(run, training)
    folder = test.folder(run, model.weights.half)
    record_outcomes(folder, scored, faces.ids, test.spec.dataset)
    return folder
