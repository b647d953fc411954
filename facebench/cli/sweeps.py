"""The commands that sweep: `demo` and `reproduce`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import product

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
from facebench.cli.reports import announce
from facebench.config.recipes import has_setting, recipe
from facebench.config.settings import dotted
from facebench.config.spec import BUDGETS
from facebench.datasets.faces import FULL
from facebench.errors import FacebenchError, choose, require
from facebench.records.store import collect, read_results
from facebench.registry import METHODS
from facebench.reporting.report import write_report
from facebench.reporting.terminal import console_table
from facebench.tables.definitions import Table, find_tables
from facebench.tables.forecast import forecast
from facebench.tables.plan import Plan, Variation

SET_BY_TABLES = ("method", "dataset", "boxes", "scheme", "tests")


def demo(options: Namespace) -> None:
    folder = QuotedString(str(options.out), Quote.double).with_quotes()
    choose("budget", options.budget, BUDGETS)
    sweep = ["method=mean_shape,mcnet,madcl", "dataset=synthetic", f"budget={options.budget}"]
    sweep.append(f"device={options.device}")
    parse(sweep)
    launch(["--multirun", *sweep, f"runs={folder}"], show=False)
    found, problems = collect([options.out])
    results = [result for result in found if result.training.budget == options.budget]
    _, figures = write_report(options.out / "report", results, problems=problems)
    whole_sets = [result for result in results if result.score.protocol.subset == FULL]
    print(f"\n{console_table(whole_sets)}")
    print(f"CED curve: {figures[0]}")
    announce(options.out / "report", problems)


def reproduce(options: Namespace) -> None:
    overrides = parse(options.words)
    for_hydra = [o for o in overrides if o.key_or_group.startswith("hydra")]
    rehearsal = [o for o in overrides if o.input_line == "dataset=synthetic"]
    ours = [o for o in overrides if o not in (*for_hydra, *rehearsal)]
    tables = find_tables([word for word in options.words if "=" not in word], options.tables)
    tables = [_prepared(table, ours, bool(rehearsal)) for table in tables]
    variations = _variations(ours, options.plugin)
    plan = Plan(tables, variations, options.records, options.slow)
    print(forecast(plan), flush=True)
    if options.plan:
        return

    _sweep(plan, [*for_hydra, *(o for o in ours if o.key_or_group == "runs")])
    results, problems = read_results(plan.finish())
    saved, unfit = plan.saved_predictions(results)
    results, problems = results + saved, problems + unfit
    grids, _ = write_report(options.out, results, tables, plan.reasons, problems)
    print("\n" + "\n".join(grid.markdown() for grid in grids))
    announce(options.out, problems)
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
    free = tuple(override.key_or_group.removeprefix("method.") for override in overrides)
    table = replace(table, rows=tuple(replace(row, free=row.free + free) for row in table.rows))
    return table.rehearsed() if rehearsal else table


def _variations(overrides: Sequence[Override], plugins: list[str]) -> list[Variation]:
    """Compose a base run for each combination of the overrides' values."""
    for key in (override.key_or_group for override in overrides):
        if key.startswith("method."):
            found = any(has_setting(recipe(METHODS, name), key[7:]) for name in METHODS.names())
            require(found, f"no method has the setting '{key[7:]}'")
        elif key.partition(".")[0] in SET_BY_TABLES:
            raise FacebenchError(
                f"{key} is set by the tables. Give dataset=synthetic to rehearse them, set "
                "FACEBENCH_DATA to say where the datasets are, or write a table of your own."
            )
    variations = []
    with short_errors(), hydra.initialize(None, version_base="1.3"):
        for words in product(
            *([f"{o.get_key_element()}={v}" for v in values_of(o)] for o in overrides)
        ):
            base = to_spec(
                hydra.compose(RUN_CONFIG, [w for w in words if not w.startswith("method.")])
            )
            given = OmegaConf.from_dotlist([w[7:] for w in words if w.startswith("method.")])
            settings = dotted(OmegaConf.to_container(given))  # type: ignore[arg-type]
            variations.append(Variation(replace(base, plugins=(*base.plugins, *plugins)), settings))
    require(bool(variations), "an override has no values")
    return variations
