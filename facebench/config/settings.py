"""Typed settings: how a component declares them, and how plain values become a component."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform, get_args

from facebench.errors import FacebenchError, choose

T = TypeVar("T")
BUDGET_NAMES = ("smoke", "demo", "cpu", "full")
STRICT: Any = {"extra": "forbid", "allow_inf_nan": False, "coerce_numbers_to_str": True}
"""The `__pydantic_config__` of a dataclass that users fill in: a misspelt key is an error."""


@dataclass_transform(kw_only_default=True)
class Component:
    """Base of methods and datasets. Annotated class attributes are keyword settings.

    A subclass or a mixin changes an inherited default by plain assignment: `steps = 3000`.
    """

    def __init_subclass__(cls) -> None:
        inherited: Any = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        changed = {
            field.name: field.type
            for field in inherited
            if getattr(cls, field.name, field.default) is not field.default
        }
        cls.__annotations__ = changed | inspect.get_annotations(cls)
        dataclasses.dataclass(kw_only=True, eq=False, init="__init__" not in vars(cls))(cls)


class _ByBudget(int):
    values: dict[str, int]


def by_budget(*, smoke: int, cpu: int, full: int) -> int:
    """A default that depends on the budget. Outside a run it is the `cpu` value."""
    default = _ByBudget(cpu)
    default.values = {"smoke": smoke, "cpu": cpu, "full": full}
    return default


def plain(value: Any) -> Any:
    """A setting's value as YAML has it. A required one is Hydra's `???`."""
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, _ByBudget):
        return dict(value.values)
    return "???" if value is inspect.Parameter.empty else value


def _defaults(component: type) -> dict[str, Any]:
    found = {name: p.default for name, p in inspect.signature(component).parameters.items()}
    for field in dataclasses.fields(component):
        if field.name in found and field.default_factory is not dataclasses.MISSING:
            found[field.name] = field.default_factory()
    return found


def defaults(component: type) -> dict[str, Any]:
    """The defaults that a component's class states, as plain values."""
    return {name: plain(value) for name, value in _defaults(component).items()}


def path_settings(component: type) -> list[str]:
    """The names of the settings that name a file or folder."""
    parameters = inspect.signature(component, eval_str=True).parameters
    return [
        name for name, p in parameters.items() if Path in (p.annotation, *get_args(p.annotation))
    ]


def depends_on_budget(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and set(value) <= set(BUDGET_NAMES)


def at_budget(value: Any, budget: str) -> Any:
    """Replace each `{smoke: ..., cpu: ..., full: ...}` in the settings by the budget's entry."""
    if depends_on_budget(value):
        if budget == "demo" and "demo" not in value:
            budget = "smoke"
        return value[choose("budget", budget, value)]
    if isinstance(value, Mapping):
        return {key: at_budget(item, budget) for key, item in value.items()}
    return value


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted names, as Hydra's overrides have them."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and not depends_on_budget(value):
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


@cache
def _adapter(kind: type) -> Any:
    import pydantic

    return pydantic.TypeAdapter(kind, config=None if dataclasses.is_dataclass(kind) else STRICT)


def validated(kind: type[T], value: Any, where: object) -> T:
    """Convert plain values to a type, or raise an error that names the entry at fault."""
    import pydantic

    try:
        converted: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
        return converted
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        unknown = first["type"] == "unexpected_keyword_argument"
        cause = "no such entry" if unknown else first["msg"]
        raise FacebenchError(f"{where}: {place}{cause}") from None


def build(component: type[T], settings: Mapping[str, Any]) -> T:
    """Call a component with settings that are checked against its annotations."""
    parameters = inspect.signature(component, eval_str=True).parameters
    default_of = _defaults(component)
    checked = {}
    for name, value in settings.items():
        choose(f"setting of {component.__name__}", name, parameters)
        kind, default = parameters[name].annotation, default_of[name]
        if dataclasses.is_dataclass(default) and isinstance(value, Mapping):
            checked[name] = with_values(default, value, f"setting {name}")
        elif kind is inspect.Parameter.empty or (value is None and default is None):
            checked[name] = value
        else:
            checked[name] = validated(kind, value, f"setting {name}")
    return component(**checked)


def with_values(default: T, values: Mapping[str, Any], where: str) -> T:
    """A copy of a group of settings with other values. It keeps its class, a user's own too."""
    changed = validated(type(default), {**plain(default), **values}, where)
    result = copy.copy(default)
    vars(result).update(vars(changed))
    return result
