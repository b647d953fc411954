"""Names for methods, datasets, metrics, detectors and callbacks."""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

from facebench.errors import FacebenchError, choose
from facebench.plugins import load_installed_plugins

T = TypeVar("T")


class Registry:
    """Maps names to objects.

    A built-in entry is a `"module:object"` string that is imported on first use, so listing the
    names imports nothing. Anything else joins with the `register` decorator.
    """

    def __init__(self, kind: str, built_in: dict[str, str]) -> None:
        self.kind = kind
        self.built_in = built_in
        self.added: dict[str, Any] = {}

    def register(self, name: str) -> Callable[[T], T]:
        def add(entry: T) -> T:
            # Running a notebook cell again redefines its class; another module may not take over.
            earlier = self.added.get(name, entry)
            if name in self.built_in or earlier.__module__ != entry.__module__:
                raise FacebenchError(f"there is already a {self.kind} named '{name}'")
            self.added[name] = entry
            return entry

        return add

    def names(self) -> list[str]:
        load_installed_plugins()
        return [*self.built_in, *self.added]

    def get(self, name: str) -> Any:
        if name not in self.built_in:
            return self.added[choose(self.kind, name, self.names())]
        module, attribute = self.built_in[name].split(":")
        return getattr(importlib.import_module(module), attribute)


METHODS = Registry(
    "method",
    {
        "mean_shape": "facebench.methods.mean_shape:MeanShapeMethod",
        "sdm": "facebench.methods.sdm:SDM",
        "cft": "facebench.methods.cft:CFT",
        "mcnet": "facebench.methods.mcnet:MCNet",
        "mcnet_paper": "facebench.methods.mcnet:MCNet",
        "mdm": "facebench.methods.madcl.method:MADCL",
        "madcl": "facebench.methods.madcl.method:MADCL",
        "madcl_paper": "facebench.methods.madcl.method:MADCL",
        "swift": "facebench.methods.swift:Swift",
        "hourglass": "facebench.methods.hourglass:Hourglass",
        "dino": "facebench.methods.dino:Dino",
    },
)
DATASETS = Registry(
    "dataset",
    {
        "synthetic": "facebench.datasets.synthetic.dataset:Synthetic",
        "300w": "facebench.datasets.w300:W300",
        "300w_private": "facebench.datasets.w300:W300Private",
        "300w_lifted": "facebench.datasets.lifted:W300Lifted",
        "300w_lp": "facebench.datasets.w300_lp:W300LP",
        "aflw2000": "facebench.datasets.aflw2000:AFLW2000",
        "wflw": "facebench.datasets.wflw:WFLW",
        "menpo3d": "facebench.datasets.menpo3d:Menpo3D",
        "cofw": "facebench.datasets.cofw:COFW",
        "cofw68": "facebench.datasets.cofw:COFW68",
        "folder": "facebench.datasets.folder:Folder",
    },
)
METRICS = Registry(
    "metric",
    {
        "nme_visible": "facebench.evaluation.metrics:nme_visible",
        "nme_occluded": "facebench.evaluation.metrics:nme_occluded",
        "nme_yaw_mean": "facebench.evaluation.metrics:nme_yaw_mean",
    },
)
DETECTORS = Registry("detector", {"yunet": "facebench.inference.yunet:YuNet"})
CALLBACKS = Registry("callback", {"tensorboard": "facebench.training.callbacks:TensorBoard"})
