"""The commands on run records: `report`, `ced`, `faces` and `archive`."""

import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from facebench.errors import FacebenchError, choose, require, some
from facebench.evaluation.metrics import THRESHOLD
from facebench.files import writing
from facebench.records.store import find_runs
from facebench.reporting.figures import FORMATS, ced_drawing
from facebench.reporting.frame import finished_runs
from facebench.reporting.rankings import Entry
from facebench.reporting.report import Report
from facebench.reporting.sources import Given, Sources
from facebench.tables.definitions import find_tables, table_files
from facebench.tables.reasons import read_failures
from facebench.tools.archive import archive as archive_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def publish(
    made: Report, out: Path, problems: Sequence[str], pictures: Mapping[str, bytes] | None = None
) -> None:
    """Write a report, and say where it is and what it lacks."""
    edited = made.write(out, problems, pictures)
    for problem in problems:
        print(f"warning: left out: {problem}", file=sys.stderr)
    if edited:
        print(f"warning: kept from an earlier report, as edited: {some(edited)}", file=sys.stderr)
    print(f"Report: {out / 'index.html'}, with summary.csv, tables/ and figures/ beside it")


def own_tables(folders: Sequence[Path]) -> list[str]:
    """The names of the tables in the user's folders."""
    return [name for name, path in table_files(folders).items() if path.parent in folders]


def report(options: Namespace) -> None:
    results, problems = finished_runs(options.folders)
    failures, wanted = read_failures(options.folders), own_tables(options.tables)
    tables = find_tables(folders=options.tables)
    made = Report(results, tables, wanted=wanted, failures=failures, threshold=options.threshold)
    problems += [f"{failure.file.partition('-seed')[0]}: {failure}" for failure in failures]
    pictures: dict[str, bytes] = {}
    if options.worst > 0:
        from facebench.tools.gallery import MOST_FACES, worst_face_pictures

        require(options.worst <= MOST_FACES, f"--worst shows at most {MOST_FACES} faces")
        pictures, unseen = worst_face_pictures(made.rankings, options.worst)
        problems += unseen
    for table in made.tables:
        if table.main.name in wanted:
            print(table.markdown())
    publish(made, options.out, problems, pictures)


def ced(options: Namespace) -> None:
    _, entries = _entries(options)
    colors = {}
    for entry in options.color:
        label, _, color = entry.rpartition("=")
        colors[choose("curve", label, [name for name, _ in entries])] = color
    _save(ced_drawing("ced", entries, colors, options.range).figure(), options.out)


def faces(options: Namespace) -> None:
    from facebench.engine.loader import Loader
    from facebench.tools import gallery

    ways = [options.ids, options.worst, options.percentiles]
    require(
        sum(way is not None for way in ways) < 2, "give one of --ids, --worst and --percentiles"
    )
    sources, entries = _entries(options)
    first = entries[0]
    if options.ids is not None:
        ids, choice = options.ids, "Chosen faces"
    elif options.worst is not None:
        require(options.worst > 0, "--worst needs a positive count")
        ids, choice = gallery.worst_faces(first, options.worst), f"The worst faces of {first[0]}"
    else:
        percentiles = options.percentiles or [5, 25, 50, 75, 90, 95, 99, 100]
        ids = gallery.percentile_faces(first, percentiles)
        listed = ", ".join(f"{value:g}" for value in percentiles)
        choice = f"The faces at percentiles {listed} of the error of {first[0]}"
    predictions = [sources.points(average) for _, average in entries]
    scored = gallery.scored_faces(first, sources.dataset or {}, Loader())
    _save(gallery.face_grid(entries, predictions, scored, ids, choice), options.out)


def _entries(options: Namespace) -> tuple[Sources, list[Entry]]:
    from facebench.cli.data import dataset_settings

    choose("kind of figure file", options.out.suffix.lower(), [f".{kind}" for kind in FORMATS])
    require(bool(options.dataset) or not (options.root or options.set), "name the --dataset too")
    dataset = dataset_settings(options) if options.dataset else None
    sources = Sources(dataset, options.boxes, options.origin)
    given = [_labelled(word) for word in options.sources]
    return sources, sources.entries(given, options.subset, options.normalizer, THRESHOLD)


def _labelled(word: str) -> Given:
    """`LABEL=PATH`, or a path alone, which may itself hold an equals sign."""
    if "=" not in word or Path(word).expanduser().exists():
        return "", Path(word).expanduser()
    label, _, path = word.rpartition("=")
    return label, Path(path).expanduser()


def _save(figure: "Figure", out: Path) -> None:
    from facebench.reporting.plots import encoded

    with writing(out) as partial:
        partial.write_bytes(encoded(figure, out.suffix.lower().removeprefix(".")))
    print(out)


def archive(options: Namespace) -> None:
    runs = [run for folder in options.folders for run in find_runs(folder)]
    if not runs:
        raise FacebenchError(f"no finished runs in {some(options.folders)}")
    for run in runs:
        print(archive_run(run, options.out))
