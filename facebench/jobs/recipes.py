"""A component's recipe: its class's defaults, overlaid with its YAML file if it has one."""

import copy
import sys
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from facebench.errors import FacebenchError
from facebench.files import read_yaml
from facebench.registry import Registry
from facebench.settings import BUDGETS, defaults


def conf_folder() -> Path:
    return Path(str(files("facebench.conf")))


def recipe(registry: Registry, name: str) -> dict[str, Any]:
    """All settings of a method or dataset, and its `name`. Some may depend on the budget.

    The YAML file is `conf/KIND/NAME.yaml`: facebench's own, or beside a plug-in's module.
    """
    component = registry.get(name)
    module = getattr(sys.modules.get(component.__module__), "__file__", None) or "."
    folder = conf_folder() if name in registry.built_in else Path(module).parent / "conf"
    path = folder / registry.kind / f"{name}.yaml"
    return overlay(defaults(component), read_yaml(path) if path.is_file() else {}) | {"name": name}


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in top.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        by_budget = nested and set(value) <= set(BUDGETS) and not set(base[key]) <= set(BUDGETS)
        merged[key] = overlay(base[key], value) if nested and not by_budget else value
    return merged


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted names, as Hydra's overrides have them."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def with_settings(config: dict[str, Any], settings: dict[str, Any], strict: bool) -> dict[str, Any]:
    """Apply dotted settings to a recipe. Unless `strict`, those that it lacks are passed over."""
    config = copy.deepcopy(config)
    for key, value in settings.items():
        *parents, last = key.split(".")
        node = config
        for parent in parents:
            node = node[parent] if isinstance(node.get(parent), dict) else {}
        if last in node:
            node[last] = value
        elif strict:
            raise FacebenchError(f"{config['name']} has no setting '{key}'")
    return config
