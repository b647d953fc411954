"""Table definitions: the YAML files of `experiments/table`, and a user's own."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from facebench.config.settings import STRICT, validated
from facebench.datasets.base import open_dataset
from facebench.errors import FacebenchError, choose, require
from facebench.files import entries, read_yaml
from facebench.registry import DATASETS
from facebench.schemes import NORMALIZERS
from facebench.tables.published import Published, experiments_folder, read_published

YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Column:
    """One figure under one protocol.

    A method trains on the first of `train` that is present and has its schemes: by default on
    `dataset`. `settings` are those of `dataset`, such as its root.
    """

    __pydantic_config__ = STRICT

    title: str
    dataset: str
    normalizer: str
    boxes: str | None = None
    scheme: str | None = None
    subset: str = "full"
    displacement: float = 0.0
    metric: str = "nme"
    train: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        choose("normalizer", self.normalizer, NORMALIZERS)

    def resolved(self) -> Self:
        """With the dataset's default boxes and scheme filled in."""
        dataset = open_dataset(self.dataset, **self.settings)
        schemes = [scheme.name for scheme in dataset.schemes()]
        scheme = choose(f"scheme of {self.dataset}", self.scheme or schemes[0], schemes)
        return replace(self, boxes=dataset.box_source(self.boxes), scheme=scheme)

    @property
    def test_set(self) -> str:
        """The dataset as a protocol names it."""
        return open_dataset(self.dataset, **self.settings).labels(self.scheme or "")[0]


@dataclass(frozen=True)
class Row:
    """A method, with dotted `settings` that differ from its recipe.

    `published` names the quoted row that it stands beside, and `against` the label of the row that
    it is compared with by paired bootstrap. `columns` limits it to some columns. The settings in
    `free` may have any value, which its label then shows.
    """

    __pydantic_config__ = STRICT

    label: str
    method: str
    variant: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    published: str | None = None
    against: str | None = None
    columns: tuple[str, ...] = ()
    free: tuple[str, ...] = ()

    def has(self, column: Column) -> bool:
        return not self.columns or column.title in self.columns


@dataclass(frozen=True)
class Table:
    """`every_method` adds a row for each method, and ranks the rows by the first column.

    The methods in `slow` are not run at the `cpu` budget unless asked for. `curves` names the
    columns whose CED is drawn.
    """

    __pydantic_config__ = STRICT

    name: str
    title: str
    columns: tuple[Column, ...]
    rows: tuple[Row, ...] = ()
    version: Literal[1] = 1
    about: str = ""
    every_method: bool = False
    slow: tuple[str, ...] = ("mcnet_paper", "madcl_paper")
    curves: tuple[str, ...] = ()
    plots: tuple[Literal["displacement", "latency"], ...] = ()
    published: Published | None = None

    def __post_init__(self) -> None:
        titles, labels = [c.title for c in self.columns], [row.label for row in self.rows]
        require(bool(titles) and (bool(labels) or self.every_method), "it needs columns and rows")
        unique = len(set(titles)) == len(titles) and len(set(labels)) == len(labels)
        require(unique, "two columns have one title, or two rows one label")
        named = [title for row in self.rows for title in row.columns]
        for title in (*named, *self.curves, *(self.published.columns if self.published else ())):
            choose("column", title, titles)
        quoted = [row.name for row in self.published.rows] if self.published else []
        for row in self.rows:
            for kind, name, names in (
                ("published row", row.published, quoted),
                ("row", row.against, labels),
            ):
                if name is not None:
                    choose(kind, name, names)

    def with_methods(self, methods: Iterable[str]) -> Self:
        """With a row for each of `methods` that has none, if this table takes every method."""
        listed = {row.method for row in self.rows if not row.settings}
        added = [Row(name, name) for name in methods if self.every_method and name not in listed]
        return replace(self, rows=(*self.rows, *added))

    def rehearsed(self) -> Self:
        """The same table on the synthetic faces, with no published figures beside it."""
        subsets = DATASETS.get("synthetic").official["test"]
        columns = [
            replace(
                c,
                dataset="synthetic",
                train=(),
                settings={},
                subset=c.subset if c.subset in subsets else "full",
            )
            for c in self.columns
        ]
        return replace(
            self,
            title=f"{self.title}, rehearsed on synthetic faces",
            columns=tuple(column.resolved() for column in columns),
            rows=tuple(replace(row, published=None) for row in self.rows),
            published=None,
        )


def table_files(folders: Iterable[Path] = ()) -> dict[str, Path]:
    """The built-in tables and those in `folders`, by name."""
    found: dict[str, Path] = {}
    for folder in (experiments_folder() / "table", *folders):
        if not folder.is_dir():
            raise FacebenchError(f"{folder}: no such folder")
        found |= {path.stem: path for path in entries(folder) if path.suffix.lower() in YAML}
    papers = {
        name: found[name]
        for paper in ("mcnet", "madcl")
        for name in found
        if name.startswith(paper)
    }
    return papers | found


def read_table(path: Path) -> Table:
    """`protocol` holds what the columns share. `published` is in place, or a built-in's name."""
    content = {"name": path.stem, "title": path.stem} | read_yaml(path)
    try:
        shared = validated(dict[str, Any], content.pop("protocol", {}), "protocol")
        columns = validated(list[dict[str, Any]], content.get("columns", []), "columns")
        content["columns"] = [shared | column for column in columns]
        if isinstance(content.get("published"), str):
            content["published"] = read_published(content["published"])
        table = validated(Table, content, "the table")
        return replace(table, name=path.stem, columns=tuple(c.resolved() for c in table.columns))
    except FacebenchError as error:
        raise FacebenchError(f"{path}: {error}") from None


def find_tables(names: Iterable[str] = (), folders: Iterable[Path] = ()) -> list[Table]:
    """Tables by name or by file. With no names, all of them."""
    known = table_files(folders)
    paths = [
        Path(n) if n.lower().endswith(YAML) else known[choose("table", n, known)] for n in names
    ]
    return [read_table(path) for path in dict.fromkeys(paths or known.values())]
