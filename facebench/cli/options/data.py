"""`score`, `check` and `lift`."""

from pathlib import Path

from facebench.cli.options.common import AddCommand, dataset_options, path, positive


def declare(command: AddCommand) -> None:
    add = command("score", "data:score", "score a file of predictions against a dataset's labels")
    add("file", type=path, help="CSV, JSON, XML, .npz, .pts, a folder of .pts, or a run's folder")
    dataset_options(add, boxes="unknown")
    add("--origin", type=int, choices=(0, 1), help="of the points (default: 0; 1 for .pts)")
    add("--threshold", type=positive, default=10.0, help="of failure and AUC, in per cent")
    add("--against", type=path, metavar="FILE", help="compare with these, by paired bootstrap")
    add("--against-origin", type=int, choices=(0, 1), help="as --origin, for that file")
    add("--save", metavar="NAME", help="keep a run record under this method name")
    add("--runs", type=path, default=Path("runs"), help="where that record goes")
    add("--json", action="store_true")

    add = command("check", "data:check", "look for faults in a dataset, and draw a contact sheet")
    dataset_options(add)
    add("--sheet", type=path, metavar="PNG", help="default: report/check-NAME.png")

    add = command("lift", "data:lift", "refit the 68-to-84-point lifter on 300W-LP")
    add("folder", type=path, help="holds 300W-LP's landmarks/")
    add("--output", type=path, required=True, help="a .json file, for dataset.lifter=")
