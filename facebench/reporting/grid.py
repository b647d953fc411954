"""A table of text, ready for any format, and its Markdown. Whatever a cell holds stays text."""

import math
import re
from dataclasses import dataclass, field
from itertools import groupby

ABSENT = "\N{EN DASH}"


@dataclass(frozen=True)
class Cell:
    """`marks` point into the caption. `cite` and `latex` are a label's, for LaTeX alone."""

    text: str
    marks: str = ""
    bold: bool = False
    cite: str = ""
    latex: str = ""


@dataclass
class Grid:
    """A rule parts the `sections`. `groups` has a heading above each of `header`, or is empty.

    `marks` says what each mark means. `notes` stand below the caption.
    """

    name: str
    title: str
    header: list[str]
    sections: list[list[list[Cell]]]
    caption: str = ""
    groups: list[str] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    text_columns: tuple[int, ...] = (0,)

    def __post_init__(self) -> None:
        self.sections = [section for section in self.sections if section]
        if not any(self.groups):
            self.groups = []

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section]

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each group's heading, and how many columns it spans."""
        return [(group, len(list(members))) for group, members in groupby(self.groups)]


def number(value: float | None, digits: int = 2) -> str:
    return ABSENT if value is None or math.isnan(value) else f"{value:.{digits}f}"


def with_spread(mean: float, spread: float) -> str:
    return number(mean) if math.isnan(spread) else f"{mean:.2f} ± {spread:.2f}"


def to_markdown(grid: Grid) -> str:
    def line(texts: list[str]) -> str:
        return f"| {' | '.join(texts)} |"

    header = grid.header
    if grid.groups:
        header = [": ".join(filter(None, pair)) for pair in zip(grid.groups, header, strict=True)]
    rule = ["---" if column in grid.text_columns else "--:" for column in range(len(header))]
    lines = [f"## {escape(grid.title)}", "", line([*map(escape, header)]), line(rule)]
    for index, section in enumerate(grid.sections):
        if index:
            lines.append(line([""] * len(header)))  # Markdown has no rules.
        lines += [line([*map(_cell, row)]) for row in section]
    marks = [f"{_raised(mark)} {escape(meaning)}." for mark, meaning in grid.marks.items()]
    lines += ["", " ".join([escape(grid.caption), *marks]), ""]
    if grid.notes:
        lines += [*(f"- {escape(note)}" for note in grid.notes), ""]
    return "\n".join(lines)


def _cell(cell: Cell) -> str:
    text = f"**{escape(cell.text)}**" if cell.bold else escape(cell.text)
    return text + _raised(cell.marks) if cell.marks else text


def _raised(marks: str) -> str:
    return f"<sup>{marks}</sup>"


_SPECIAL = re.compile(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])")


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"\\{found[0]}", text.replace("\n", " "))
