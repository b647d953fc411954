"""A grid as LaTeX for a two-column page. It needs booktabs alone, and is never scaled.

A table takes one column if it fits at 9 or 8 pt, and else the page's width. Text wraps where it
must, and what is still too wide or too long continues in a further table. Lengths are in points,
as they are with 9 pt type.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from facebench.reporting.grid import ABSENT, Cell, Grid

COLUMN_WIDTH, PAGE_WIDTH = 226, 462
"""A little less than the `article` class has with `twocolumn`, the narrowest in common use."""
SMALLER = 0.925
"""The width of 8 pt type against that of 9 pt type."""
WIDEST = PAGE_WIDTH / SMALLER
GAP, WIDEST_GAP, EM = 6, 14, 9.25
NARROWEST_TEXT = 90
MOST_LINES = 38
MOST_FLOATS = 12
"""LaTeX can keep only so many floats waiting for a page."""
LONGEST_WORD = 9
"""A very long word may break after so many letters, which fit the narrowest text."""

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "†": r"$\dagger$",
        ABSENT: "--",
        "[": "{[}",  # After a row's end, a bracket or a star would be read as an argument.
        "]": "{]}",
        "*": "{*}",
        "\n": " ",
        "\r": " ",
        "\N{ZERO WIDTH SPACE}": r"\allowbreak{}",
    }
)
_LONG_WORD = re.compile(rf"\S{{{LONGEST_WORD + 6},}}")
_WIDTHS = {
    **dict.fromkeys(" .,:;!'[]iljf", 3.0),
    **dict.fromkeys("()-rstI", 3.7),
    **dict.fromkeys("0123456789", 4.7),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZ@%&#+=<>±mw", 7.3),
    **dict.fromkeys("MW", 9.5),
}


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def _breakable(text: str) -> str:
    """Escaped, with places to break in words that might be wider than a line."""

    def broken(word: re.Match[str]) -> str:
        parts = re.findall(rf"[^_.=/,-]{{1,{LONGEST_WORD}}}[_.=/,-]?|.", word[0])
        return "\N{ZERO WIDTH SPACE}".join(parts)

    return escape(_LONG_WORD.sub(broken, text))


@lru_cache(maxsize=4096)
def _text_width(text: str) -> float:
    return sum(_WIDTHS.get(character, 5.1) for character in text)


def _width(cell: Cell) -> float:
    width = _text_width(cell.text) * (1.16 if cell.bold else 1) + 4.5 * len(cell.marks)
    return width + (22 if cell.cite else 0)


def to_latex(grids: Sequence[Grid]) -> str:
    floats = []
    for grid in grids:
        parts = [part for columns in _across(grid) for part in _down(columns)]
        for index, part in enumerate(parts):
            floats.append(_float(part, continued=index > 0, last=index == len(parts) - 1))
    lines = [r"% Needs \usepackage{booktabs}"]
    for index, one in enumerate(floats):
        if index and index % MOST_FLOATS == 0:
            lines.append(r"\clearpage")
        lines += one
    return "\n".join(lines) + "\n"


def _natural_widths(grid: Grid) -> list[float]:
    columns = zip(map(Cell, grid.header), *grid.rows, strict=True)
    widths = [max(map(_width, column)) for column in columns]
    start = 0
    for group, count in grid.spans:
        lacking = _text_width(group) - sum(widths[start : start + count]) - GAP * (count - 1)
        start += count
        widths[start - 1] += max(0, lacking)
    return widths


def _least_widths(grid: Grid) -> list[float]:
    """With all text wrapped, and the headings of figures too."""
    widths = _natural_widths(grid)
    for column, title in enumerate(grid.header):
        if column in grid.text_columns:
            widths[column] = min(widths[column], NARROWEST_TEXT)
        elif not grid.groups:
            words = [min(_text_width(word) + 1, NARROWEST_TEXT) for word in title.split()]
            widths[column] = max([0, *words, *(_width(row[column]) for row in grid.rows)])
    return widths


def _total(widths: list[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


def _fitted_widths(grid: Grid) -> list[float]:
    """The natural widths, or less: headings wrap to fit a column, and all text to fit the page."""
    natural, least = _natural_widths(grid), _least_widths(grid)
    compact = [natural[c] if c in grid.text_columns else least[c] for c in range(len(least))]
    if _total(compact) <= COLUMN_WIDTH / SMALLER < _total(natural):
        return compact
    if _total(natural) <= WIDEST:
        return natural
    share = max(0, WIDEST - _total(least)) / max(1, _total(natural) - _total(least))
    return [low + share * (high - low) for low, high in zip(least, natural, strict=True)]


def _across(grid: Grid) -> list[Grid]:
    """Blocks of columns that fit the page, each with the labels and the rows that it has."""
    widths = _least_widths(grid)
    if _total(widths) <= WIDEST:
        return [grid]
    labels = list(takewhile(grid.text_columns.__contains__, range(len(widths) - 1)))
    blocks: list[list[int]] = [[]]
    for column in range(len(labels), len(widths)):
        if blocks[-1] and _total([widths[c] for c in (*labels, *blocks[-1], column)]) > WIDEST:
            blocks.append([])
        blocks[-1].append(column)
    return [_with_columns(grid, labels, block) for block in blocks]


def _with_columns(grid: Grid, labels: list[int], block: list[int]) -> Grid:
    columns, sections = [*labels, *block], []
    for section in grid.sections:
        filled = [row for row in section if any(row[c].text != ABSENT for c in block)]
        sections.append([[row[column] for column in columns] for row in filled])
    return replace(
        grid,
        header=[grid.header[column] for column in columns],
        groups=[grid.groups[column] for column in columns if grid.groups],
        sections=sections,
        text_columns=tuple(i for i, column in enumerate(columns) if column in grid.text_columns),
    )


def _down(grid: Grid) -> list[Grid]:
    """Blocks of rows that fit the page."""
    widths = _fitted_widths(grid)
    blocks: list[list[list[list[Cell]]]] = [[]]
    used = 0
    for section in grid.sections:
        blocks[-1].append([])
        for row in section:
            height = max(math.ceil(_width(row[c]) / max(widths[c], 1)) for c in grid.text_columns)
            if used and used + height > MOST_LINES:
                blocks.append([[]])
                used = 0
            blocks[-1][-1].append(row)
            used += height
    return [replace(grid, sections=sections) for sections in blocks]


def _float(grid: Grid, continued: bool, last: bool) -> list[str]:
    widths = _fitted_widths(grid)
    # The two kinds of float may overtake each other, so the parts of one table are of one kind.
    is_narrow = _total(widths) <= COLUMN_WIDTH / SMALLER and last and not continued
    kind, room = ("table", COLUMN_WIDTH) if is_narrow else ("table*", PAGE_WIDTH)
    size = r"\small" if _total(widths) <= room else r"\footnotesize"
    gap = min(WIDEST_GAP, max(GAP, (room - sum(widths)) / (len(widths) - 1)))
    aligns = ["l" if column in grid.text_columns else "c" for column in range(len(widths))]

    def line(cells: list[Cell]) -> str:
        return " & ".join(map(_cell, cells, widths, aligns)) + r" \\"

    lines = [
        rf"\begin{{{kind}}}[tp]",
        rf"\centering{size}\setlength{{\tabcolsep}}{{{gap / 2 / EM:.2f}em}}",
        rf"\begin{{tabular}}{{@{{}}{''.join(aligns)}@{{}}}}",
        r"\toprule",
        *_group_lines(grid),
        line([Cell(title) for title in grid.header]),
    ]
    for section in grid.sections:
        lines += [r"\midrule", *map(line, section)]
    lines += [r"\bottomrule", r"\end{tabular}"]

    title = _breakable(grid.title) + (" (continued)." if continued else ".")
    marks = [f"{_raised(mark)}{_breakable(meaning)}." for mark, meaning in grid.marks.items()]
    caption = " ".join([title, _breakable(grid.caption), *marks])
    lines.append(rf"\caption{{\small\sloppy {caption}}}")
    if not continued:
        lines.append(rf"\label{{tab:{re.sub(r'[^A-Za-z0-9_-]', '-', grid.name)}}}")
    if last:
        lines += [rf"{{\footnotesize\raggedright {_breakable(note)}\par}}" for note in grid.notes]
    return [*lines, rf"\end{{{kind}}}"]


def _group_lines(grid: Grid) -> list[str]:
    if not grid.groups:
        return []
    headings, rules, start = [], [], 1
    for group, count in grid.spans:
        align = "@{}c" if start == 1 else "c@{}" if start + count > len(grid.header) else "c"
        headings.append(rf"\multicolumn{{{count}}}{{{align}}}{{{escape(group)}}}")
        if group:
            rules.append(rf"\cmidrule(l){{{start}-{start + count - 1}}}")
        start += count
    return [" & ".join(headings) + r" \\", "".join(rules)]


def _cell(cell: Cell, width: float, align: str) -> str:
    wraps = _width(cell) > width + 0.01
    text = cell.latex or (_breakable(cell.text) if wraps else escape(cell.text))
    if cell.text[:1] in "+-":
        text = re.sub(r"(?<![\w-])-(?=\d)", "$-$", text)
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    if cell.marks:
        # Beside a figure a mark takes no room, so that the digits stay in line.
        text += _raised(cell.marks) if align == "l" else rf"\rlap{{{_raised(cell.marks)}}}"
    if cell.cite:
        text += rf"~\cite{{{cell.cite}}}"
    if wraps:
        shape = r"\raggedright" if align == "l" else r"\centering"
        return rf"\parbox[t]{{{width / EM:.1f}em}}{{{shape} {text}\strut}}"
    return text


def _raised(marks: str) -> str:
    return rf"\textsuperscript{{{escape(marks)}}}"
