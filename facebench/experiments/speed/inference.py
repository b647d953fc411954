"""Prediction on one core: from a box, from a photograph, in video, and as a whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from facebench.errors import MissingDataError
from facebench.experiments.speed.measure import (
    MCNET_OPERATIONS,
    Bench,
    Row,
    seconds,
    share_of_limit,
)
from facebench.geometry import Array, box_side
from facebench.inference.aligner import Aligner
from facebench.inference.export import export_onnx
from facebench.inference.exported import OnnxAligner
from facebench.inference.loading import load_model
from facebench.inference.tracking import Tracker
from facebench.inference.trained import restore_trained
from facebench.pipeline.drawing import save_picture
from facebench.tools.latency import one_core, per_face_ms

DLIB_MODEL = os.environ.get("DLIB_MODEL", "/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
NO_DLIB = "needs dlib-bin, and $DLIB_MODEL or libdlib-data"
NO_DETECTOR = "needs the hub, or $FACEBENCH_DETECTOR"
PHOTO_SIZE = (640, 480)
PHOTO_FACE = 160
"""The side of the face in a photograph, in pixels. dlib finds none under 80."""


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


def _hard_faces(bench: Bench) -> list[tuple[Array, Array]]:
    faces = bench.faces("test")
    rows = np.flatnonzero(faces.subsets == "challenging")[: bench.steps(135)]
    return [(faces.images[row].read()[0], faces.boxes[row]) for row in rows]


def _dlib() -> tuple[Callable[[Array, Array], Any], Callable[[Array], Any]] | None:
    """Its predictor on an image and a box, and its detector and predictor on an image."""
    if not (find_spec("dlib") and Path(DLIB_MODEL).exists()):
        return None
    import dlib

    detector, predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(DLIB_MODEL)

    def from_box(image: Array, box: Array) -> Any:
        return predictor(image, dlib.rectangle(*map(round, box.tolist())))

    def from_image(image: Array) -> Any:
        return [predictor(image, box) for box in detector(image)]

    return from_box, from_image


def _row(path: str, ours: float, baseline: str, theirs: float | None) -> Row:
    if theirs is None:
        return Row(path, f"{ours:.3f} ms", NO_DLIB)
    return Row(path, f"{ours:.3f} ms", f"{baseline}, {theirs:.3f}", theirs / ours)


def swift_inference(bench: Bench) -> Iterator[Row]:
    """The shipped model as it loads, and with one pass. Each baseline makes one pass."""
    _, exported = _exported(bench, "swift", {})
    exported.second_pass = False
    faces, dlib = _hard_faces(bench), _dlib()
    calls: dict[str, Callable[..., Any]] = {"ours": load_model("swift"), "float32": exported}
    calls["one pass"] = load_model("swift", second_pass=False)
    if dlib:
        calls["dlib"] = dlib[0]
    with one_core():  # In turns, so that a change in the machine's speed falls on all alike.
        turns = [
            {name: per_face_ms(call, faces, passes=3) for name, call in calls.items()}
            for _ in range(bench.steps(7))
        ]
    times = {name: np.median([turn[name] for turn in turns], 0) for name in calls}
    path = "swift, image and box to points"
    for name, statistic in (("median", np.median), ("mean", np.mean), ("worst", np.max)):
        theirs = float(statistic(times["dlib"])) if dlib else None
        yield _row(f"{path}, {name}", float(statistic(times["ours"])), "dlib", theirs)
        yield _row("The same with one pass", float(statistic(times["one pass"])), "dlib", theirs)
    ours, plain = float(np.median(times["ours"])), float(np.median(times["float32"]))
    yield _row(f"{path}, median", ours, "a float32 export", plain)


def _photograph(image: Array, box: Array, phase: float = 0.0) -> Array:
    """A view of the face at `PHOTO_SIZE`. As `phase` grows, the camera sways and rolls."""
    centre = (box[:2] + box[2:]) / 2
    zoom = PHOTO_FACE / float(box_side(box))
    matrix = cv2.getRotationMatrix2D(centre.tolist(), 10 * np.sin(phase), zoom)
    matrix[:, 2] += np.divide(PHOTO_SIZE, 2) - centre + 80 * np.sin([0.7 * phase, 0.4 * phase])
    return cv2.warpAffine(image, matrix, PHOTO_SIZE, borderMode=cv2.BORDER_REPLICATE)


def _with_detector() -> Aligner | None:
    model = load_model("swift")
    try:
        _ = model.detector
    except MissingDataError:
        return None
    return model


def photographs(bench: Bench) -> Iterator[Row]:
    path, model, dlib = "A decoded 640x480 photograph to points", _with_detector(), _dlib()
    if model is None:
        yield Row(path, NO_DETECTOR)
        return
    photos = [(_photograph(image, box),) for image, box in _hard_faces(bench)[::3]]
    with one_core():
        ours = float(np.median(per_face_ms(model, photos)))
        theirs = float(np.median(per_face_ms(dlib[1], photos))) if dlib else None
    yield _row(path, ours, "dlib's detector and predictor", theirs)


def video(bench: Bench) -> Iterator[Row]:
    """The mean over all frames, with the detections.

    The clips are stills under a moving camera: those in which the detector sees exactly one face.
    """
    path, model, dlib = "A video frame with one face", _with_detector(), _dlib()
    if model is None:
        yield Row(path, NO_DETECTOR)
        return
    stills = [still for still in _hard_faces(bench) if len(model(_photograph(*still))) == 1]
    ours, theirs = [], []
    with one_core():
        for image, box in stills[::8]:
            tracker = Tracker(model)
            for index in range(bench.steps(90)):
                frame = _photograph(image, box, phase=index / 10)
                began = time.perf_counter()
                tracker(frame)
                ours.append(1000 * (time.perf_counter() - began))
            if dlib:
                theirs.append(per_face_ms(dlib[1], [(frame,)])[0])
    baseline = float(np.mean(theirs)) if dlib else None
    yield _row(path, float(np.mean(ours)), "dlib's detector and predictor", baseline)


def whole_process(bench: Bench) -> Iterator[Row]:
    path, photo = "predict swift photo.jpg", bench.scratch / "photo.jpg"
    if _with_detector() is None:
        yield Row(path, NO_DETECTOR)
        return
    save_picture(photo, _photograph(*_hard_faces(bench)[0]))
    command = [sys.executable, "-m", "facebench", "predict", "swift", str(photo)]
    took = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    yield Row(path, f"{took:.2f} s")
