"""One face at a time, on one core."""

import os
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import torch

from facebench.experiments.speed.measure import (
    MCNET_OPERATIONS,
    Bench,
    Row,
    seconds,
    share_of_limit,
)
from facebench.geometry import Array
from facebench.inference.export import export_onnx
from facebench.inference.exported import OnnxAligner
from facebench.inference.trained import restore_trained
from facebench.tools.latency import per_face_ms

DLIB_MODEL = os.environ.get("DLIB_MODEL", "/usr/share/dlib/shape_predictor_68_face_landmarks.dat")


def _exported(bench: Bench, method: str, settings: dict[str, int]) -> tuple[Path, OnnxAligner]:
    """A network's time does not depend on its weights, so two steps of training do."""
    run = bench.train(method, {"steps": 2} | settings).folder
    export_onnx(run, run / "model.onnx")
    torch.set_num_threads(1)
    return run, OnnxAligner(run / "model.onnx")


def mcnet_inference(bench: Bench) -> Iterator[Row]:
    run, exported = _exported(bench, "mcnet", {"center_steps": 0})
    eager, crops = restore_trained(run, device="cpu"), np.zeros((1, 50, 50, 1), np.uint8)
    ours, plain = (1000 * seconds(partial(model.run, crops), 300) for model in (exported, eager))
    share = share_of_limit(MCNET_OPERATIONS * 1000 / ours, "float32", torch.device("cpu"))
    yield Row(
        "MCNet inference, ONNX",
        f"{ours:.2f} ms",
        f"eager PyTorch, {plain:.2f}",
        plain / ours,
        share,
    )


def swift_inference(bench: Bench) -> Iterator[Row]:
    _, swift = _exported(bench, "swift", {})
    faces = bench.faces("test")
    decoded = [
        (faces.images[i].read()[0], faces.boxes[i])
        for i in np.flatnonzero(faces.subsets == "challenging")
    ]
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    ours = per_face_ms(swift, decoded, passes=15)
    cv2.setNumThreads(threads)
    if not (find_spec("dlib") and Path(DLIB_MODEL).exists()):
        yield Row(
            "swift, median",
            f"{np.median(ours):.3f} ms",
            "needs dlib-bin, and $DLIB_MODEL or libdlib-data",
        )
        return
    import dlib

    predictor = dlib.shape_predictor(DLIB_MODEL)

    def with_dlib(image: Array, box: Array) -> object:
        return predictor(image, dlib.rectangle(*map(round, box.tolist())))

    theirs = per_face_ms(with_dlib, decoded, passes=15)
    for name, statistic in (("median", np.median), ("mean", np.mean), ("worst", np.max)):
        a, b = float(statistic(ours)), float(statistic(theirs))
        yield Row(f"swift, image and box to points, {name}", f"{a:.3f} ms", f"dlib, {b:.3f}", b / a)
