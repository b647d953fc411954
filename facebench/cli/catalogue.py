"""The commands on the registries: `list` and `conform`."""

import inspect
from argparse import Namespace

from facebench.evaluation.metrics import CORE_METRICS
from facebench.files import read_yaml
from facebench.jobs.recipes import conf_folder
from facebench.registry import DATASETS, METHODS, METRICS, Registry
from facebench.reporting.definitions import table_files
from facebench.reporting.terminal import aligned


def _about(registry: Registry, name: str) -> str:
    """A docstring's first line, or a built-in recipe's first comment, which needs no torch."""
    if registry is METHODS and name in registry.built_in:
        text = (conf_folder() / "method" / f"{name}.yaml").read_text(encoding="utf-8")
        return text.partition("\n")[0].removeprefix("# ")
    first_line = inspect.cleandoc(registry.get(name).__doc__ or "").partition("\n")[0]
    return first_line if name in registry.built_in else f"{first_line} (plug-in)".strip()


def show(options: Namespace) -> None:
    sections = {
        f"{registry.kind}s": [[name, _about(registry, name)] for name in registry.names()]
        for registry in (METHODS, DATASETS, METRICS)
    }
    sections["metrics"].insert(
        0, [CORE_METRICS[0], f"Always measured, with {', '.join(CORE_METRICS[1:])}."]
    )
    sections["tables"] = [[name, read_yaml(path)["title"]] for name, path in table_files().items()]
    for title, rows in sections.items():
        print(f"{title}\n{aligned([['', *row] for row in rows], 3)}\n")


def conform(options: Namespace) -> None:
    from facebench.jobs.conformance import check_method

    for name in options.methods or METHODS.names():
        check_method(name)
        print(f"{name}: conforms", flush=True)
