"""A method has the same colour in every figure and on the page."""

from collections import Counter
from collections.abc import Sequence

from facebench.files import digest
from facebench.registry import METHODS

BUILT_IN = (
    *("#999999", "#009E73", "#CC79A7", "#0072B2", "#56B4E9", "#8C6D31"),
    *("#D55E00", "#999933", "#E69F00", "#332288", "#000000"),
)
"""In the registry's order. From Okabe and Ito's and Tol's palettes, for colour-blind readers."""
OTHERS = ("#CC3311", "#117733", "#AA4499", "#44AA99", "#882255", "#EE3377", "#6699CC", "#666666")
DASHES = ((), (4, 1.5), (1, 1), (5, 1.2, 1, 1.2), (2, 2), (7, 2))
"""Lengths of stroke and gap, in line widths."""


def method_color(method: str) -> str:
    if method in METHODS.built_in:
        return BUILT_IN[list(METHODS.built_in).index(method) % len(BUILT_IN)]
    return OTHERS[int(digest(method), 16) % len(OTHERS)]


def dashes(colors: Sequence[str]) -> list[tuple[float, ...]]:
    """The first line of each colour is solid, and the further ones are told apart by dashes."""
    used: Counter[str] = Counter()
    patterns: list[tuple[float, ...]] = []
    for color in colors:
        patterns.append(DASHES[used[color] % len(DASHES)])
        used[color] += 1
    return patterns
