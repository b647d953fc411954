"""Recipes: all settings of a method or dataset, from its class and its YAML file.

A built-in method's numbers stand in `conf/method/NAME.yaml` alone, where reports can read them
without importing torch. A file states only what differs from the base classes' defaults, or from
the recipes in its `defaults` list.
"""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from facebench.config.settings import at_budget, build, defaults, dotted
from facebench.errors import FacebenchError
from facebench.files import read_yaml
from facebench.registry import METHODS, Registry

T = TypeVar("T")
BUILT_IN = Path(__file__).parents[1] / "conf" / "method"


@dataclasses.dataclass(frozen=True)
class RecipeFile:
    """`version` rises when the method's code gives other numbers.

    `authors_samples` is the length of the authors' own training, where that is public.
    """

    version: int
    settings: dict[str, Any]
    authors_samples: int | None


@cache
def built_in_recipe(name: str) -> RecipeFile:
    content = read_yaml(BUILT_IN / f"{name}.yaml")
    version, authors_samples = content.pop("version"), content.pop("authors_samples", None)
    settings: dict[str, Any] = {}
    for base in content.pop("defaults", []):
        settings = merged(settings, built_in_recipe(base).settings)
    return RecipeFile(version, merged(settings, content), authors_samples)


def about_recipe(name: str) -> str:
    """A built-in recipe's first comment."""
    text = (BUILT_IN / f"{name}.yaml").read_text(encoding="utf-8")
    return text.partition("\n")[0].removeprefix("# ")


def defaults_from(name: str) -> Callable[[type[T]], type[T]]:
    """Make a built-in recipe, at the `cpu` budget, the defaults of its class."""

    def apply(cls: Any) -> Any:
        stated = at_budget(built_in_recipe(name).settings, "cpu")
        made = build(cls, stated)
        own = {"__module__": cls.__module__, "__doc__": cls.__doc__, "recipe_name": name}
        return type(cls.__name__, (cls,), own | {key: getattr(made, key) for key in stated})

    return apply


def recipe(registry: Registry, name: str) -> dict[str, Any]:
    """All settings of a method or dataset, and its `name`. Some may depend on the budget.

    A plug-in's YAML file, if it has one, is `conf/KIND/NAME.yaml` beside its module.
    """
    component = registry.get(name)
    if not inspect.isclass(component) or not dataclasses.is_dataclass(component):
        base = registry.kind.capitalize()
        raise FacebenchError(f"{registry.kind} '{name}' must be a subclass of facebench.{base}")
    settings = defaults(component)
    if registry is METHODS and name in registry.built_in:
        settings = merged(settings, built_in_recipe(name).settings)
    else:
        settings = merged(settings, _inherited(component))
        module = getattr(sys.modules.get(component.__module__), "__file__", None) or "."
        path = Path(module).parent / "conf" / registry.kind / f"{name}.yaml"
        if name not in registry.built_in and path.is_file():
            settings = merged(settings, read_yaml(path))
    return settings | {"name": name}


def _inherited(component: type) -> dict[str, Any]:
    """What a subclass of a built-in method keeps of that method's recipe, at every budget."""
    kept: dict[str, Any] = {}
    for owner in reversed(component.__mro__):
        own = vars(owner)
        if "recipe_name" in own:
            kept |= built_in_recipe(own["recipe_name"]).settings
        else:
            kept = {key: value for key, value in kept.items() if key not in own}
    return kept


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with nested or dotted changes. A list or a by-budget value is replaced whole."""
    from omegaconf import OmegaConf

    config = OmegaConf.create(dict(base), flags={"allow_objects": True})
    for key, value in dotted(changes).items():
        OmegaConf.update(config, key, value, merge=False)
    result: Any = OmegaConf.to_container(config)
    return dict(result)


def has_setting(settings: Mapping[str, Any], key: str) -> bool:
    """Whether a dotted name is a setting, or a group of settings."""
    return any(f"{name}.".startswith(f"{key}.") for name in dotted(settings))
