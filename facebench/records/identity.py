"""What makes two trainings the same one."""

import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from facebench.files import digest

PIPELINE_VERSION = 1
"""Rises whenever a change to the shared pipeline or loop changes a run's numbers."""


def source_digest(component: Any) -> str:
    """Hash the code of a class or function.

    That is its file, its base classes' files, and the files that those import from their own
    package. Of facebench only the methods count, since `PIPELINE_VERSION` stands for the rest.
    """
    roots = {owner.__module__ for owner in getattr(component, "__mro__", [component])}
    folders = {path.parent for name in roots if (path := _file(sys.modules.get(name)))}
    packages = {name.partition(".")[0] for name in roots}

    def counts(module: ModuleType) -> bool:
        name, path = module.__name__, _file(module)
        if name.partition(".")[0] == "facebench":
            return name.startswith("facebench.methods.")
        return path is not None and (name.partition(".")[0] in packages or path.parent in folders)

    waiting = [sys.modules[name] for name in roots if name in sys.modules]
    seen: set[ModuleType] = set()
    while waiting:
        module = waiting.pop()
        if module not in seen and counts(module):
            seen.add(module)
            used = [v for v in vars(module).values() if inspect.ismodule(v) or callable(v)]
            waiting += filter(None, map(inspect.getmodule, used))
    sources = sorted(path.read_text(encoding="utf-8") for m in seen if (path := _file(m)))
    return digest(sources)


def _file(module: ModuleType | None) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file) if file and file.endswith(".py") else None
