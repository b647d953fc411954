"""What one run is asked to do: the typed form of `conf/config.yaml`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facebench.datasets.base import Dataset, open_dataset
from facebench.datasets.faces import Faces
from facebench.files import digest
from facebench.geometry import Array, displace
from facebench.records.evaluation import EVALUATIONS
from facebench.records.training import slug
from facebench.settings import STRICT, require


@dataclass(frozen=True)
class Budget:
    """`train_faces` and `test_faces` limit each subset. Methods read `name` in their recipes."""

    __pydantic_config__ = STRICT

    name: str
    train_faces: int | None = None
    test_faces: int | None = None
    minutes: float = 0.0
    """A rough time for one run, for plans."""


@dataclass(frozen=True)
class TestSpec:
    """An evaluation to make. `dataset` holds the dataset's `name` and settings."""

    __pydantic_config__ = STRICT
    __test__ = False

    dataset: dict[str, Any]
    boxes: str | None = None
    displacement: float = 0.0

    def __post_init__(self) -> None:
        require(
            0 <= self.displacement <= 1, "displacement is a share of the box's side, from 0 to 1"
        )


@dataclass(frozen=True)
class RunSpec:
    """With no `tests`, the run is evaluated on its own dataset."""

    __pydantic_config__ = STRICT

    method: dict[str, Any]
    dataset: dict[str, Any]
    budget: Budget
    boxes: str | None = None
    scheme: str | None = None
    seed: int = 0
    validation: float = 0.05
    precision: str = "auto"
    device: str = "auto"
    threads: int | None = None
    checkpoint_seconds: float = 30.0
    runs: Path = Path("runs")
    plugins: tuple[str, ...] = ()
    tests: tuple[TestSpec, ...] = ()

    def __post_init__(self) -> None:
        require(
            0 < self.validation < 1, "validation is a share of the photographs, between 0 and 1"
        )
        require(self.threads is None or self.threads > 0, "threads must be positive")
        require(0 <= self.seed < 2**32, "seed must be from 0 to 2**32 - 1")


@dataclass(frozen=True)
class Test:
    """A `TestSpec` with its faces loaded."""

    __test__ = False

    spec: TestSpec
    dataset: Dataset
    faces: Faces
    boxes: str

    @property
    def moved_boxes(self) -> Array:
        return displace(self.faces.boxes, self.faces.ids, self.spec.displacement)

    def folder(self, run: Path, half: bool = False) -> Path:
        """Where a run keeps this evaluation. Other faces, labels or boxes are another folder."""
        moved = float(self.spec.displacement)
        key = digest(self.dataset.name, self.faces.fingerprint, self.boxes, moved)[:8]
        name = slug(f"{self.dataset.name} {self.boxes} {f'{moved:g}' if moved else ''}")
        return run / EVALUATIONS / f"{name}-{key}{'-half' * half}"


@dataclass
class Loader:
    """Loads each split once, for the jobs that are planned together."""

    loaded: dict[str, Faces] = field(default_factory=dict)

    def faces(
        self, settings: dict[str, Any], split: str, boxes: str | None, few: int | None
    ) -> tuple[Dataset, Faces, str]:
        dataset = open_dataset(**settings)
        source = dataset.box_source(boxes)
        key = repr((dataset.name, dataset, split, source, few))
        if key not in self.loaded:
            self.loaded[key] = dataset.load(split, source).few(few)
        return dataset, self.loaded[key], source

    def test(self, spec: TestSpec, few: int | None = None) -> Test:
        return Test(spec, *self.faces(spec.dataset, "test", spec.boxes, few))
