"""`demo`, `run` and `reproduce`."""

from pathlib import Path

from facebench.cli.options.common import AddCommand, device_option, path


def declare(command: AddCommand) -> None:
    add = command("demo", "sweeps:demo", "train and report on the built-in synthetic faces")
    add("--out", type=path, default=Path("runs/demo"), help="default: %(default)s")
    add("--budget", default="demo", help="default: %(default)s")
    device_option(add)

    command("run", "", "train and evaluate, with Hydra's overrides and -m for a sweep")

    add = command("reproduce", "sweeps:reproduce", "run what some tables lack, then report them")
    add("words", nargs="*", metavar="TABLE|KEY=VALUE", help="names or YAML files (default: all)")
    add("--records", action="append", default=[], type=path, metavar="DIR", help="count as done")
    add("--tables", action="append", default=[], type=path, metavar="DIR", help="more tables")
    add("--out", type=path, default=Path("report"), help="default: %(default)s")
    add("--slow", action="store_true", help="run the slow paper recipes at any budget")
    add("--plan", action="store_true", help="print the plan and stop")
