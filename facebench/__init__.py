"""facebench: a face-alignment benchmark in which every number carries its protocol.

The public names are imported on first use, so that only a network brings in torch.
"""

from importlib import import_module
from typing import Any

from facebench.errors import FacebenchError as FacebenchError
from facebench.registry import DATASETS, METHODS, METRICS

register_method = METHODS.register
register_dataset = DATASETS.register
register_metric = METRICS.register

_LAZY = {
    "api": ("load_dataset", "score", "plot_ced"),
    "evaluation.comparison": ("compare",),
    "evaluation.metrics": ("Scored",),
    "inference.loading": ("load_model",),
    "jobs.conformance": ("check_method",),
    "datasets.base": ("Dataset",),
    "datasets.faces": ("Face",),
    "datasets.images": ("ImageFile",),
    "geometry": ("Crop",),
    "registry": ("load_plugins",),
    "settings": ("by_budget",),
    "methods.base": ("Method", "Output"),
    "methods.network": ("NetworkMethod", "LoopMethod", "TorchMethod"),
    "pipeline.augment": ("Augment",),
    "training.solver": ("Solver",),
    "training.stage": ("Stage",),
    "training.trainer": ("Trainer",),
}
_MODULES = {name: module for module, names in _LAZY.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'facebench' has no attribute '{name}'")
    return getattr(import_module(f"facebench.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
