"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

AddOption = Callable[..., Any]
AddCommand = Callable[[str, str, str], AddOption]
"""Takes a command's name, its handler as `module:function`, and its summary."""


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def path(text: str) -> Path:
    return Path(text).expanduser()


def dataset_options(add: AddOption, required: bool = True, boxes: str = "the dataset's") -> None:
    add("--dataset", required=required, help="a name from `facebench list`")
    add("--root", help="its folder (default: $FACEBENCH_DATA/NAME, else data/NAME)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="another dataset setting")
    add("--boxes", help=f"detector, ground_truth, provided or yunet (default: {boxes})")


def device_option(add: AddOption) -> None:
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: %(default)s)")
