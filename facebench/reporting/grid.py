"""A table of text, and its forms in Markdown and LaTeX. Whatever a cell holds stays text."""

import re
from dataclasses import dataclass, field

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "[": "{[}",  # After a row's end, a bracket or a star would be read as an argument.
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
}


@dataclass
class Grid:
    """A row of one cell heads a section. `name` is the stem of its files."""

    name: str
    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            shown = [f"**{_markdown(cells[0])}**"] if len(cells) == 1 else [*map(_markdown, cells)]
            return f"| {' | '.join(shown + [''] * (len(self.header) - len(cells)))} |"

        table = [line(self.header), "|---" * len(self.header) + "|", *map(line, self.rows)]
        notes = [f"- {_markdown(note)}" for note in self.notes]
        return "\n".join([f"## {_markdown(self.title)}", "", *table, "", *notes, ""])

    def latex(self) -> str:
        """A `table*` for the packages booktabs and graphicx."""
        count = len(self.header)

        def line(cells: list[str]) -> str:
            if len(cells) == 1:
                return rf"\multicolumn{{{count}}}{{l}}{{\textit{{{_latex(cells[0])}}}}} \\"
            return " & ".join(map(_latex, cells)) + r" \\"

        return "\n".join(
            [
                "% Needs \\usepackage{booktabs,graphicx}",
                r"\begin{table*}",
                rf"\caption{{{_latex(self.title)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{'l' * count}}}",
                *(
                    r"\toprule",
                    line(self.header),
                    r"\midrule",
                    *map(line, self.rows),
                    r"\bottomrule",
                ),
                r"\end{tabular}}",
                *(rf"\par{{\footnotesize {_latex(note)}\par}}" for note in self.notes),
                "\\end{table*}\n",
            ]
        )


def _markdown(text: str) -> str:
    special = r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])"
    return re.sub(special, r"\\\g<0>", text.replace("\n", " "))


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
