"""One check that any method should pass."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facebench.errors import FacebenchError
from facebench.inference.trained import TrainedPredictor, predict_all
from facebench.jobs.loader import Loader
from facebench.jobs.prepare import prepare
from facebench.jobs.recipes import recipe
from facebench.jobs.spec import Budget, RunSpec, TestSpec
from facebench.jobs.train import train
from facebench.registry import METHODS
from facebench.training.runtime import Runtime

TOLERANCE = 1e-2
"""In image pixels."""


def check_method(name: str) -> None:
    """Train a registered method briefly on synthetic faces, save it, load it, and predict the same.

    It must also predict finite points, and the same for a face alone as in a batch.
    """
    loader, dataset = Loader(), {"name": "synthetic"}
    with TemporaryDirectory() as folder:
        spec = RunSpec(recipe(METHODS, name), dataset, Budget("smoke", 32), runs=Path(folder))
        job, faces = prepare(spec, loader), loader.test(TestSpec(dataset), 2).faces
        train(job, Runtime.start())
        loaded = TrainedPredictor(job.folder).method
    before, after = (predict_all(method, faces, faces.boxes) for method in (job.method, loaded))
    alone = predict_all(loaded, faces.take([1]), faces.boxes[1:2])
    if not before or list(before) != list(after):
        raise FacebenchError(f"{name}: it predicts {list(before)}, and once loaded {list(after)}")
    for output, points in before.items():
        for holds, fault in (
            (np.isfinite(points).all(), "is not finite"),
            (
                np.abs(points - after[output]).max() < TOLERANCE,
                "changes when it is saved and loaded",
            ),
            (
                np.abs(points[1:2] - alone[output]).max() < TOLERANCE,
                "depends on the other faces in a batch",
            ),
        ):
            if not holds:
                raise FacebenchError(f"{name}: the variant '{output.variant}' {fault}")
