"""Figures quoted from papers, and the audit of them."""

from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from facebench.config.settings import STRICT, validated
from facebench.errors import require
from facebench.files import read_yaml
from facebench.schemes import NORMALIZERS

ROUNDING = 0.0101
"""What rounding to two decimals can do to a weighted mean and to the figure beside it."""


@dataclass(frozen=True)
class Quoted:
    """`normalizer` is set where it is not the one that the paper declares, or is "unverified"."""

    __pydantic_config__ = STRICT

    name: str
    values: tuple[float | None, ...]
    normalizer: str | None = None
    remark: str = ""


@dataclass(frozen=True)
class Overlap:
    """Our `column` reports the same test set as the column `there` of another published table."""

    column: str
    table: str
    there: str


@dataclass(frozen=True)
class Published:
    """`means` gives, for a column that is the union of others, their sizes."""

    __pydantic_config__ = STRICT

    source: str
    columns: tuple[str, ...]
    rows: tuple[Quoted, ...]
    normalizer: str | None = None
    means: dict[str, dict[str, int]] = field(default_factory=dict)
    overlap: Overlap | None = None

    def __post_init__(self) -> None:
        for row in self.rows:
            require(
                len(row.values) == len(self.columns), f"{row.name} needs a value for each column"
            )

    def row(self, name: str | None) -> Quoted | None:
        return next((row for row in self.rows if row.name == name), None)

    def value(self, row: Quoted | None, column: str) -> float | None:
        return dict(zip(self.columns, row.values, strict=True)).get(column) if row else None


def experiments_folder() -> Path:
    return Path(__file__).parents[1] / "experiments"


def read_published(name: str) -> Published:
    path = experiments_folder() / "published" / f"{name}.yaml"
    return validated(Published, read_yaml(path), path)


def audit(table: Published) -> list[str]:
    """What the figures themselves show to be wrong."""
    findings = []
    for row in table.rows:
        for whole, parts in table.means.items():
            printed, values = table.value(row, whole), [table.value(row, part) for part in parts]
            if printed is not None and None not in values:
                weighted = zip(values, parts.values(), strict=True)
                mean = sum((value or 0) * size for value, size in weighted) / sum(parts.values())
                if abs(mean - printed) > ROUNDING:
                    findings.append(
                        f"{row.name} has {printed:.2f} for {whole}; its subsets give {mean:.2f}."
                    )
    for first, second in combinations(table.rows, 2):
        if first.values == second.values and sum(value is not None for value in first.values) > 1:
            findings.append(f"{second.name} repeats the row of {first.name}.")
    if table.overlap:
        other, here, there = (
            read_published(table.overlap.table),
            table.overlap.column,
            table.overlap.there,
        )
        same = [
            r.name
            for r in table.rows
            if table.value(r, here) == other.value(other.row(r.name), there)
        ]
        if same and other.normalizer and other.normalizer != table.normalizer:
            findings.append(
                f"{', '.join(same)} have the same {here} figures as in {other.source}, "
                f"which is {NORMALIZERS[other.normalizer]}."
            )
    return findings
