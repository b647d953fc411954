"""Why a cell is empty, and what to do about it. Reports get shared, so no folder is named."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from facebench.files import entries, slug
from facebench.tables.definitions import COSTS, Column, Row, Table, table_files
from facebench.tables.rule import training_sets

CellKey = tuple[str, str, str]
"""A table's name, a row's label and a column's title."""

SLOW = "it is slow, so it runs only at budget=full or with --slow"

# From a path's root to its last separator. Names may hold spaces, so only punctuation ends a path.
_FOLDERS = re.compile(r"""(?<![\w.:/\\])(?:~?/|[A-Za-z]:[/\\]|\\\\)(?!\s)(?:[^:"\n]*[/\\])?""")


def without_folders(message: str) -> str:
    """The message with each absolute path cut to its last name."""
    return _FOLDERS.sub(".../", message)


def absent_data(reason: str) -> str:
    return f"{reason}; put it below $FACEBENCH_DATA, as docs/datasets.md describes"


def command_for(table: Table) -> str:
    name = table.name if table.name in table_files() else f"{table.name}.yaml"
    return f"facebench reproduce {name}"


def no_record(table: Table, row: Row, column: Column) -> str:
    command = command_for(table) + (" --slow" if row.method in table.slow else "")
    return f"there is no record on {column.dataset}; with that dataset, run {command}"


def unmeasured(column: Column) -> str:
    """For a cell whose run has no such figure."""
    if column.metric == "latency":
        return "latency; run facebench latency RUN"
    if column.metric in COSTS:
        return f"{column.metric}, which the record does not hold"
    return f"{column.metric}; check its name, and evaluate the run with that metric loaded"


@dataclass(frozen=True)
class Failure:
    """A failed job's file: its first line is the cause, and its last the job's settings."""

    file: str
    cause: str
    job: str

    def is_of(self, row: Row, column: Column) -> bool:
        if not self.file.startswith(f"{slug(row.method)}-seed"):
            return False
        names = (column.dataset, *training_sets(row, column))
        return any(f"'name': {name!r}" in self.job for name in names)

    def __str__(self) -> str:
        cause = without_folders(self.cause)
        return f"a run failed ({cause}); see failures/{self.file} in its runs folder"


def read_failures(folders: Iterable[Path]) -> list[Failure]:
    failures = []
    for folder in folders:
        for path in entries(folder / "failures"):
            if path.suffix == ".txt" and (lines := path.read_text(encoding="utf-8").splitlines()):
                failures.append(Failure(file=path.name, cause=lines[0], job=lines[-1]))
    return failures
