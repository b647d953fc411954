"""The Hydra application behind `run` and `reproduce`."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from facebench.errors import FacebenchError, choose
from facebench.jobs.recipes import recipe
from facebench.jobs.spec import RunSpec
from facebench.records.store import read_results
from facebench.registry import DATASETS, METHODS, load_plugins
from facebench.reporting.terminal import console_table
from facebench.settings import BUDGETS, validated

log = logging.getLogger(__name__)
CONFIG_MODULE = "facebench.conf"


class JobError(FacebenchError):
    """A job of a sweep failed, and has left a failure record."""


@contextmanager
def short_errors() -> Iterator[None]:
    """Make Hydra raise its errors, and turn them into short messages."""
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise FacebenchError(str(error).partition("\nConfig search path")[0].strip()) from error


def _is_override(word: str) -> bool:
    return "=" in word and not word.startswith("-")


def _quoted(word: str) -> str:
    """Quote a value that Hydra's grammar does not take bare, such as a path with an accent."""
    try:
        OverridesParser.create().parse_override(word)
    except HydraException:
        key, _, value = word.partition("=")
        listed = value.startswith("[") and value.endswith("]")
        items = value[1:-1].split(",") if listed else [value]
        quoted = ",".join(QuotedString(item, Quote.double).with_quotes() for item in items)
        return f"{key}=[{quoted}]" if listed else f"{key}={quoted}"
    return word


def parse(arguments: Sequence[str]) -> list[Override]:
    """Parse the overrides among some arguments, load the plug-ins, and check the names."""
    with short_errors():
        words = [_quoted(word) for word in arguments if _is_override(word)]
        overrides = OverridesParser.create().parse_overrides(words)
    for override in overrides:
        if override.key_or_group == "plugins":
            files = override.value()
            if not isinstance(files, list):
                raise FacebenchError("plugins takes a list: plugins=[FILE]")
            load_plugins(map(str, files))
    for registry in (METHODS, DATASETS):
        for name in registry.names():
            if name not in registry.built_in:
                group, _, last = f"{registry.kind}/{name}".rpartition("/")
                ConfigStore.instance().store(last, recipe(registry, name), group, registry.kind)
    own_configs = any(
        word.startswith(("--config-dir", "-cd", "hydra.searchpath")) for word in arguments
    )
    groups = {"method": METHODS.names(), "dataset": DATASETS.names(), "budget": list(BUDGETS)}
    for override in overrides:
        if override.key_or_group in groups and not own_configs:
            for value in values_of(override):
                choose(override.key_or_group, value.strip("'\""), groups[override.key_or_group])
    return overrides


def values_of(override: Override) -> list[str]:
    """Each value of a sweep, or the one value, as text. A glob has none until Hydra expands it."""
    if override.value_type == ValueType.GLOB_CHOICE_SWEEP or override.is_delete():
        return []
    if override.is_sweep_override():
        return list(override.sweep_string_iterator())
    return [override.get_value_element_as_str()]


def to_spec(config: DictConfig) -> RunSpec:
    plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return validated(RunSpec, plain, "config")


def job(config: DictConfig, show: bool) -> None:
    """One job. In a sweep, Hydra goes on after a failure and raises the first at the end."""
    from facebench.jobs.run import failure_file, failure_line, run

    spec, state = to_spec(config), HydraConfig.get()
    in_sweep = state.mode == RunMode.MULTIRUN
    try:
        folders = run(spec, int(state.job.num) if in_sweep else 0)
    except Exception as error:
        if not in_sweep:
            raise
        message = f"{failure_line(spec, error)} (see {failure_file(spec)})"
        log.error(message)
        raise JobError(message) from None
    if show:
        log.info("\n%s", console_table(read_results(folders)[0]))


def launch(arguments: Sequence[str], config_name: str = "config", show: bool = True) -> None:
    """Run the application as if `arguments` were the whole command line."""

    refused: list[FacebenchError] = []

    def task(config: DictConfig) -> None:
        try:
            job(config, show)
        except FacebenchError as error:
            if HydraConfig.get().mode == RunMode.MULTIRUN:
                raise
            refused.append(error)  # Raised through Hydra, it would get a heading of Hydra's.

    # Hydra refuses an option, such as -m, that stands between two overrides.
    options = [word for word in arguments if not _is_override(word)]
    overrides = [_quoted(word) for word in arguments if _is_override(word)]
    outer, sys.argv = sys.argv, ["facebench run", *options, *overrides]
    level = logging.root.level
    try:
        with short_errors():
            hydra.main(f"pkg://{CONFIG_MODULE}", config_name, version_base="1.3")(task)()
    finally:
        sys.argv = outer
        logging.root.setLevel(level)  # Hydra lowers it, and the PDF writer would then chatter.
    if refused:
        raise refused[0]
