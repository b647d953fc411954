"""Trains a prepared job, and writes its weights and record."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from facebench.evaluation.metrics import landmark_errors
from facebench.inference.trained import predict_all
from facebench.jobs.prepare import Job, as_json
from facebench.jobs.spec import RunSpec
from facebench.pipeline.batches import FaceBank
from facebench.records.provenance import provenance
from facebench.records.training import write_training
from facebench.records.weights import WEIGHTS_FILE, Weights, write_weights
from facebench.settings import at_budget
from facebench.training.runtime import Runtime
from facebench.training.trainer import Trainer

CHECKPOINTS = "checkpoints"


def train(job: Job, runtime: Runtime) -> None:
    """Train, or resume from the run's checkpoints, and write the weights and the record."""
    spec, method, began = job.spec, job.method, time.perf_counter()
    learning, held_out = job.faces.hold_out(spec.validation)
    scheme = method.schemes[0]

    def validate() -> float:
        predicted = next(iter(predict_all(method, held_out, held_out.boxes).values()))
        truth = held_out.points[scheme.name]
        return float(landmark_errors(predicted, truth, scheme, "inter_ocular").mean())

    torch.manual_seed(spec.seed)
    np.random.seed(spec.seed)
    method.setup()
    method.to(str(runtime.device))
    bank = FaceBank(learning, method.schemes, method.crop, runtime.device)
    checkpoints = job.folder / CHECKPOINTS
    trainer = Trainer(bank, runtime, spec.seed, checkpoints, validate, spec.checkpoint_seconds)
    made_by = provenance()
    method.fit(trainer)

    training = replace(
        job.training,
        validation_faces=len(held_out),
        samples=trainer.samples,
        seconds=round(time.perf_counter() - began + trainer.resumed_seconds, 1),
        stages=tuple(trainer.stages),
        hardware=runtime.describe(),
        provenance=made_by,
        config=_without_paths(spec),
    )
    write_weights(job.folder / WEIGHTS_FILE, Weights(training, method.state()))
    write_training(job.folder, training)
    shutil.rmtree(checkpoints, ignore_errors=True)


def _without_paths(spec: RunSpec) -> dict[str, Any]:
    """The resolved config. Records get shared, so the places of this user's files stay out."""
    config = as_json(replace(spec, method=at_budget(spec.method, spec.budget.name)))
    dataset = {k: Path(v).name if isinstance(v, str) else v for k, v in config["dataset"].items()}
    kept = {key: value for key, value in config.items() if key not in ("runs", "plugins", "tests")}
    return kept | {"dataset": dataset}
