"""Loads users' code, and hashes exactly the code that was loaded.

Each file of a user's own is read once in a process. Imports compile that copy and hashes are made
from it, so an edit during a sweep changes neither.
"""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from facebench.errors import FacebenchError
from facebench.files import digest, reading

ENTRY_POINTS = "facebench.plugins"

_installed_plugins: set[Path] = set()
"""The packages that entry points name. They are users' code though they lie among the libraries."""
_imported_by: dict[Path, set[Path]] = {}
"""For each plug-in file, the files that were imported while it ran, by whatever means."""


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes()


@cache
def _library_folders() -> list[Path]:
    return [Path(__file__).resolve().parent, Path(sysconfig.get_path("stdlib")).resolve()]


def _is_users(path: Path) -> bool:
    if any(path.is_relative_to(package) for package in _installed_plugins):
        return True
    if "site-packages" in path.parts or "dist-packages" in path.parts:
        return False
    return not any(path.is_relative_to(folder) for folder in _library_folders())


def _users_file(file: str | None) -> Path | None:
    if file is None or not file.endswith(".py"):
        return None
    path = Path(file).resolve()
    return path if _is_users(path) and path.is_file() else None


class _Loader(SourceFileLoader):
    """Never uses cached bytecode, which misses an edit that is made within a second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(_source(Path(self.path).resolve()), self.path, "exec", dont_inherit=True)


class _Finder(PathFinder):
    @classmethod
    def find_spec(
        cls, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = super().find_spec(fullname, path, target)
        if spec is not None and spec.origin and _users_file(spec.origin):
            spec.loader = _Loader(fullname, spec.origin)
        return spec


def _watch_imports() -> None:
    finders: list[Any] = sys.meta_path
    if _Finder not in finders:
        finders.insert(finders.index(PathFinder), _Finder)


def load_plugins(files: Iterable[str | Path]) -> None:
    """Import Python files that the user named. Each may import the files beside it."""
    for file in files:
        path = Path(file).expanduser().resolve()
        name = f"facebench_plugin_{digest(str(path))}"
        if name in sys.modules:
            continue
        _watch_imports()
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # Last, so that its files hide no library.
        module, earlier = ModuleType(name), set(sys.modules)
        module.__file__ = str(path)
        sys.modules[name] = module
        with reading(file, "a plug-in"):
            try:
                _refuse_hidden_siblings(path)
                exec(_Loader(name, str(path)).get_code(name), vars(module))
            except BaseException:
                del sys.modules[name]
                _source.cache_clear()  # So that a notebook can load it again once it is mended.
                _parsed.cache_clear()
                raise
        _imported_by[path] = _files_of(sys.modules.keys() - earlier)
        _with_imports({path} | _imported_by[path])  # Reads what only a function imports, too.


@cache
def load_installed_plugins() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        _watch_imports()
        with reading(entry.value, "a plug-in"):
            _installed_plugins.update(_places(entry.module.partition(".")[0]))
            entry.load()
            _with_imports(_files_of([entry.module]))


def code_digest(component: Any) -> str:
    """Hash the users' files that a class or function is made of, without comments and docstrings.

    Those are its own file, its base classes' files, and all that they import, apart from libraries
    and facebench. For a built-in component the result is empty.
    """
    owners = getattr(component, "__mro__", [component])
    files = _files_of(owner.__module__ for owner in owners)
    for file in list(files):
        files |= _imported_by.get(file, set())
    code = sorted(ast.unparse(_parsed(file)) for file in _with_imports(files))
    return digest(code) if code else ""


def _files_of(modules: Iterable[str]) -> set[Path]:
    # From `vars`, since a lazy module answers any attribute with an import.
    found = [getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in modules]
    return {path for path in map(_users_file, found) if path is not None}


class _DropDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None


@cache
def _parsed(path: Path) -> ast.AST:
    tree: ast.AST = _DropDocstrings().visit(ast.parse(_source(path), path))
    return tree


def _with_imports(files: set[Path]) -> set[Path]:
    found: set[Path] = set()
    waiting = list(files)
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            for level, name in _imports(file):
                waiting += _module_files(file, level, name)
    return found


def _imports(file: Path) -> Iterator[tuple[int, str]]:
    """Each name that a file's import statements could mean as a module, with its leading dots."""
    for node in ast.walk(_parsed(file)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield 0, alias.name
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, f"{node.module or ''}.{alias.name}".lstrip(".")


def _places(package: str) -> list[Path]:
    """A top-level module's file, or a package's folders. Nothing is imported."""
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # A module without a spec, such as `__main__`.
        return []
    if spec is None:
        return []
    places = list(spec.submodule_search_locations or [])
    if not places and spec.has_location and spec.origin:
        places = [spec.origin]
    return [Path(place).resolve() for place in places]


def _module_files(importer: Path, level: int, name: str) -> list[Path]:
    """The users' files that run when a dotted name is imported."""
    parts = name.split(".")
    places = [importer.parents[level - 1]] if level else _places(parts.pop(0))
    candidates = []
    for place in filter(_is_users, places):
        candidates += [place, place / "__init__.py"]
        for part in parts:
            candidates += [place / f"{part}.py", place / part / "__init__.py"]
            place = place / part
    return [path for path in candidates if path.suffix == ".py" and path.is_file()]


def _refuse_hidden_siblings(plugin: Path) -> None:
    """Python has one module for each name, so two plug-ins cannot each have their own `utils`."""
    for level, name in _imports(plugin):
        package = name.partition(".")[0]
        siblings = [plugin.with_name(f"{package}.py"), plugin.with_name(package)]
        if level or not any(sibling.exists() for sibling in siblings):
            continue
        others = [place for place in _places(package) if _is_users(place)]
        if others and not any(sibling.resolve() in others for sibling in siblings):
            raise FacebenchError(
                f"{plugin}: 'import {package}' would give {others[0]}, not the one beside it; "
                "rename one of them"
            )
