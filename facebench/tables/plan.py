"""What some tables need: which runs, which of them are done, and why a cell cannot be run."""

from collections.abc import Iterable, Sequence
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
from facebench.evaluation.metrics import CORE_METRICS, FOUND
from facebench.records.evaluation import Result
from facebench.records.store import collect, find_trainings, is_done
from facebench.records.weights import WEIGHTS_FILE
from facebench.registry import DATASETS, METHODS, METRICS
from facebench.tables.definitions import COSTS, Column, Row, Table
from facebench.tables.quotes import quotes_of
from facebench.tables.reasons import SLOW, CellKey, absent_data, without_folders
from facebench.tables.rule import objection, training_sets


@dataclass(frozen=True)
class Overrides:
    """One combination of the user's overrides: a base run, and dotted method settings."""

    base: RunSpec
    settings: dict[str, Any]


@dataclass(eq=False)
class PlannedRun:
    """One training, with the tests that the tables want of it and the cells that wait for it.

    `folders` are those that may hold its records: its own, and any copy below `--records`.
    """

    job: Job
    folders: list[Path]
    tests: dict[Path, Test] = field(default_factory=dict)
    cells: list[CellKey] = field(default_factory=list)

    def has(self, test: Test) -> bool:
        return any(is_done(test.folder(folder)) for folder in self.folders)

    def _complete_folder(self) -> Path | None:
        """One folder must have every test, since two may hold different trainings of this run."""
        for folder in self.folders:
            if all(is_done(test.folder(folder)) for test in self.tests.values()):
                return folder
        return None

    def evaluations(self, tests: Iterable[Test]) -> list[Path]:
        """The folders of those tests that are done."""
        folder = self._complete_folder() or self.job.folder
        return [test.folder(folder) for test in tests if is_done(test.folder(folder))]

    @cached_property
    def missing(self) -> tuple[TestSpec, ...]:
        """The tests to ask of the sweep: all or none. The run itself skips those that it has."""
        if self._complete_folder() is not None:
            return ()
        return tuple(test.spec for test in self.tests.values())

    @property
    def needs_training(self) -> bool:
        has_weights = (self.job.folder / WEIGHTS_FILE).exists()
        return bool(self.missing) and self.job.training.kind == "trained" and not has_weights


class Plan:
    """Tables share runs. Records below `records` count as done, beside those in the runs folder."""

    def __init__(
        self,
        tables: Sequence[Table],
        combinations: Sequence[Overrides],
        records: Sequence[Path],
        slow: bool,
    ) -> None:
        self.runs: dict[str, PlannedRun] = {}
        self.reasons: dict[CellKey, str] = {}
        self.failures: list[str] = []
        runs = combinations[0].base.runs
        self.record_folders = [runs, *records] if runs.is_dir() else list(records)
        self._loader = Loader()
        self._jobs: dict[str, Job] = {}
        self._records = list(find_trainings(records))
        self._saved = {
            folder: training.method
            for folder, training in find_trainings(self.record_folders)
            if training.kind == "predictions"
        }
        for table in tables:
            self._check_names(table)
        for table, overrides in product(tables, combinations):
            skip_slow = overrides.base.budget.name in ("demo", "cpu") and not slow
            for row, column in product(table.rows, table.columns):
                cell = (table.name, row.label, column.title)
                if row.has(column) and row.method in METHODS.names():
                    only_if_done = skip_slow and row.method in table.slow
                    self._add(cell, row, column, _spec(row, column, overrides), only_if_done)

    def _check_names(self, table: Table) -> None:
        """Refuse a misspelt name before anything trains for it."""
        quotes_of(table)
        methods = [*METHODS.names(), *self._saved.values()]
        metrics = [*CORE_METRICS, FOUND, *COSTS, *METRICS.names()]
        for row in table.rows:
            choose(f"method in the table {table.name}", row.method, methods)
        for column in table.columns:
            choose(f"metric in the table {table.name}", column.metric, metrics)

    def _add(
        self, cell: CellKey, row: Row, column: Column, spec: RunSpec, only_if_done: bool
    ) -> None:
        try:
            wanted = TestSpec(spec.dataset, column.boxes, column.displacement)
            test = self._loader.test(wanted, spec.budget.test_faces)
            job = self._job(spec, row, column)
        except MissingDataError as error:
            self.reasons[cell] = absent_data(error.reason or "faces of its dataset are absent")
            return
        except SchemeError as error:
            self.reasons[cell] = str(error)
            return
        except Exception as error:
            self._fail([cell], spec, error, record_failure(spec, error))
            return
        subsets = dict.fromkeys([*test.faces.official, *test.faces.rows_by_subset()])
        choose(f"subset in the table {cell[0]}", column.subset, subsets)
        if cause := objection(row, column, job.training):
            self.reasons[cell] = f"a run that {cause} does not fill it; leave out that override"
            return
        copies = [run for run, training in self._records if training.same_run(job.training)]
        planned = self.runs.get(job.training.name) or PlannedRun(job, [job.folder, *copies])
        if only_if_done and not planned.has(test):
            self.reasons[cell] = SLOW
            return
        self.runs[job.training.name] = planned
        planned.tests[test.folder(job.folder)] = test
        planned.cells.append(cell)

    def _job(self, spec: RunSpec, row: Row, column: Column) -> Job:
        """A training on the cell's first dataset that is present and suits the method."""
        errors: list[FacebenchError] = []
        for name in training_sets(row, column):
            dataset = spec.dataset if name == column.dataset else recipe(DATASETS, name)
            boxes = spec.boxes if spec.boxes in DATASETS.get(name).box_sources else None
            attempt = replace(spec, dataset=dataset, boxes=boxes)
            try:
                if repr(attempt) not in self._jobs:
                    self._jobs[repr(attempt)] = prepare(attempt, self._loader)
            except (MissingDataError, SchemeError) as error:
                errors.append(error)
                continue
            job = self._jobs[repr(attempt)]
            if column.scheme in [scheme.name for scheme in job.training.schemes]:
                return job
            errors.append(SchemeError(f"{row.method} does not predict scheme {column.scheme}"))
        raise errors[-1]

    def _fail(self, cells: list[CellKey], spec: RunSpec, cause: object, file: Path) -> None:
        line = failure_line(spec, cause)
        shared = without_folders(line)
        if file.exists():
            reason, line = f"{shared}; see failures/{file.name}", f"{line} (see {file})"
        else:
            reason = f"{shared}; give the same command again"
        self.reasons |= dict.fromkeys(cells, reason)
        if line not in self.failures:
            self.failures.append(line)

    def finish(self) -> list[Path]:
        """After the sweep: the evaluations that exist. Tests that do not become failures."""
        found: list[Path] = []
        for planned in self.runs.values():
            job = planned.job
            folders = planned.evaluations(planned.tests.values())
            if len(folders) < len(planned.tests):
                file = failure_file(job.spec)
                cause = file.read_text(encoding="utf-8") if file.exists() else "it did not finish"
                self._fail(planned.cells, job.spec, cause, file)
            if job.data and job.data.validation:
                folders += planned.evaluations([job.data.validation])
            found += folders
        return found

    def saved_predictions(self, own: Sequence[Result]) -> tuple[list[Result], list[str]]:
        """Predictions made elsewhere, and a message for those on other labels than `own` runs."""

        def faces_of(result: Result) -> tuple[str, str, str]:
            protocol = result.score.protocol
            return protocol.dataset, protocol.scheme, protocol.subset

        labels = {faces_of(result): result.score.protocol.labels for result in own}
        fitting, unfit = [], set()
        for result in collect(self._saved)[0]:
            protocol = result.score.protocol
            if labels.get(faces_of(result), protocol.labels) == protocol.labels:
                fitting.append(result)
            else:
                unfit.add(f"{result.training.method} on {protocol.dataset} {protocol.subset}")
        return fitting, [f"{name}: its faces or labels differ" for name in sorted(unfit)]


def _spec(row: Row, column: Column, overrides: Overrides) -> RunSpec:
    """A cell's run, on the dataset that it is tested on."""
    method = recipe(METHODS, row.method)
    for key in row.settings:
        require(has_setting(method, key), f"{row.method} has no setting '{key}'")
    given = {key: value for key, value in overrides.settings.items() if has_setting(method, key)}
    return replace(
        overrides.base,
        method=merged(method, given | row.settings),
        dataset=recipe(DATASETS, column.dataset) | column.settings,
        boxes=column.boxes,
        scheme=column.scheme,
    )
