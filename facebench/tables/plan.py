"""What some tables need: which runs, which of them are done, and why a cell cannot be run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from facebench.config.recipes import has_setting, merged, recipe
from facebench.config.spec import RunSpec, TestSpec
from facebench.engine.failures import failure_file, failure_line, record_failure
from facebench.engine.loader import Loader, Test
from facebench.engine.prepare import Job, prepare
from facebench.engine.training_data import SchemeError
from facebench.errors import FacebenchError, MissingDataError, choose, require
from facebench.evaluation.metrics import CORE_METRICS
from facebench.records.evaluation import Result
from facebench.records.store import collect, find_trainings, is_done
from facebench.records.weights import WEIGHTS_FILE
from facebench.registry import DATASETS, METHODS, METRICS
from facebench.tables.definitions import Column, Row, Table

Cell = tuple[str, str, str]


@dataclass(frozen=True)
class Variation:
    """One combination of the user's overrides: a base run, and dotted method settings."""

    base: RunSpec
    settings: dict[str, Any]


@dataclass(eq=False)
class Planned:
    """One training, with the tests that the tables want of it and the cells that wait for it."""

    job: Job
    homes: list[Path]
    tests: dict[Path, Test] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)

    def evaluation(self, test: Test) -> Path | None:
        return next((test.folder(home) for home in self.homes if is_done(test.folder(home))), None)

    @cached_property
    def missing(self) -> tuple[TestSpec, ...]:
        """The tests that had no record before the sweep."""
        return tuple(test.spec for test in self.tests.values() if not self.evaluation(test))

    @property
    def trained(self) -> bool:
        return (self.job.folder / WEIGHTS_FILE).exists()


def _check_names(table: Table) -> None:
    """Refuse a misspelt name before anything trains for it."""
    for row in table.rows:
        choose(f"method in the table {table.name}", row.method, METHODS.names())
    for column in table.columns:
        choose(
            f"metric in the table {table.name}", column.metric, [*CORE_METRICS, *METRICS.names()]
        )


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
        self._kept = list(find_trainings(records))
        runs = variations[0].base.runs
        self.record_folders = [runs, *records] if runs.is_dir() else list(records)
        for table in tables:
            _check_names(table)
        for table, variation in product(tables, variations):
            waits = variation.base.budget.name in ("demo", "cpu") and not slow
            for row in table.rows:
                for column in filter(row.has, table.columns):
                    cell = (table.name, row.label, column.title)
                    if waits and row.method in table.slow:
                        self.reasons[cell] = "the paper recipes run at budget=full, or with --slow"
                    else:
                        self._add(cell, row, column, variation)

    def _add(self, cell: Cell, row: Row, column: Column, variation: Variation) -> None:
        method = recipe(METHODS, row.method)
        for key in row.settings:
            require(has_setting(method, key), f"{row.method} has no setting '{key}'")
        given = {
            key: value for key, value in variation.settings.items() if has_setting(method, key)
        }
        method = merged(method, given | row.settings)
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
            known = [*test.faces.official, *test.faces.rows_by_subset()]
            choose(f"subset in the table {cell[0]}", column.subset, dict.fromkeys(known))
            homes = [job.folder, *(run for run, kept in self._kept if kept.same_run(job.training))]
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

    def finish(self) -> list[Path]:
        """After the sweep: the evaluations that exist. Those that do not become failures."""
        found: list[Path] = []
        for planned in self.runs.values():
            folders = [planned.evaluation(test) for test in planned.tests.values()]
            found += filter(None, folders)
            if None in folders:
                file = failure_file(planned.job.spec)
                cause = file.read_text(encoding="utf-8") if file.exists() else "it did not finish"
                reason = failure_line(planned.job.spec, cause)
                self.failures[reason + f" (see {file})" * file.exists()] = None
                self.reasons |= dict.fromkeys(planned.cells, reason)
        return found

    def saved_predictions(self, own: Sequence[Result]) -> tuple[list[Result], list[str]]:
        """Predictions made elsewhere, and a message for those on other labels than `own` runs."""
        protocols = [result.score.protocol for result in own]
        labels = {(p.dataset, p.scheme, p.subset): p.labels for p in protocols}
        saved = [
            run for run, found in find_trainings(self.record_folders) if found.kind == "predictions"
        ]
        fitting, unfit = [], set()
        for result in collect(saved)[0]:
            p, training = result.score.protocol, result.training
            if labels.get((p.dataset, p.scheme, p.subset), p.labels) == p.labels:
                fitting.append(result)
            else:
                unfit.add(f"{training.method} on {p.dataset} {p.subset}")
        return fitting, [f"{name}: its faces or labels differ" for name in sorted(unfit)]
