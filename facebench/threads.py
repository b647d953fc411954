"""Work on many small files, in threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")
AT_ONCE = 32
"""Handing a thread one small file costs about as much as reading it."""


def map_in_threads(function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """The function's value for each item, in their order."""

    def map_group(start: int) -> list[Value]:
        return [function(item) for item in items[start : start + AT_ONCE]]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        groups = pool.map(map_group, range(0, len(items), AT_ONCE))
        return [value for group in groups for value in group]
