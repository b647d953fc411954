"""Writes a report: summary.csv, the tables in three formats, the figures and index.html."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from jinja2 import Environment, PackageLoader

from facebench.evaluation.metrics import THRESHOLD
from facebench.files import write_text
from facebench.records.evaluation import Result
from facebench.records.store import with_inputs
from facebench.reporting import layout
from facebench.reporting.figures import Drawing, standing_figures, table_figures
from facebench.reporting.grid import Grid
from facebench.reporting.overview import standings
from facebench.reporting.summary import summary_row, to_csv
from facebench.tables.cells import Reasons, fill
from facebench.tables.definitions import Table


@dataclass(frozen=True)
class Section:
    grids: list[Grid]
    drawings: list[Drawing]


def text_files(
    results: Sequence[Result],
    tables: Sequence[Table],
    reasons: Reasons,
    threshold: float = THRESHOLD,
) -> tuple[dict[str, str], list[Section], list[Section]]:
    """The report's text files by path, and its sections: the tables', then each test's."""
    results = with_inputs(results)
    rows = [summary_row(result, threshold) for result in results]
    order = ("dataset", "scheme", "boxes", "displacement", "method", "run")
    files = {"summary.csv": to_csv(sorted(rows, key=lambda row: [row[key] for key in order]))}
    of_tables = []
    for filled in (fill(table, results) for table in tables):
        sorted_apart = layout.by_normalizer(filled, results, reasons, threshold)
        grids = [
            layout.main_grid(filled, reasons, threshold),
            *filter(None, [sorted_apart, layout.paired_grid(filled)]),
        ]
        files[f"tables/{filled.table.name}.csv"] = to_csv(
            layout.csv_rows(filled, reasons, threshold)
        )
        files[f"tables/{filled.table.name}.md"] = "\n".join(grid.markdown() for grid in grids)
        files |= {f"tables/{grid.name}.tex": grid.latex() for grid in grids}
        of_tables.append(Section(grids, table_figures(filled, threshold)))
    of_tests = [
        Section([s.grid(threshold), *filter(None, [s.paired()])], standing_figures(s, threshold))
        for s in standings(results)
    ]
    files["summary.md"] = "\n".join(section.grids[0].markdown() for section in of_tests)
    files["summary.tex"] = "\\clearpage\n".join(section.grids[0].latex() for section in of_tests)
    return files, of_tables, of_tests


def write_report(
    out: Path,
    results: Sequence[Result],
    tables: Sequence[Table] = (),
    reasons: Reasons | None = None,
    problems: Sequence[str] = (),
    threshold: float = THRESHOLD,
    pictures: Mapping[str, bytes] | None = None,
) -> tuple[list[Grid], list[Path]]:
    """Return the tables' grids and the PNG figures. `pictures` are JPEGs to show, by caption."""
    files, of_tables, of_tests = text_files(results, tables, reasons or {}, threshold)
    drawings = [drawing for section in (*of_tables, *of_tests) for drawing in section.drawings]
    (out / "figures" / ".drawn").mkdir(parents=True, exist_ok=True)
    with FileLock(out / "figures" / ".drawn" / ".lock"):
        for drawing in drawings:
            drawing.save(out / "figures")
        environment = Environment(loader=PackageLoader("facebench.reporting", "."), autoescape=True)
        environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
        files["index.html"] = environment.get_template("index.html.jinja").render(
            parts={"Tables": of_tables, "All results, test by test": of_tests},
            svg={d.name: (out / "figures" / f"{d.name}.svg").read_bytes() for d in drawings},
            problems=problems,
            pictures=pictures or {},
        )
        for name, text in files.items():
            write_text(out / name, text)
    pngs = [out / "figures" / f"{d.name}.png" for d in drawings if "png" in d.formats]
    return [grid for section in of_tables for grid in section.grids], pngs
