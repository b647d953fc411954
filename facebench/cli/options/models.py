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
    add("model", type=path, help="swift, a run folder, a weights file or an ONNX file")
    add("--variant", help="a variant other than the primary, such as second_pass")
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
        "predict", "predict:predict", "find the landmarks in images, videos or a dataset's faces"
    )
    model_options(add)
    add("inputs", nargs="*", type=path, metavar="INPUT", help="an image, a video or a folder")
    add(
        "--box",
        action="append",
        default=[],
        type=_box,
        metavar="X1,Y1,X2,Y2",
        help="a face in the one image (default: the detector finds every face)",
    )
    add("--detector", default="yunet", help="a name from `facebench list` (default: %(default)s)")
    add(
        "--no-second-pass",
        dest="second_pass",
        action="store_false",
        help="do not crop again where the points disagree with the box",
    )
    dataset_options(add, required=False, boxes="the model's, on its own dataset")
    add("--output", type=path, help=".csv, .json, .npz, .pts or a folder (default: print CSV)")
    device_option(add)
    add("--draw", type=path, help="draw the points: .png, .jpg, .mp4, .avi, or a folder of them")
    add("--draw-moves", type=path, metavar="PNG", help="draw MADCL's moves and iterations")

    add = command("export", "models:export", "write a model as ONNX, or as half-precision weights")
    model_options(add)
    add("--output", type=path, required=True, help="FILE.onnx or FILE.safetensors")
    add("--int8", action="store_true", help="8-bit weights, calibrated on training faces")
    dataset_options(add, required=False, boxes="the model's, on its own dataset")

    add = command(
        "latency",
        "models:latency",
        "time a model on one core, for the plot of error against latency",
    )
    add("models", nargs="+", type=path, metavar="MODEL", help="only a run folder keeps its time")
    dataset_options(add, required=False, boxes="the model's, on its own dataset")
    add("--device", default="cpu", help="cpu, cuda or cuda:N; a GPU's time is printed, not kept")
