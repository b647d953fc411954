"""The commands on run records: `report` and `archive`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from facebench.errors import FacebenchError, some
from facebench.records import store
from facebench.reporting.report import write_report
from facebench.tables.cells import fill
from facebench.tables.definitions import find_tables
from facebench.tools.archive import archive as archive_run


def announce(out: Path, problems: Sequence[str]) -> None:
    for problem in problems:
        print(f"warning: left out: {problem}", file=sys.stderr)
    print(f"Report: {out / 'index.html'}, with summary.csv, tables/ and figures/ beside it")


def report(options: Namespace) -> None:
    results, problems = store.collect(options.folders)
    if not results:
        raise FacebenchError("\n".join([f"no finished runs in {some(options.folders)}", *problems]))
    tables = find_tables(folders=options.tables)
    if not options.tables and not any(fill(table, results).protocols for table in tables):
        tables = []
    pictures: dict[str, bytes] = {}
    if options.worst > 0:
        from facebench.tools.worst_faces import worst_faces

        pictures, unseen = worst_faces(results, options.worst)
        problems += unseen
    write_report(options.out, results, tables, None, problems, options.threshold, pictures)
    announce(options.out, problems)


def archive(options: Namespace) -> None:
    runs = [run for folder in options.folders for run in store.find_runs(folder)]
    if not runs:
        raise FacebenchError(f"no finished runs in {some(options.folders)}")
    for run in runs:
        print(archive_run(run, options.out))
