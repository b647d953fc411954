"""Times a model one face at a time: on one core, or on a GPU."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch

from facebench.engine.loader import Test
from facebench.errors import require
from facebench.geometry import Array
from facebench.inference.aligner import Aligner
from facebench.inference.export import export_onnx
from facebench.inference.exported import OnnxAligner
from facebench.inference.loading import load_model
from facebench.methods.network import LoopMethod
from facebench.records.latency import Latency
from facebench.training.runtime import processor_name

MAX_FACES = 135


@contextmanager
def one_core() -> Iterator[None]:
    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)


def per_face_ms(
    predict: Callable[..., Any], faces: Sequence[Sequence[Array]], passes: int = 5
) -> Array:
    """Each face's median time over some passes through all. A face is `predict`'s arguments."""
    times = np.empty((passes, len(faces)))
    for row in times:
        for column, arguments in enumerate(faces):
            began = time.perf_counter()
            predict(*arguments)
            row[column] = 1000 * (time.perf_counter() - began)
    medians: Array = np.median(times, 0)
    return medians


def timed_form(path: Path, device: str = "cpu") -> Aligner:
    """The model with one pass, as it is evaluated. On the CPU a network is exported first."""
    model = load_model(path, device=device, second_pass=False)
    if device != "cpu" or not isinstance(getattr(model, "method", None), LoopMethod):
        return model
    with TemporaryDirectory() as folder:
        export_onnx(path, Path(folder, "model.onnx"))
        return load_model(Path(folder, "model.onnx"), second_pass=False)


def measure_latency(model: Aligner, test: Test, device: str = "cpu") -> Latency:
    """Time the last subset's faces, from the decoded image and the box to the points."""
    subset = test.faces.subsets[-1]
    rows = np.flatnonzero((test.faces.subsets == subset) & test.has_box)[:MAX_FACES]
    require(len(rows) > 0, f"{test.boxes} found no face to time")
    faces = [(test.faces.images[row].read()[0], test.faces.boxes[row]) for row in rows]
    with one_core():
        times = per_face_ms(model, faces)
    return Latency(
        median_ms=round(float(np.median(times)), 4),
        mean_ms=round(float(times.mean()), 4),
        worst_ms=round(float(times.max()), 4),
        runtime="ONNX" if isinstance(model, OnnxAligner) else "Python",
        processor=processor_name() if device == "cpu" else device,
        test=f"{test.dataset.name} {subset}",
    )
