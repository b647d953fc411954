"""`report`, `ced`, `faces` and `archive`."""

from pathlib import Path

from facebench.cli.options.common import AddCommand, AddOption, dataset_options, path, positive


def declare(command: AddCommand) -> None:
    add = command(
        "report", "reports:report", "make tables, CED curves and index.html from run records"
    )
    add("folders", nargs="*", type=path, default=[Path("runs")], metavar="FOLDER")
    add("--out", type=path, default=Path("report"), help="default: %(default)s")
    add("--tables", action="append", default=[], type=path, metavar="DIR", help="more tables")
    add("--threshold", type=positive, default=10.0, help="of failure and AUC, in per cent")
    add("--worst", type=int, default=0, metavar="N", help="draw each method's N worst faces")

    add = command("ced", "reports:ced", "draw the CED curves of runs and prediction files")
    _figure_options(add, "ced.pdf")
    add("--range", nargs=2, type=float, metavar=("FROM", "TO"), help="of the errors, in per cent")
    add("--color", action="append", default=[], metavar="LABEL=COLOR", help="a curve's colour")

    add = command("faces", "reports:faces", "draw a grid of methods by faces, with the true points")
    _figure_options(add, "faces.pdf")
    add("--ids", nargs="+", metavar="ID", help="these faces")
    add("--worst", type=int, metavar="N", help="the first method's N worst faces")
    add("--percentiles", nargs="+", type=float, metavar="P", help="of its errors (the default)")

    add = command(
        "archive", "reports:archive", "copy run records without their weights and predictions"
    )
    add("folders", nargs="+", type=path, metavar="FOLDER")
    add("--out", type=path, required=True)


def _figure_options(add: AddOption, out: str) -> None:
    add("sources", nargs="+", metavar="[LABEL=]RUN_OR_PREDICTIONS")
    add("--out", type=path, default=Path(out), help=".pdf, .png or .svg (default: %(default)s)")
    add("--subset", default="full", help="default: %(default)s")
    add("--normalizer", help="default: the dataset's own")
    dataset_options(add, required=False, boxes="unknown, for prediction files")
    add(
        "--origin",
        action="append",
        default=[],
        type=int,
        choices=(0, 1),
        help="of the prediction files: once for all, or once for each",
    )
