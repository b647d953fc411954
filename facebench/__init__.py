"""facebench: a face-alignment benchmark in which every number carries its protocol.

The public names are imported on first use, so that only a network brings in torch.
"""

from importlib import import_module
from typing import Any

from facebench.errors import FacebenchError as FacebenchError
from facebench.errors import FacebenchWarning as FacebenchWarning
from facebench.errors import require as require
from facebench.plugins import load_plugins as load_plugins
from facebench.registry import CALLBACKS, DATASETS, DETECTORS, METHODS, METRICS

register_method = METHODS.register
register_dataset = DATASETS.register
register_metric = METRICS.register
register_detector = DETECTORS.register
register_callback = CALLBACKS.register

_LAZY = {
    "api": ("load_dataset", "score", "compare"),
    "reporting.notebook": ("plot_ced", "results"),
    "evaluation.metrics": ("MetricInput",),
    "inference.loading": ("load_model",),
    "inference.detection": ("Detector",),
    "tools.conform": ("check_method",),
    "datasets.base": ("Dataset",),
    "datasets.faces": ("Face",),
    "formats.images": ("ImageFile",),
    "geometry": ("Crop",),
    "config.settings": ("by_budget",),
    "methods.base": ("Method",),
    "methods.output": ("Output",),
    "methods.network": ("NetworkMethod", "LoopMethod", "TorchMethod"),
    "methods.heatmap": ("HeatmapMethod",),
    "methods.pretrained": ("PretrainedMethod",),
    "pipeline.augment": ("Augment", "NO_AUGMENT"),
    "pipeline.batch": ("Batch",),
    "training.callbacks": ("Callback",),
    "training.solver": ("Solver", "Group"),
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
