"""Table definitions: the YAML files of `experiments/table`, and a user's own."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from facebench.config.settings import STRICT, validated
from facebench.datasets.base import open_dataset
from facebench.datasets.faces import FULL
from facebench.errors import FacebenchError, choose, require
from facebench.files import entries, read_yaml
from facebench.schemes import NORMALIZERS
from facebench.tables.published import EXPERIMENTS, Citable, Published, read_published

YAML = (".yaml", ".yml")
COSTS = ("parameters", "multiply_adds", "latency", "training_time")
"""What a column's `metric` can be besides a score."""
THRESHOLDED = ("failure_rate", "auc")


@dataclass(frozen=True)
class Column:
    """One measure under one protocol. `settings` are those of `dataset`, such as its root.

    A method trains on the first of `train` that is present and has its schemes: by default on
    `dataset`. Neighbours of one `group` share a heading, below which each shows its `header`.
    """

    __pydantic_config__ = STRICT

    title: str
    dataset: str
    normalizer: str = ""
    boxes: str | None = None
    scheme: str | None = None
    subset: str = FULL
    displacement: float = 0.0
    metric: str = "nme"
    threshold: float | None = None
    train: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    group: str = ""
    header: str = ""

    def __post_init__(self) -> None:
        if self.normalizer:
            choose("normalizer", self.normalizer, NORMALIZERS)
        require(self.threshold is None or self.threshold > 0, "threshold must be positive")

    def resolved(self) -> Self:
        """With the dataset's own boxes, scheme and normaliser filled in."""
        dataset = open_dataset(self.dataset, **self.settings)
        schemes = {scheme.name: scheme for scheme in dataset.schemes()}
        scheme = choose(f"scheme of {self.dataset}", self.scheme or next(iter(schemes)), schemes)
        offered = schemes[scheme].normalizers
        own = dataset.normalizer if dataset.normalizer in offered else "box"
        normalizer = choose(f"normalizer of scheme {scheme}", self.normalizer or own, offered)
        boxes = dataset.box_source(self.boxes)
        return replace(self, boxes=boxes, scheme=scheme, normalizer=normalizer)

    def rehearsed(self) -> Self:
        """As much of this column as the synthetic faces have."""
        synthetic = open_dataset("synthetic")
        return replace(
            self,
            dataset=synthetic.name,
            train=(),
            settings={},
            subset=self.subset if self.subset in synthetic.official["test"] else FULL,
            scheme=self.scheme if self.scheme in synthetic.scheme_names else None,
            boxes=self.boxes if self.boxes in synthetic.box_sources else None,
        ).resolved()


@dataclass(frozen=True)
class Row(Citable):
    """A method, with dotted `settings` that differ from its recipe.

    `published` names the quoted row that it reproduces, and `against` the label of the row that
    it is compared with by paired bootstrap. `columns` limits it to some columns, and `train`
    replaces theirs. The settings in `free` may have any value, which its label then shows.
    """

    label: str
    method: str
    variant: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    published: str | None = None
    against: str | None = None
    columns: tuple[str, ...] = ()
    train: tuple[str, ...] = ()
    free: tuple[str, ...] = ()

    def has(self, column: Column) -> bool:
        return not self.columns or column.title in self.columns


@dataclass(frozen=True)
class Curves:
    """A CED figure of a column. `rows` and the keys of `colors` are the rows' labels."""

    __pydantic_config__ = STRICT

    column: str
    rows: tuple[str, ...] = ()
    colors: dict[str, str] = field(default_factory=dict)
    range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Borrowed(Citable):
    """A quoted row of a built-in table, by its name there."""

    name: str


@dataclass(frozen=True)
class Table:
    """`every_method` adds a row for each method, and ranks the rows by the first column.

    The methods in `slow` are not run at the `cpu` budget unless asked for. `quote` takes quoted
    rows from built-in tables: those listed, or with an empty list all.
    """

    __pydantic_config__ = STRICT

    name: str
    title: str
    columns: tuple[Column, ...]
    rows: tuple[Row, ...] = ()
    version: Literal[1] = 1
    about: str = ""
    every_method: bool = False
    slow: tuple[str, ...] = ()
    curves: tuple[Curves, ...] = ()
    plots: tuple[Literal["displacement", "latency", "error_map"], ...] = ()
    published: Published | None = None
    quote: dict[str, tuple[Borrowed, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        titles = [column.title for column in self.columns]
        labels = [row.label for row in self.rows]
        require(bool(titles) and (bool(labels) or self.every_method), "it needs columns and rows")
        require(len(set(titles)) == len(titles), "two columns have one title")
        require(len(set(labels)) == len(labels), "two rows have one label")
        for row in self.rows:
            for title in row.columns:
                choose("column", title, titles)
            if row.against is not None:
                choose("row", row.against, labels)
        for curves in self.curves:
            choose("column", curves.column, titles)
            if not self.every_method:
                for label in (*curves.rows, *curves.colors):
                    choose("row", label, labels)
        if self.published:
            for title in self.published.columns:
                dataset = self.column(choose("column", title, titles)).dataset
                require(
                    not self.published.datasets or dataset in self.published.datasets,
                    f"the published figures for {title} are not of {dataset}",
                )

    def column(self, title: str) -> Column:
        return next(column for column in self.columns if column.title == title)

    def with_methods(self, methods: Iterable[str]) -> Self:
        """With a row for each of `methods` that has none, if this table takes every method."""
        if not self.every_method:
            return self
        listed = {row.method for row in self.rows if not row.settings}
        added = [Row(label=name, method=name) for name in methods if name not in listed]
        return replace(self, rows=(*self.rows, *added))

    def rehearsed(self) -> Self:
        """The same table on the synthetic faces, with no published figures beside it."""
        return replace(
            self,
            title=f"{self.title}, rehearsed on synthetic faces",
            columns=tuple(column.rehearsed() for column in self.columns),
            rows=tuple(replace(row, published=None, train=()) for row in self.rows),
            published=None,
            quote={},
        )


def table_files(folders: Iterable[Path] = ()) -> dict[str, Path]:
    """The built-in tables and those in `folders`, by name."""
    found: dict[str, Path] = {}
    for folder in (EXPERIMENTS / "table", *folders):
        if not folder.is_dir():
            raise FacebenchError(f"{folder}: no such folder")
        found |= {path.stem: path for path in entries(folder) if path.suffix.lower() in YAML}
    return found


def read_table(path: Path) -> Table:
    content = {"title": path.stem} | read_yaml(path) | {"name": path.stem}
    try:
        table = validated(Table, _spelt_out(content), "the table")
        return replace(table, columns=tuple(column.resolved() for column in table.columns))
    except FacebenchError as error:
        raise FacebenchError(f"{path}: {error}") from None


def _spelt_out(content: dict[str, Any]) -> dict[str, Any]:
    """Expand a file's short forms: the columns' shared `protocol`, and names for whole entries."""
    shared = validated(dict[str, Any], content.pop("protocol", {}), "protocol")
    columns = validated(list[dict[str, Any]], content.get("columns", []), "columns")
    content["columns"] = [shared | column for column in columns]
    content["curves"] = _named("column", content.get("curves", []), "curves")
    quote = validated(dict[str, Any], content.get("quote", {}), "quote")
    content["quote"] = {table: _named("name", rows, "quote") for table, rows in quote.items()}
    if isinstance(content.get("published"), str):
        content["published"] = read_published(content["published"])
    return content


def _named(key: str, given: object, where: str) -> list[Any]:
    listed = validated(list[Any], given, where)
    return [entry if isinstance(entry, dict) else {key: entry} for entry in listed]


def find_tables(names: Iterable[str] = (), folders: Iterable[Path] = ()) -> list[Table]:
    """Tables by name or by file. With no names, all of them."""
    known, paths = table_files(folders), []
    for name in names:
        is_file = name.lower().endswith(YAML)
        paths.append(Path(name) if is_file else known[choose("table", name, known)])
    return [read_table(path) for path in dict.fromkeys(paths or known.values())]
