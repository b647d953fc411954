"""One check that any method should pass."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facebench.config.spec import Budget, RunSpec, TestSpec
from facebench.engine.loader import Loader
from facebench.engine.prepare import prepare
from facebench.engine.train import train
from facebench.errors import require
from facebench.inference.trained import TrainedAligner, restore
from facebench.methods.base import Method
from facebench.training.runtime import Runtime

TOLERANCE = {"cpu": 0.01, "cuda": 0.1}
"""In image pixels. A GPU picks its convolutions by the batch's size, and rounds them to TF32."""


def check_method(name: str, device: str = "auto") -> dict[str, str]:
    """Train a registered method briefly on synthetic faces, save it, load it, and predict the same.

    It must also predict finite points, and the same for a face alone as in a batch. Return, for
    each stage that a GPU would have to run without a CUDA graph, the reason.
    """
    loader, dataset = Loader(), {"name": "synthetic"}
    runtime = replace(Runtime.start(device), graphs="check")
    faces = loader.test(TestSpec(dataset), 2).faces
    with TemporaryDirectory() as folder:
        budget = Budget("smoke", train_faces=32)
        job = prepare(RunSpec({"name": name}, dataset, budget, runs=Path(folder)), loader)
        trainer = train(job, runtime)
        loaded = restore(job.folder, device=device)
    fresh = TrainedAligner(job.method, job.training) if isinstance(job.method, Method) else loaded
    before, after = fresh.align(faces, faces.boxes), loaded.align(faces, faces.boxes)
    alone = loaded.align(faces.take([1]), faces.boxes[1:2])
    same_outputs = bool(before) and list(before) == list(after)
    require(same_outputs, f"{name}: it predicts {list(before)}, and once loaded {list(after)}")

    def same(first: np.ndarray, second: np.ndarray) -> bool:
        return np.allclose(first, second, 0, TOLERANCE[runtime.device.type], equal_nan=True)

    for output, points in before.items():
        what = f"{name}: the variant '{output.variant}'"
        require(loaded.may_miss or bool(np.isfinite(points).all()), f"{what} is not finite")
        require(same(points, after[output]), f"{what} changes when it is saved and loaded")
        require(same(points[1:2], alone[output]), f"{what} depends on the other faces in a batch")
    return trainer.eager_stages if trainer else {}
