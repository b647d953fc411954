"""The commands that sweep: `demo` and `reproduce`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Override, Quote, QuotedString
from omegaconf import OmegaConf

from facebench.cli.hydra_app import JobError, launch
from facebench.cli.hydra_config import (
    PLANNED_CONFIG,
    RUN_CONFIG,
    parse,
    short_errors,
    to_spec,
    values_of,
)
from facebench.cli.reports import own_tables, publish
from facebench.config.recipes import has_setting, recipe
from facebench.config.settings import dotted
from facebench.config.spec import BUDGETS
from facebench.datasets.faces import FULL
from facebench.errors import FacebenchError, choose, require
from facebench.records.store import collect, read_results
from facebench.registry import METHODS
from facebench.reporting.report import Report
from facebench.reporting.terminal import console_table
from facebench.tables.definitions import Table, find_tables
from facebench.tables.forecast import forecast
from facebench.tables.plan import Overrides, Plan

METHOD = "method."
SET_BY_TABLES = ("method", "dataset", "boxes", "scheme", "test", "tests")


def demo(options: Namespace) -> None:
    folder = QuotedString(str(options.out), Quote.double).with_quotes()
    choose("budget", options.budget, BUDGETS)
    sweep = ["method=mean_shape,mcnet,madcl", "dataset=synthetic", f"budget={options.budget}"]
    sweep.append(f"device={options.device}")
    parse(sweep)
    launch(["--multirun", *sweep, f"runs={folder}"], show=False)
    found, problems = collect([options.out])
    results = [result for result in found if result.training.budget == options.budget]
    report, out = Report(results), options.out / "report"
    whole_sets = [result for result in results if result.score.protocol.subset == FULL]
    print(f"\n{console_table(whole_sets)}")
    print(f"CED curve: {out / 'figures' / report.drawings()[0].name}.png")
    publish(report, out, problems)


def reproduce(options: Namespace) -> None:
    overrides = parse(options.words)
    for_hydra = [o for o in overrides if o.key_or_group.startswith("hydra")]
    rehearsal = [o for o in overrides if o.input_line == "dataset=synthetic"]
    ours = [o for o in overrides if o not in (*for_hydra, *rehearsal)]
    names = [word for word in options.words if "=" not in word]
    tables = find_tables(names, options.tables)
    tables = [_prepared(table, ours, bool(rehearsal)) for table in tables]
    plan = Plan(tables, _combinations(ours, options.plugin), options.records, options.slow)
    print(forecast(plan), flush=True)
    if options.plan:
        return

    _sweep(plan, [*for_hydra, *(o for o in ours if o.key_or_group == "runs")])
    results, problems = read_results(plan.finish())
    saved, unfit = plan.saved_predictions(results)
    wanted = [table.name for table in tables] if names else own_tables(options.tables)
    report = Report(results + saved, tables, wanted=wanted, reasons=plan.reasons)
    print("\n" + "\n".join(table.markdown() for table in report.tables))
    publish(report, options.out, problems + unfit)
    require(not plan.failures, "\n".join(["some runs failed:", *plan.failures]))


def _sweep(plan: Plan, overrides: Sequence[Override]) -> None:
    """Run what is missing as one Hydra sweep, with a config for each training."""
    pending = {name: run for name, run in plan.runs.items() if run.missing}
    for name, run in pending.items():
        text = json.dumps(asdict(replace(run.job.spec, tests=run.missing)), default=str)
        literal = json.loads(text.replace("${", "\\\\${"))  # Not for OmegaConf to interpolate.
        ConfigStore.instance().store(name, literal, "job", "_global_")
    if pending:
        words = [f"job={','.join(pending)}", *(o.input_line or "" for o in overrides)]
        with suppress(JobError):  # Each is in its failure record, where the plan finds it.
            launch(["--multirun", *words], PLANNED_CONFIG, show=False)


def _prepared(table: Table, overrides: Sequence[Override], rehearsal: bool) -> Table:
    """The table with all its rows, which accept what the user has overridden."""
    table = table.with_methods(METHODS.names())
    free = tuple(override.key_or_group.removeprefix(METHOD) for override in overrides)
    table = replace(table, rows=tuple(replace(row, free=row.free + free) for row in table.rows))
    return table.rehearsed() if rehearsal else table


def _combinations(overrides: Sequence[Override], plugins: list[str]) -> list[Overrides]:
    """Compose a base run for each combination of the overrides' values."""
    for override in overrides:
        _check_key(override.key_or_group)
    choices = [[f"{o.get_key_element()}={value}" for value in values_of(o)] for o in overrides]
    combinations = []
    with short_errors(), hydra.initialize(None, version_base="1.3"):
        for words in product(*choices):
            of_run = [word for word in words if not word.startswith(METHOD)]
            of_method = [word.removeprefix(METHOD) for word in words if word.startswith(METHOD)]
            base = to_spec(hydra.compose(RUN_CONFIG, of_run))
            base = replace(base, plugins=(*base.plugins, *plugins))
            settings: Any = OmegaConf.to_container(OmegaConf.from_dotlist(of_method))
            combinations.append(Overrides(base, dotted(settings)))
    require(bool(combinations), "an override has no values")
    return combinations


def _check_key(key: str) -> None:
    if key.startswith(METHOD):
        setting = key.removeprefix(METHOD)
        found = any(has_setting(recipe(METHODS, name), setting) for name in METHODS.names())
        require(found, f"no method has the setting '{setting}'")
    elif key.partition(".")[0] in SET_BY_TABLES:
        raise FacebenchError(
            f"{key} is set by the tables. Give dataset=synthetic to rehearse them, set "
            "FACEBENCH_DATA to say where the datasets are, or write a table of your own."
        )
