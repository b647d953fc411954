"""Typed settings: how a component declares them, and how plain values become a component."""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, dataclass_transform

from facebench.errors import FacebenchError, choose

T = TypeVar("T")
BUDGETS = ("smoke", "demo", "cpu", "full")
STRICT: Any = {"extra": "forbid", "allow_inf_nan": False, "coerce_numbers_to_str": True}
"""The `__pydantic_config__` of a dataclass that users fill in: a misspelt key is an error."""


@dataclass_transform(kw_only_default=True)
class Component:
    """Base of methods and datasets. Annotated class attributes are keyword settings.

    A subclass changes an inherited default by plain assignment: `steps = 3000`.
    """

    def __init_subclass__(cls) -> None:
        own = inspect.get_annotations(cls)
        fields: Any = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        cls.__annotations__ = {f.name: f.type for f in fields if f.name in vars(cls)} | own
        dataclasses.dataclass(kw_only=True, eq=False, init="__init__" not in vars(cls))(cls)


class _ByBudget(int):
    values: dict[str, int]


def by_budget(*, smoke: int, cpu: int, full: int) -> int:
    """A default that depends on the budget. Outside a run it is the `cpu` value."""
    default = _ByBudget(cpu)
    default.values = {"smoke": smoke, "cpu": cpu, "full": full}
    return default


def defaults(component: type) -> dict[str, Any]:
    """A component's settings as plain values. A required one is Hydra's `???`."""

    def plain(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        if isinstance(value, _ByBudget):
            return dict(value.values)
        return "???" if value is inspect.Parameter.empty else value

    return {name: plain(p.default) for name, p in inspect.signature(component).parameters.items()}


def at_budget(value: Any, budget: str) -> Any:
    """Replace each `{smoke: ..., cpu: ..., full: ...}` in the settings by the budget's entry."""
    if not isinstance(value, Mapping):
        return value
    if value and set(value) <= set(BUDGETS):
        entry = "smoke" if budget == "demo" and budget not in value else budget
        return value[choose("budget", entry, value)]
    return {key: at_budget(item, budget) for key, item in value.items()}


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
    checked = {}
    for name, value in settings.items():
        kind = parameters[choose(f"setting of {component.__name__}", name, parameters)].annotation
        untyped = kind is inspect.Parameter.empty or (
            value is None and parameters[name].default is None
        )
        checked[name] = value if untyped else validated(kind, value, f"setting {name}")
    return component(**checked)


def require(condition: bool, message: str) -> None:
    """Refuse a setting that is out of range."""
    if not condition:
        raise FacebenchError(message)
