"""The commands on the registries: `list` and `conform`."""

import inspect
from argparse import Namespace

from facebench.config.recipes import about_recipe
from facebench.evaluation.metrics import CORE_METRICS
from facebench.evaluation.text import aligned
from facebench.files import read_yaml
from facebench.inference.shipped import SHIPPED
from facebench.registry import DATASETS, DETECTORS, METHODS, METRICS, Registry
from facebench.tables.definitions import table_files

BUILT_IN_DETECTORS = {"yunet": "A small, fast detector from OpenCV's model zoo; downloaded once."}
"""Said here, since importing one would bring in OpenCV."""


def _about(registry: Registry, name: str) -> str:
    """A docstring's first line, or a built-in recipe's first comment, which needs no torch."""
    if registry is METHODS and name in registry.built_in:
        return about_recipe(name)
    if registry is DETECTORS and name in registry.built_in:
        return BUILT_IN_DETECTORS[name]
    first_line = inspect.cleandoc(registry.get(name).__doc__ or "").partition("\n")[0]
    return first_line if name in registry.built_in else f"{first_line} (plug-in)".strip()


def show(options: Namespace) -> None:
    sections = {
        f"{registry.kind}s": [[name, _about(registry, name)] for name in registry.names()]
        for registry in (METHODS, DATASETS, DETECTORS, METRICS)
    }
    sections["metrics"].insert(
        0, [CORE_METRICS[0], f"Always measured, with {', '.join(CORE_METRICS[1:])}."]
    )
    sections["shipped models"] = [[name, about] for name, about in SHIPPED.items()]
    sections["tables"] = [[name, read_yaml(path)["title"]] for name, path in table_files().items()]
    for title, rows in sections.items():
        print(f"{title}\n{aligned([['', *row] for row in rows], 3)}\n")


def conform(options: Namespace) -> None:
    from facebench.tools.conform import check_method

    for name in options.methods or METHODS.names():
        eager_stages = check_method(name, options.device)
        print(f"{name}: conforms", flush=True)
        for stage, reason in eager_stages.items():
            print(f"  On a GPU, the stage '{stage}' gets no CUDA graph, since {reason}.")
