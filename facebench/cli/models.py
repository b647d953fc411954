"""The commands on a trained model: `evaluate`, `export` and `latency`."""

import json
import sys
from argparse import Namespace
from typing import Any

from facebench.cli.data import dataset_settings
from facebench.config.spec import TestSpec
from facebench.datasets.faces import VALIDATION, Faces
from facebench.engine.evaluate import evaluate as evaluate_aligner
from facebench.engine.evaluate import own_dataset
from facebench.engine.loader import Loader, Test
from facebench.errors import FacebenchError, choose, require
from facebench.inference.loading import load_model, model_path
from facebench.records.evaluation import read_evaluation
from facebench.records.latency import write_latency
from facebench.records.store import own_test_sets, run_folder
from facebench.records.training import Training
from facebench.records.weights import read_weights, write_weights

CALIBRATION_FACES = 256


def asked_test(options: Namespace, training: Training, displacement: float = 0.0) -> Test:
    return Loader().test(TestSpec(*_dataset_and_boxes(options, training), displacement))


def _dataset_and_boxes(options: Namespace, training: Training) -> tuple[dict[str, Any], str | None]:
    """As the options ask. On the model's own dataset, its settings and boxes are the defaults."""
    own_name = training.dataset_name
    require(bool(options.dataset or own_name), f"{training.method} has no dataset; give --dataset")
    settings = dataset_settings(options) | {"name": options.dataset or own_name}
    if settings["name"] == own_name:
        settings = own_dataset(training) | settings
    boxes = options.boxes
    if boxes is None and settings["name"] in own_test_sets(training):
        boxes = training.boxes or training.config.get("boxes")
    return settings, boxes


def evaluate(options: Namespace) -> None:
    from facebench.reporting.summary import summary_row
    from facebench.reporting.terminal import console_table

    path = model_path(options.model)
    model = load_model(path, options.variant, options.scheme, options.device)
    test = asked_test(options, model.training, options.displacement)
    if options.scheme:
        choose(f"scheme of {test.dataset.name}", options.scheme, test.faces.schemes)
    run = path if path.is_dir() else run_folder(options.runs, model.training)
    folder = evaluate_aligner(model, test, run)
    results = read_evaluation(folder, model.training)
    if options.variant:
        results = [result for result in results if result.variant == model.output.variant]
    if options.scheme:
        results = [result for result in results if result.score.protocol.scheme == options.scheme]
    if options.json:
        print(json.dumps([summary_row(result) for result in results], indent=1))
    else:
        print(console_table(results))
    print(f"recorded in {folder}", file=sys.stderr)


def export(options: Namespace) -> None:
    model, output = model_path(options.model), options.output
    require(model.suffix.lower() != ".onnx", f"{options.model}: it is an ONNX file already")
    if output.suffix.lower() == ".onnx":
        from facebench.inference.export import export_onnx

        faces = _calibration_faces(options, read_weights(model).training) if options.int8 else None
        export_onnx(model, output, options.variant, options.scheme, calibration=faces)
    elif output.suffix.lower() == ".safetensors":
        require(not options.int8, "--int8 goes with an .onnx file")
        inside = model.resolve() in (output.resolve(), output.resolve().parent)
        if inside and output.exists():
            raise FacebenchError(f"{output}: it would replace the model's own weights")
        write_weights(output, read_weights(model).halved())
    else:
        raise FacebenchError(f"{output}: write .onnx, or .safetensors for half-precision weights")
    print(f"wrote {output}")


def _calibration_faces(options: Namespace, training: Training) -> Faces:
    """Training faces, and not those that the run held out."""
    settings, boxes = _dataset_and_boxes(options, training)
    dataset, faces, _ = Loader().faces(settings, "train", boxes, None)
    if training.validation and not dataset.has_split(VALIDATION):
        faces = faces.hold_out(training.validation)[0]
    return faces.few(CALIBRATION_FACES)


def latency(options: Namespace) -> None:
    """Only a run folder's time on the CPU is recorded, since the plot compares those."""
    from facebench.tools.latency import measure_latency, timed_form

    device = "cpu" if options.device == "auto" else options.device
    for path in map(model_path, options.models):
        model = timed_form(path, device)
        took = measure_latency(model, asked_test(options, model.training), device)
        if path.is_dir() and device == "cpu":
            write_latency(path, took)
        where = f"one core of {took.processor}" if device == "cpu" else device
        print(
            f"{model.training.method}: median {took.median_ms:.3f} ms, mean {took.mean_ms:.3f}, "
            f"worst {took.worst_ms:.3f} ({took.runtime}, {where}, {took.test})"
        )
