"""The commands and their arguments. Each names its handler, which is imported only if it runs."""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

HYDRA_COMMAND = "run"


def _box(text: str) -> list[float]:
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not X1,Y1,X2,Y2") from None
    return [x1, y1, x2, y2]


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _dataset_options(
    add: Callable[..., Any], required: bool = True, boxes: str = "the dataset's"
) -> None:
    add("--dataset", required=required, help="a name from `facebench list`")
    add("--root", help="its folder (default: $FACEBENCH_DATA/NAME, else data/NAME)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="another dataset setting")
    add("--boxes", help=f"detector, ground_truth or provided (default: {boxes})")


def _model_options(add: Callable[..., Any]) -> None:
    add("model", type=_path, help="a run folder or a weights file")
    add("--variant", help="a variant other than the primary")
    add("--scheme", help="a scheme other than the primary")


def _parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "facebench", description="A face-alignment benchmark: every number carries its protocol."
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str) -> Callable[..., Any]:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.add_argument(
            "--plugin", action="append", default=[], metavar="FILE", help="load a plug-in"
        )
        sub.set_defaults(handler=handler, parser=sub)
        return sub.add_argument

    add = command("demo", "sweeps:demo", "train and report on the built-in synthetic faces")
    add("--out", type=_path, default=Path("runs/demo"), help="default: %(default)s")
    add("--budget", default="demo", help="default: %(default)s")

    command(HYDRA_COMMAND, "", "train and evaluate, with Hydra's overrides and -m for a sweep")

    add = command("reproduce", "sweeps:reproduce", "run what some tables lack, then report them")
    add("words", nargs="*", metavar="TABLE|KEY=VALUE", help="names or YAML files (default: all)")
    add("--records", action="append", default=[], type=_path, metavar="DIR", help="count as done")
    add("--tables", action="append", default=[], type=_path, metavar="DIR", help="more tables")
    add("--out", type=_path, default=Path("report"), help="default: %(default)s")
    add("--slow", action="store_true", help="run the slow paper recipes at any budget")
    add("--plan", action="store_true", help="print the plan and stop")

    add = command(
        "report", "reports:report", "make tables, CED curves and index.html from run records"
    )
    add("folders", nargs="*", type=_path, default=[Path("runs")], metavar="FOLDER")
    add("--out", type=_path, default=Path("report"), help="default: %(default)s")
    add("--tables", action="append", default=[], type=_path, metavar="DIR", help="more tables")
    add("--threshold", type=_positive, default=10.0, help="of failure and AUC, in per cent")
    add("--worst", type=int, default=0, metavar="N", help="draw each run's N worst faces")

    add = command(
        "evaluate", "models:evaluate", "score a trained model on a dataset, without training"
    )
    _model_options(add)
    _dataset_options(add, required=False, boxes="the model's, on its own dataset")
    add("--displacement", type=float, default=0.0, help="move each box by this share of its side")
    add("--runs", type=_path, default=Path("runs"), help="where a weights file's record goes")
    add("--json", action="store_true")

    add = command("score", "data:score", "score a file of predictions against a dataset's labels")
    add("file", type=_path, help="CSV, JSON, .npz, or a folder of .pts files")
    _dataset_options(add, boxes="unknown")
    add("--origin", type=int, choices=(0, 1), help="of the points (default: 0; 1 for .pts)")
    add("--threshold", type=_positive, default=10.0, help="of failure and AUC, in per cent")
    add("--against", type=_path, metavar="FILE", help="compare with these, by paired bootstrap")
    add("--save", metavar="NAME", help="keep a run record under this method name")
    add("--runs", type=_path, default=Path("runs"), help="where that record goes")
    add("--json", action="store_true")

    add = command("check", "data:check", "look for faults in a dataset, and draw a contact sheet")
    _dataset_options(add)
    add("--sheet", type=_path, metavar="PNG", help="default: report/check-NAME.png")

    add = command(
        "predict", "models:predict", "find the landmarks in an image, or in a dataset's test faces"
    )
    _model_options(add)
    add("image", nargs="?", type=_path)
    add("--box", action="append", default=[], type=_box, metavar="X1,Y1,X2,Y2", help="a face")
    _dataset_options(add, required=False, boxes="the model's, on its own dataset")
    add("--output", type=_path, help=".csv, .json, .npz, .pts or a folder (default: print CSV)")
    add("--draw", type=_path, metavar="PNG", help="draw the points")
    add("--draw-moves", type=_path, metavar="PNG", help="draw MADCL's moves and iterations")

    add = command("export", "models:export", "write a model as ONNX, or as half-precision weights")
    _model_options(add)
    add("--output", type=_path, required=True, help="FILE.onnx or FILE.safetensors")

    add = command(
        "latency",
        "models:latency",
        "time a model on one core, for the plot of error against latency",
    )
    add("runs", nargs="+", type=_path, metavar="RUN")
    _dataset_options(add, required=False, boxes="the model's, on its own dataset")

    add = command(
        "archive", "reports:archive", "copy run records without their weights and predictions"
    )
    add("folders", nargs="+", type=_path, metavar="FOLDER")
    add("--out", type=_path, required=True)

    add = command("lift", "data:lift", "refit the 68-to-84-point lifter on 300W-LP")
    add("folder", type=_path, help="holds 300W-LP's landmarks/")
    add("--output", type=_path, required=True, help="a .json file, for dataset.lifter=")

    add = command(
        "conform", "catalogue:conform", "check that methods train, save, load and predict the same"
    )
    add("methods", nargs="*", metavar="METHOD", help="default: all")

    command("list", "catalogue:show", "show the methods, datasets, metrics and tables")
    return top


def read_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    words = list(arguments)
    # Joined, since argparse would take a box that starts left of the image for an option.
    while "--box" in words[:-1]:
        at = words.index("--box")
        words[at : at + 2] = [f"--box={words[at + 1]}"]
    # Only a command's own parser can take files and overrides that follow an option.
    own: argparse.ArgumentParser = _parser().parse_known_args(words)[0].parser
    return own.parse_intermixed_args(words[1:])
