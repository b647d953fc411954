"""What some tables need: which runs, which of them are done, and why a cell cannot be run."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

from facebench.errors import FacebenchError, MissingDataError, choose
from facebench.jobs.recipes import recipe
from facebench.jobs.record import is_done
from facebench.jobs.run import failure_file, record_failure
from facebench.jobs.spec import Loader, RunSpec, Test, TestSpec
from facebench.jobs.train import Job, SchemeError, prepare
from facebench.records.store import find_runs
from facebench.records.training import read_training
from facebench.records.weights import WEIGHTS_FILE
from facebench.registry import DATASETS, METHODS
from facebench.reporting.definitions import Column, Row, Table
from facebench.reporting.summary import aligned

Cell = tuple[str, str, str]


@dataclass(frozen=True)
class Variation:
    """One combination of the user's overrides: a base run, and dotted method settings."""

    base: RunSpec
    settings: dict[str, Any]


@dataclass
class Planned:
    """One training, with the tests that the tables want of it and the cells that wait for it."""

    job: Job
    homes: list[Path]
    tests: dict[Path, Test] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)

    def evaluation(self, test: Test) -> Path | None:
        return next((test.folder(home) for home in self.homes if is_done(test.folder(home))), None)

    def spec(self) -> RunSpec | None:
        """The job that makes what is missing, if anything is."""
        missing = [test.spec for test in self.tests.values() if not self.evaluation(test)]
        return replace(self.job.spec, tests=tuple(missing)) if missing else None

    @property
    def trained(self) -> bool:
        return (self.job.folder / WEIGHTS_FILE).exists()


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


class Plan:
    """Tables share runs. Records below `records` count as done, beside those in the runs folder."""

    def __init__(
        self,
        tables: Sequence[Table],
        variations: Sequence[Variation],
        records: Sequence[Path],
        slow: bool,
    ) -> None:
        self.runs: dict[str, Planned] = {}
        self.reasons: dict[Cell, str] = {}
        self.failures: dict[str, None] = {}
        self._loader, self._jobs = Loader(), dict[str, Job]()
        self._kept = [run for folder in records for run in find_runs(folder)]
        self._runs_folder = variations[0].base.runs
        for table, variation in ((t, v) for t in tables for v in variations):
            for row in table.rows:
                choose(f"method in the table {table.name}", row.method, METHODS.names())
                for column in filter(row.has, table.columns):
                    cell = (table.name, row.label, column.title)
                    if (
                        row.method in table.slow
                        and variation.base.budget.name in ("demo", "cpu")
                        and not slow
                    ):
                        self.reasons[cell] = "the paper recipes run at budget=full, or with --slow"
                    else:
                        self._add(cell, row, column, variation)

    def _add(self, cell: Cell, row: Row, column: Column, variation: Variation) -> None:
        method = with_settings(recipe(METHODS, row.method), variation.settings, strict=False)
        method = with_settings(method, row.settings, strict=True)
        tested = recipe(DATASETS, column.dataset) | column.settings
        spec = replace(
            variation.base, method=method, dataset=tested, boxes=column.boxes, scheme=column.scheme
        )
        try:
            wanted = TestSpec(tested, column.boxes, column.displacement)
            test = self._loader.test(wanted, spec.budget.test_faces)
            job = self._training(spec, column)
        except (MissingDataError, SchemeError) as error:
            # Without the path: reports get shared.
            self.reasons[cell] = getattr(error, "reason", None) or str(error).partition("\n")[0]
        except Exception as error:
            self.reasons[cell] = f"{row.method} failed: {error}"
            self.failures[f"{self.reasons[cell]} (see {record_failure(spec, error)})"] = None
        else:
            homes = [job.folder, *(run for run in self._kept if run.name == job.training.name)]
            planned = self.runs.setdefault(job.training.name, Planned(job, homes))
            planned.tests[test.folder(job.folder)] = test
            planned.cells.append(cell)

    def _training(self, spec: RunSpec, column: Column) -> Job:
        """A training on the column's first dataset that is present and suits the method."""
        errors: list[FacebenchError] = []
        for name in column.train or [column.dataset]:
            dataset = spec.dataset if name == column.dataset else recipe(DATASETS, name)
            boxes = spec.boxes if spec.boxes in DATASETS.get(name).box_sources else None
            attempt = replace(spec, dataset=dataset, boxes=boxes)
            try:
                job = self._jobs.get(repr(attempt)) or prepare(attempt, self._loader)
                if column.scheme not in [scheme.name for scheme in job.training.schemes]:
                    raise SchemeError(
                        f"{job.training.method} does not predict scheme {column.scheme}"
                    )
                return self._jobs.setdefault(repr(attempt), job)
            except (MissingDataError, SchemeError) as error:
                errors.append(error)
        raise errors[-1]

    def describe(self) -> str:
        """What will be done. Times come from earlier runs of a method, else from the budget."""
        earlier: dict[tuple[str, str], list[float]] = {}
        if any(planned.spec() for planned in self.runs.values()):
            for run in (
                *self._kept,
                *(find_runs(self._runs_folder) if self._runs_folder.is_dir() else ()),
            ):
                with suppress(FacebenchError):
                    training = read_training(run)
                    earlier.setdefault((training.method, training.budget), []).append(
                        training.seconds or 0
                    )
        rows, total = [], 0.0
        for planned in self.runs.values():
            training, budget = planned.job.training, planned.job.spec.budget
            state = "done" if not planned.spec() else "evaluate" if planned.trained else "train"
            seconds = median(earlier.get((training.method, budget.name), [60 * budget.minutes]))
            total += seconds * (state == "train")
            name = f"{training.method} {training.ablation}"
            when = f"{seconds / 60:.1f} min" * (state == "train")
            rows.append(
                [
                    state,
                    name,
                    training.dataset,
                    training.boxes,
                    budget.name,
                    f"seed {training.seed}",
                    when,
                ]
            )
        count = sum(row[0] == "train" for row in rows)
        summary = f"Plan: {len(rows)} runs, {count} to train, roughly {total / 60:.0f} min in all."
        skipped = [f"not run: {reason}" for reason in dict.fromkeys(self.reasons.values())]
        return "\n".join([summary, aligned(rows, 6), *skipped])

    def finish(self) -> list[Path]:
        """After the sweep: the evaluations that exist. Those that do not become failures."""
        found: list[Path] = []
        for planned in self.runs.values():
            folders = [planned.evaluation(test) for test in planned.tests.values()]
            found += filter(None, folders)
            if None in folders:
                file, training = failure_file(planned.job.spec), planned.job.training
                cause = (
                    file.read_text(encoding="utf-8").partition("\n")[0]
                    if file.exists()
                    else "it did not finish"
                )
                reason = f"{training.method}, seed {training.seed}, failed: {cause}"
                self.failures[reason + f" (see {file})" * file.exists()] = None
                self.reasons |= dict.fromkeys(planned.cells, reason)
        return found
