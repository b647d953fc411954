"""Copies the part of a run's record that is small enough to share."""

from pathlib import Path

from facebench.errors import FacebenchError
from facebench.files import writing
from facebench.records.evaluation import ERRORS_FILE, EVALUATION_FILE, read_evaluation
from facebench.records.latency import LATENCY_FILE
from facebench.records.store import evaluations_of
from facebench.records.training import TRAINING_FILE, read_training


def archive(run: Path, destination: Path) -> Path:
    """Copy all that reports need, but no weights and no predictions."""
    training = read_training(run)
    copy = destination / training.name
    files = [run / TRAINING_FILE, *run.glob(LATENCY_FILE)]
    for folder in evaluations_of(run):
        read_evaluation(folder, training)
        files += [folder / ERRORS_FILE, folder / EVALUATION_FILE]
    retrained = training.kind == "trained" and (copy / TRAINING_FILE).exists()
    if retrained and read_training(copy).created != training.created:
        raise FacebenchError(f"{copy} holds another training of {run}; remove it first")
    for file in files:
        with writing(copy / file.relative_to(run)) as partial:
            partial.write_bytes(file.read_bytes())
    return copy
