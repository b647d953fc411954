"""`evaluate`, `predict`, `export` and `latency`."""

import argparse
from pathlib import Path

from facebench.cli.options.common import (
    AddCommand,
    AddOption,
    dataset_options,
    device_option,
    path,
)


def _box(text: str) -> list[float]:
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not X1,Y1,X2,Y2") from None
    return [x1, y1, x2, y2]


def model_options(add: AddOption) -> None:
    add("model", type=path, help="a run folder or a weights file")
    add("--variant", help="a variant other than the primary")
    add("--scheme", help="a scheme other than the primary")


def declare(command: AddCommand) -> None:
    add = command(
        "evaluate", "models:evaluate", "score a trained model on a dataset, without training"
    )
    model_options(add)
    dataset_options(add, required=False, boxes="the model's, on its own dataset")
    add("--displacement", type=float, default=0.0, help="move each box by this share of its side")
    add("--runs", type=path, default=Path("runs"), help="where a weights file's record goes")
    device_option(add)
    add("--json", action="store_true")

    add = command(
        "predict", "models:predict", "find the landmarks in an image, or in a dataset's test faces"
    )
    model_options(add)
    add("image", nargs="?", type=path)
    add("--box", action="append", default=[], type=_box, metavar="X1,Y1,X2,Y2", help="a face")
    dataset_options(add, required=False, boxes="the model's, on its own dataset")
    add("--output", type=path, help=".csv, .json, .npz, .pts or a folder (default: print CSV)")
    device_option(add)
    add("--draw", type=path, metavar="PNG", help="draw the points")
    add("--draw-moves", type=path, metavar="PNG", help="draw MADCL's moves and iterations")

    add = command("export", "models:export", "write a model as ONNX, or as half-precision weights")
    model_options(add)
    add("--output", type=path, required=True, help="FILE.onnx or FILE.safetensors")

    add = command(
        "latency",
        "models:latency",
        "time a model on one core, for the plot of error against latency",
    )
    add("runs", nargs="+", type=path, metavar="RUN")
    dataset_options(add, required=False, boxes="the model's, on its own dataset")
