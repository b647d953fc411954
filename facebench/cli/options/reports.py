"""`report` and `archive`."""

from pathlib import Path

from facebench.cli.options.common import AddCommand, path, positive


def declare(command: AddCommand) -> None:
    add = command(
        "report", "reports:report", "make tables, CED curves and index.html from run records"
    )
    add("folders", nargs="*", type=path, default=[Path("runs")], metavar="FOLDER")
    add("--out", type=path, default=Path("report"), help="default: %(default)s")
    add("--tables", action="append", default=[], type=path, metavar="DIR", help="more tables")
    add("--threshold", type=positive, default=10.0, help="of failure and AUC, in per cent")
    add("--worst", type=int, default=0, metavar="N", help="draw each run's N worst faces")

    add = command(
        "archive", "reports:archive", "copy run records without their weights and predictions"
    )
    add("folders", nargs="+", type=path, metavar="FOLDER")
    add("--out", type=path, required=True)
