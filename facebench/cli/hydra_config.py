"""Hydra's configs, derived from the classes and recipes, and the reading of overrides."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from facebench.config.recipes import recipe
from facebench.config.settings import depends_on_budget, dotted, plain, validated
from facebench.config.spec import BUDGETS, RunSpec
from facebench.errors import FacebenchError, choose
from facebench.plugins import load_plugins
from facebench.registry import DATASETS, METHODS

RUN_CONFIG, PLANNED_CONFIG = "config", "planned"
DEFAULT_CHOICES = {"method": "mcnet", "dataset": "300w", "budget": "cpu"}
HYDRA = {
    # Runs have folders of their own, named by their identity. Hydra's hold a launcher's files.
    "output_subdir": None,
    "run": {"dir": "${runs}"},
    "sweep": {"dir": "${runs}/sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}", "subdir": ""},
    "job": {"name": "facebench", "chdir": False},
    "help": {"app_name": "facebench run"},
    "callbacks": {"sweep": {"_target_": "facebench.cli.hydra_app.SweepFolder"}},
}


@contextmanager
def short_errors() -> Iterator[None]:
    """Make Hydra raise its errors, and turn them into short messages."""
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise FacebenchError(str(error).partition("\nConfig search path")[0].strip()) from error


def store_configs() -> None:
    """Give Hydra a config for each method, dataset and budget, and the two that start a sweep."""
    store = ConfigStore.instance()
    for registry in (METHODS, DATASETS):
        for name in registry.names():
            group, _, last = f"{registry.kind}/{name}".rpartition("/")
            store.store(last, recipe(registry, name), group, registry.kind)
    for name, budget in BUDGETS.items():
        store.store(name, plain(budget), "budget")
    store.store("launch", {"hydra": HYDRA})

    settings = {}
    for field in dataclasses.fields(RunSpec):
        if field.name not in DEFAULT_CHOICES:
            settings[field.name] = plain(field.default)
    settings["runs"] = str(settings["runs"])
    groups = [{group: choice} for group, choice in DEFAULT_CHOICES.items()]
    log = {"override hydra/job_logging": "stdout"}
    store.store(RUN_CONFIG, {"defaults": ["_self_", *groups, "launch", log], **settings})
    planned = ["_self_", "launch", {"job": "???"}, log]
    store.store(PLANNED_CONFIG, {"defaults": planned, "runs": settings["runs"]})


def is_override(word: str) -> bool:
    return "=" in word and not word.startswith("-")


def quoted(word: str) -> str:
    """Quote a value that Hydra's grammar does not take bare, such as a path with an accent."""
    try:
        OverridesParser.create().parse_override(word)
    except HydraException:
        key, _, value = word.partition("=")
        listed = value.startswith("[") and value.endswith("]")
        items = value[1:-1].split(",") if listed else [value]
        text = ",".join(QuotedString(item, Quote.double).with_quotes() for item in items)
        return f"{key}=[{text}]" if listed else f"{key}={text}"
    return word


def parse(arguments: Sequence[str]) -> list[Override]:
    """Parse the overrides among some arguments, load the plug-ins, and check the names."""
    with short_errors():
        words = [quoted(word) for word in arguments if is_override(word)]
        overrides = OverridesParser.create().parse_overrides(words)
    for override in overrides:
        if override.key_or_group == "plugins":
            files = override.value()
            if not isinstance(files, list):
                raise FacebenchError("plugins takes a list: plugins=[FILE]")
            load_plugins(map(str, files))
    own_configs = any(
        word.startswith(("--config-dir", "-cd", "hydra.searchpath")) for word in arguments
    )
    groups = {"method": METHODS.names(), "dataset": DATASETS.names(), "budget": list(BUDGETS)}
    for override in overrides:
        if override.key_or_group in groups and not own_configs:
            for value in values_of(override):
                choose(override.key_or_group, value.strip("'\""), groups[override.key_or_group])
    with short_errors():
        store_configs()
        _make_room_for_lists(overrides)
    return overrides


def _make_room_for_lists(overrides: Sequence[Override]) -> None:
    """Hydra cannot put a list in the place of a by-budget mapping, so empty that place first."""
    listed = [o.key_or_group for o in overrides if "=[" in (o.input_line or "")]
    for name in METHODS.names() if listed else ():
        config = OmegaConf.create(recipe(METHODS, name))
        for key, value in dotted(recipe(METHODS, name)).items():
            if f"method.{key}" in listed and depends_on_budget(value):
                OmegaConf.update(config, key, None, merge=False)
                group, _, last = f"method/{name}".rpartition("/")
                ConfigStore.instance().store(last, config, group, "method")


def values_of(override: Override) -> list[str]:
    """Each value of a sweep, or the one value, as text. A glob has none until Hydra expands it."""
    if override.value_type == ValueType.GLOB_CHOICE_SWEEP or override.is_delete():
        return []
    if override.is_sweep_override():
        return list(override.sweep_string_iterator())
    return [override.get_value_element_as_str()]


def to_spec(config: DictConfig) -> RunSpec:
    content: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return validated(RunSpec, content, "config")
