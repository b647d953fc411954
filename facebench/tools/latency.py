"""Times a model on one core, one face at a time."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch

from facebench.engine.loader import Test
from facebench.geometry import Array
from facebench.inference.aligner import Aligner
from facebench.inference.export import export_onnx
from facebench.inference.exported import OnnxAligner
from facebench.inference.trained import restore
from facebench.methods.network import LoopMethod
from facebench.records.latency import Latency
from facebench.training.runtime import processor_name

MAX_FACES = 135


def per_face_ms(
    predict: Callable[[Array, Array], Any], faces: Sequence[tuple[Array, Array]], passes: int = 5
) -> Array:
    """Each (image, box)'s median time over some passes through all of them."""
    times = np.empty((passes, len(faces)))
    for row in times:
        for column, (image, box) in enumerate(faces):
            began = time.perf_counter()
            predict(image, box)
            row[column] = 1000 * (time.perf_counter() - began)
    medians: Array = np.median(times, 0)
    return medians


def measure_latency(run: Path, test: Test) -> Latency:
    """Time the last subset's faces: with ONNX Runtime for a network, else as the method runs."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    trained = restore(run, device="cpu")
    model: Aligner = trained
    if isinstance(trained.method, LoopMethod):
        with TemporaryDirectory() as folder:
            export_onnx(run, Path(folder, "model.onnx"))
            model = OnnxAligner(Path(folder, "model.onnx"))
    subset = test.faces.subsets[-1]
    faces = test.faces.take(np.flatnonzero(test.faces.subsets == subset)[:MAX_FACES])
    times = per_face_ms(
        model, [(i.read()[0], box) for i, box in zip(faces.images, faces.boxes, strict=True)]
    )
    figures = (round(float(value), 4) for value in (np.median(times), times.mean(), times.max()))
    median, mean, worst = figures
    runtime = "Python" if model is trained else "ONNX"
    return Latency(median, mean, worst, runtime, processor_name(), f"{test.dataset.name} {subset}")
