"""Trains a prepared job, and writes its weights and record."""

import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facebench.config.settings import at_budget, path_settings
from facebench.config.spec import RunSpec
from facebench.engine.prepare import Job, as_json
from facebench.evaluation.metrics import landmark_errors
from facebench.geometry import Array, extent
from facebench.inference.trained import TrainedAligner
from facebench.methods.base import Method
from facebench.methods.output import Output, split_joined
from facebench.pipeline.bank import FaceBank
from facebench.records.provenance import provenance
from facebench.records.training import write_training
from facebench.records.weights import WEIGHTS_FILE, Weights, write_weights
from facebench.registry import CALLBACKS, DATASETS
from facebench.schemes import Scheme
from facebench.training.runtime import Runtime
from facebench.training.stage import PointErrors
from facebench.training.trainer import Trainer, seed_everything

CHECKPOINTS = "checkpoints"


def pictures_seen(job: Job) -> Array:
    """The keys of all the pictures that the job and its parent train on."""
    keys = [np.zeros(0, np.uint64)]
    if job.data is not None:
        keys += [part.faces.picture_keys for part in job.data.sets]
    if job.parent is not None:
        keys.append(job.parent.seen)
    return np.unique(np.concatenate(keys))


def train(job: Job, runtime: Runtime) -> Trainer | None:
    """Train, or resume from the run's checkpoints, and write the weights and the record.

    A method that needs no training gets a record too, and a weights file with no arrays.
    """
    method, trainer, arrays = job.method, None, {}
    training = replace(
        job.training,
        hardware=runtime.describe(),
        provenance=provenance(),
        config=_without_paths(job.spec),
    )
    if isinstance(method, Method):
        began = time.perf_counter()
        trainer = _fit(job, method, runtime)
        arrays = method.state()
        training = replace(
            training,
            samples=trainer.samples,
            seconds=round(time.perf_counter() - began + trainer.resumed_seconds, 1),
            stages=tuple(trainer.stages),
            usual_extents=_usual_extents(trainer.faces, training.schemes),
            parameters=method.parameter_count(),
            multiply_adds=method.multiply_adds(),
        )
    write_weights(job.folder / WEIGHTS_FILE, Weights(training, arrays, seen=pictures_seen(job)))
    write_training(job.folder, training)
    shutil.rmtree(job.folder / CHECKPOINTS, ignore_errors=True)
    return trainer


def _fit(job: Job, method: Method, runtime: Runtime) -> Trainer:
    spec, data = job.spec, job.data
    assert data is not None
    callbacks = [CALLBACKS.get(name)() for name in spec.callbacks]
    seed_everything(spec.seed)
    method.setup()
    if job.parent is not None:
        method.start_from(job.parent.arrays)
    method.to(str(runtime.device))
    bank = FaceBank(
        parts=[part.faces for part in data.sets],
        schemes=method.schemes,
        crop=method.crop,
        device=runtime.device,
        weights=[part.weight for part in data.sets],
    )

    def validation_errors() -> PointErrors:
        if data.validation is None:
            return {}
        faces, scheme = data.validation.faces, data.schemes[0]
        outputs = TrainedAligner(method, job.training).align(faces, faces.boxes)
        truth = faces.points[scheme.name]
        return {
            output.variant: landmark_errors(predicted, truth, scheme, faces.normalizer)
            for output, predicted in outputs.items()
            if output.scheme == scheme.name
        }

    trainer = Trainer(
        faces=bank,
        runtime=runtime,
        seed=spec.seed,
        checkpoints=job.folder / CHECKPOINTS / runtime.precision,  # No run mixes two of them.
        validation_errors=validation_errors,
        checkpoint_seconds=spec.checkpoint_seconds,
        callbacks=callbacks,
    )
    with ExitStack() as started:
        for callback in callbacks:
            callback.on_start(job.training, job.folder)
            started.callback(callback.on_end)
        method.fit(trainer)
    return trainer


def _usual_extents(bank: FaceBank, schemes: Sequence[Scheme]) -> dict[str, list[float]]:
    shapes = {Output("", name): mean.cpu().numpy()[None] for name, mean in bank.mean_shapes.items()}
    split = split_joined(shapes, schemes)
    return {output.scheme: extent(shape[0]).tolist() for output, shape in split.items()}


def _without_paths(spec: RunSpec) -> dict[str, Any]:
    """The resolved config. Records get shared, so the places of this user's files stay out."""
    config: dict[str, Any] = as_json(replace(spec, method=at_budget(spec.method, spec.budget.name)))
    for key in ("runs", "plugins", "tests", "init_from"):
        del config[key]
    for dataset in (config["dataset"], *(entry["dataset"] for entry in config["mix"])):
        paths = path_settings(DATASETS.get(dataset["name"]))
        for key, value in dataset.items():
            if isinstance(value, str) and (key in paths or Path(value).is_absolute()):
                dataset[key] = Path(value).name
    return config
