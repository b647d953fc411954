"""The commands on a trained model: `evaluate`, `predict`, `export` and `latency`."""

import json
import sys
from argparse import Namespace

import numpy as np

from facebench.cli.data import dataset_settings
from facebench.config.spec import TestSpec
from facebench.datasets.base import open_dataset
from facebench.engine.evaluate import evaluate as evaluate_aligner
from facebench.engine.evaluate import own_dataset
from facebench.engine.loader import Loader, Test
from facebench.errors import FacebenchError, choose, require
from facebench.formats.images import ImageFile
from facebench.formats.predictions import write_csv, write_predictions
from facebench.geometry import Array, box_side
from facebench.inference.aligner import Aligner
from facebench.inference.loading import load_model
from facebench.pipeline import drawing
from facebench.records.evaluation import read_evaluation
from facebench.records.latency import write_latency
from facebench.records.store import run_folder
from facebench.records.training import Training, read_training
from facebench.records.weights import read_weights, write_weights
from facebench.registry import DATASETS
from facebench.reporting.summary import summary_row
from facebench.reporting.terminal import console_table


def _test(options: Namespace, training: Training, displacement: float = 0.0) -> Test:
    """The test that the options ask for.

    On the model's own dataset, its settings and boxes are the defaults.
    """
    own_name = training.config.get("dataset", {}).get("name", training.dataset)
    settings = dataset_settings(options) | {"name": options.dataset or own_name}
    own = {own_name}
    if own_name in DATASETS.built_in:  # A dataset that adds labels to another shares its test set.
        own.add(open_dataset(own_name).labels(training.schemes[0].name)[0])
    if settings["name"] == own_name:
        settings = own_dataset(training) | settings
    boxes = options.boxes
    if boxes is None and settings["name"] in own:
        boxes = training.boxes or training.config.get("boxes")
    return Loader().test(TestSpec(settings, boxes, displacement))


def evaluate(options: Namespace) -> None:
    model = load_model(options.model, options.variant, options.scheme, options.device)
    test = _test(options, model.training, options.displacement)
    if options.scheme:
        choose(f"scheme of {test.dataset.name}", options.scheme, test.faces.schemes)
    run = options.model if options.model.is_dir() else run_folder(options.runs, model.training)
    folder = evaluate_aligner(model, test, run)
    results = [
        result
        for result in read_evaluation(folder, model.training)
        if options.variant in (None, result.variant)
        and options.scheme in (None, result.score.protocol.scheme)
    ]
    print(
        json.dumps([*map(summary_row, results)], indent=1)
        if options.json
        else console_table(results)
    )
    print(f"recorded in {folder}", file=sys.stderr)


def predict(options: Namespace) -> None:
    require(
        bool(options.image) != bool(options.dataset),
        "give either an IMAGE with --box, or --dataset",
    )
    given = [path.resolve() for path in (options.model, options.image) if path]
    for path in filter(None, (options.output, options.draw, options.draw_moves)):
        require(path.resolve() not in given, f"{path}: it is an input, and would be overwritten")
    model = load_model(options.model, options.variant, options.scheme, options.device)
    ids, points = _on_image(model, options) if options.image else _on_dataset(model, options)
    if options.output:
        write_predictions(options.output, ids, points)
    else:
        write_csv(sys.stdout, ids, points)


def _on_image(model: Aligner, options: Namespace) -> tuple[list[str], Array]:
    require(bool(options.box), "give each face's box: --box X1,Y1,X2,Y2")
    image, boxes = ImageFile(options.image).read()[0], np.array(options.box)
    points = model(image, boxes)
    if options.draw:
        picture = image.copy()
        for shape, box, side in zip(points, boxes, box_side(boxes), strict=True):
            drawing.rectangle(picture, box, width=max(1, round(side / 200)))
            drawing.dots(picture, shape, drawing.ORANGE, max(1, side / 100))
        drawing.save_picture(options.draw, picture)
    if options.draw_moves:
        from facebench.methods.madcl.picture import moves_picture

        drawing.save_picture(
            options.draw_moves, moves_picture(getattr(model, "method", None), image, boxes[0])
        )
    numbers = [f"#{n + 1}" for n in range(len(boxes))] if len(boxes) > 1 else [""]
    return [options.image.stem + number for number in numbers], points


def _on_dataset(model: Aligner, options: Namespace) -> tuple[list[str], Array]:
    require(not (options.box or options.draw_moves), "--box and --draw-moves go with an IMAGE")
    test = _test(options, model.training)
    if options.output and options.output.suffix == "":
        inside = options.output.resolve().is_relative_to(test.dataset.folder.resolve())
        require(
            not inside, f"{options.output}: .pts files there could replace the dataset's labels"
        )
    faces, points = test.faces, model.on_faces(test.faces)
    print(f"{len(faces)} faces of {test.dataset.name}, from {test.boxes} boxes", file=sys.stderr)
    if options.draw:
        tiles = [
            drawing.tile(
                faces.images[i].read()[0],
                faces.boxes[i],
                [(points[i], drawing.ORANGE)],
                faces.ids[i],
            )
            for i in range(0, len(faces), -(-len(faces) // 48))
        ]
        drawing.save_picture(options.draw, drawing.sheet(tiles))
    return faces.ids, points


def export(options: Namespace) -> None:
    suffix = options.output.suffix.lower()
    inside = options.model.resolve() in (options.output.resolve(), options.output.resolve().parent)
    if suffix == ".onnx":
        from facebench.inference.export import export_onnx

        export_onnx(options.model, options.output, options.variant, options.scheme)
    elif suffix == ".safetensors":
        require(
            not (inside and options.output.exists()),
            f"{options.output}: it would replace the model's own weights",
        )
        write_weights(options.output, read_weights(options.model).halved())
    else:
        raise FacebenchError(
            f"{options.output}: write .onnx, or .safetensors for half-precision weights"
        )
    print(f"wrote {options.output}")


def latency(options: Namespace) -> None:
    from facebench.tools.latency import measure_latency

    for run in options.runs:
        training = read_training(run)
        took = measure_latency(run, _test(options, training))
        write_latency(run, took)
        print(
            f"{training.method}: median {took.median_ms:.3f} ms, mean {took.mean_ms:.3f}, worst "
            f"{took.worst_ms:.3f} ({took.runtime}, one core of {took.processor}, {took.test})"
        )
