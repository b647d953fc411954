"""A report: summary.csv, the tables in three formats, the figures and index.html."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from facebench.evaluation.metrics import THRESHOLD
from facebench.records.evaluation import Result
from facebench.reporting.cells import Records, ResultTable, fill
from facebench.reporting.details import (
    cells_frame,
    detail_grids,
    normalizer_grids,
    not_run,
    paired_grids,
)
from facebench.reporting.figures import Drawing, ranking_figures, table_figures
from facebench.reporting.folder import ReportFolder
from facebench.reporting.frame import RESULT, average_seeds, results_frame, to_csv
from facebench.reporting.grid import Grid, escape, to_markdown
from facebench.reporting.latex import to_latex
from facebench.reporting.page import Section, render_page
from facebench.reporting.paper import paper_grid
from facebench.reporting.rankings import rankings, summary_grids
from facebench.tables.definitions import Table
from facebench.tables.reasons import CellKey, Failure, without_folders


@dataclass(frozen=True)
class TableReport:
    """All forms of one table. `companions` are by the ending of their LaTeX file's name."""

    filled: ResultTable
    main: Grid
    companions: dict[str, list[Grid]]
    drawings: list[Drawing]

    @property
    def not_run(self) -> list[str]:
        return not_run(self.filled)

    @property
    def details(self) -> list[Grid]:
        return [grid for grids in self.companions.values() for grid in grids]

    def markdown(self) -> str:
        return to_markdown(replace(self.main, notes=self.not_run))

    def text_files(self) -> dict[str, str]:
        stem = f"tables/{self.main.name}"
        pictures = [f"![{escape(d.name)}](../figures/{quote(d.name)}.png)\n" for d in self.drawings]
        comments = "".join(f"% {' '.join(line.split())}\n" for line in self.not_run)
        files = {
            f"{stem}.csv": to_csv(cells_frame(self.filled)),
            f"{stem}.md": "\n".join([self.markdown(), *pictures]),
            f"{stem}.tex": comments + to_latex([self.main]),
        }
        if self.details:
            files[f"{stem}_details.md"] = "\n".join(map(to_markdown, self.details))
        for ending, grids in self.companions.items():
            if grids:
                files[f"{stem}_{ending}.tex"] = to_latex(grids)
        return files


def _table_report(filled: ResultTable, records: Records) -> TableReport:
    companions = {
        "details": detail_grids(filled),
        "paired": paired_grids(filled),
        "by_normalizer": normalizer_grids(filled, records),
    }
    return TableReport(filled, paper_grid(filled), companions, table_figures(filled))


class Report:
    """A table with no result of ours is left out, unless its name is among the `wanted`.

    `reasons` and `failures` say why cells are empty. `threshold` is of failure and AUC.
    """

    def __init__(
        self,
        results: Sequence[Result],
        tables: Sequence[Table] = (),
        *,
        wanted: Collection[str] = (),
        reasons: Mapping[CellKey, str] | None = None,
        failures: Sequence[Failure] = (),
        threshold: float = THRESHOLD,
    ) -> None:
        self.frame = results_frame(results, threshold) if results else None
        averages = [] if self.frame is None else average_seeds(self.frame)
        records = Records(averages, threshold, reasons or {}, failures)
        self.rankings = rankings(averages)
        self.tables: list[TableReport] = []
        self.skipped: dict[str, list[str]] = {}
        for table in tables:
            filled = fill(table, records)
            if filled.lines or table.name in wanted:
                self.tables.append(_table_report(filled, records))
            else:
                self.skipped[table.title] = not_run(filled)

    def drawings(self) -> list[Drawing]:
        """The tables' figures, and those of each whole test set that no table has."""
        drawings = [drawing for table in self.tables for drawing in table.drawings]
        in_tables = {
            replace(protocol, normalizer="")
            for table in self.tables
            for protocol in table.filled.protocols.values()
        }
        for ranking in self.rankings:
            if ranking.is_whole_test and replace(ranking.protocol, normalizer="") not in in_tables:
                drawings += ranking_figures(ranking)
        return drawings

    def text_files(self) -> dict[str, str]:
        """By their paths in the report's folder."""
        files = {}
        if self.frame is not None:
            grids = summary_grids(self.rankings)
            files["summary.csv"] = to_csv(self.frame.drop(columns=RESULT))
            files["summary.md"] = "\n".join(map(to_markdown, grids))
            files["summary.tex"] = to_latex(grids)
        for table in self.tables:
            files |= table.text_files()
        return files

    def write(
        self, out: Path, problems: Sequence[str] = (), pictures: Mapping[str, bytes] | None = None
    ) -> list[str]:
        """Return the earlier report's files that are still there, since someone edited them.

        The page lists the `problems`, and shows the `pictures`: JPEG files by caption.
        """
        folder, drawings = ReportFolder(out), self.drawings()
        files = {name: text.encode() for name, text in self.text_files().items()}
        for drawing in drawings:
            files |= folder.figure_files(drawing)
        sections = [
            Section(
                main=table.main,
                details=table.details,
                not_run=table.not_run,
                figures={d.name: files[f"figures/{d.name}.svg"] for d in table.drawings},
            )
            for table in self.tables
        ]
        left_out = [without_folders(problem) for problem in problems]
        page = render_page(self.rankings, sections, self.skipped, left_out, pictures or {})
        return folder.replace(files | {"index.html": page.encode()}, drawings)
