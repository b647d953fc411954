"""Figures quoted from papers, and the audit of them."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from facebench.config.settings import STRICT, validated
from facebench.errors import choose, require
from facebench.files import entries, read_yaml
from facebench.schemes import NORMALIZERS

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
ROUNDING = 0.0101
"""What rounding to two decimals can do to a weighted mean and to the figure beside it."""


@dataclass(frozen=True, kw_only=True)
class Citable:
    """In LaTeX alone, a row's label is followed by `\\cite{cite}`, or replaced by `latex`."""

    __pydantic_config__ = STRICT

    cite: str = ""
    latex: str = ""

    def __post_init__(self) -> None:
        is_key = re.fullmatch(r"[\w:./+,-]*", self.cite) is not None
        require(is_key, f"cite: '{self.cite}' is not a citation key")


@dataclass(frozen=True)
class PublishedRow(Citable):
    """`normalizer` is set where it is not the one that the paper declares, or is "unverified".

    `parameters` are in millions. A row whose method is unknown is `unnamed`.
    """

    name: str
    values: tuple[float | None, ...]
    normalizer: str | None = None
    remark: str = ""
    parameters: float | None = None
    unnamed: bool = False


@dataclass(frozen=True)
class Overlap:
    """Our `column` reports the same test set as the column `there` of another published table."""

    column: str
    table: str
    there: str


@dataclass(frozen=True)
class Published:
    """A table as it was printed. `means` gives, for a column that unites others, their sizes."""

    __pydantic_config__ = STRICT

    source: str
    columns: tuple[str, ...]
    rows: tuple[PublishedRow, ...]
    normalizer: str | None = None
    datasets: tuple[str, ...] = ()
    means: dict[str, dict[str, int]] = field(default_factory=dict)
    overlap: Overlap | None = None

    def __post_init__(self) -> None:
        for row in self.rows:
            complete = len(row.values) == len(self.columns)
            require(complete, f"{row.name} needs a value for each column")

    def figures(self, row: PublishedRow) -> dict[str, float]:
        """A row's figures by column."""
        pairs = zip(self.columns, row.values, strict=True)
        return {column: value for column, value in pairs if value is not None}


def read_published(name: str) -> Published:
    known = {path.stem: path for path in entries(EXPERIMENTS / "published")}
    path = known[choose("published table", name, known)]
    return validated(Published, read_yaml(path), path)


def audit(table: Published) -> list[str]:
    """What the figures themselves show to be wrong."""
    return [*_wrong_means(table), *_repeated_rows(table), *_borrowed_figures(table)]


def _wrong_means(table: Published) -> list[str]:
    findings = []
    for row in table.rows:
        figures = table.figures(row)
        for whole, sizes in table.means.items():
            if not figures.keys() >= {whole, *sizes}:
                continue
            mean = sum(figures[part] * size for part, size in sizes.items()) / sum(sizes.values())
            if abs(mean - figures[whole]) > ROUNDING:
                findings.append(
                    f"{row.name} has {figures[whole]:.2f} for {whole}; its subsets give {mean:.2f}."
                )
    return findings


def _repeated_rows(table: Published) -> list[str]:
    return [
        f"{second.name} repeats the row of {first.name}."
        for first, second in combinations(table.rows, 2)
        if first.values == second.values and len(table.figures(first)) > 1
    ]


def _borrowed_figures(table: Published) -> list[str]:
    """Figures that also stand in a table with another normaliser."""
    if table.overlap is None:
        return []
    other, column = read_published(table.overlap.table), table.overlap.column
    there = {row.name: other.figures(row).get(table.overlap.there) for row in other.rows}
    same = []
    for row in table.rows:
        value = table.figures(row).get(column)
        if value is not None and value == there.get(row.name):
            same.append(row.name)
    if not same or other.normalizer is None or other.normalizer == table.normalizer:
        return []
    return [
        f"{', '.join(same)} have the same {column} figures as in {other.source}, "
        f"which is {NORMALIZERS[other.normalizer]}."
    ]
