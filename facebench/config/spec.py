"""What one run is asked to do. Hydra's config is derived from these classes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facebench.config.settings import STRICT
from facebench.errors import require


@dataclass(frozen=True)
class Budget:
    """`train_faces` and `test_faces` limit each subset. Methods read `name` in their recipes."""

    __pydantic_config__ = STRICT

    name: str
    train_faces: int | None = None
    test_faces: int | None = None
    minutes: float = 0.0
    """A rough time for one run, for plans."""

    def __post_init__(self) -> None:
        for name in ("train_faces", "test_faces"):
            count = getattr(self, name)
            require(count is None or count > 0, f"budget.{name} must be positive, or null for all")


BUDGETS = {
    "smoke": Budget("smoke", train_faces=64, test_faces=8, minutes=0.1),
    "demo": Budget("demo", minutes=1),
    "cpu": Budget("cpu", minutes=20),
    "full": Budget("full", minutes=6),
}


@dataclass(frozen=True)
class TestSpec:
    """An evaluation to make. `dataset` holds the dataset's `name` and settings."""

    __pydantic_config__ = STRICT
    __test__ = False

    dataset: dict[str, Any]
    boxes: str | None = None
    displacement: float = 0.0

    def __post_init__(self) -> None:
        require("name" in self.dataset, "a test's dataset needs a name: {dataset: {name: 300w}}")
        require(
            0 <= self.displacement <= 1, "displacement is a share of the box's side, from 0 to 1"
        )


@dataclass(frozen=True)
class MixSpec:
    """A further training set. Its faces are drawn `weight` times as often as the main set's."""

    __pydantic_config__ = STRICT

    dataset: dict[str, Any]
    weight: float = 1.0
    scheme: str | None = None
    boxes: str | None = None

    def __post_init__(self) -> None:
        require("name" in self.dataset, "each of mix needs a name: {dataset: {name: 300w}}")
        require(self.weight > 0, "a weight in mix must be positive")


@dataclass(frozen=True)
class RunSpec:
    """`method` and `dataset` each hold a `name` and settings."""

    __pydantic_config__ = STRICT

    method: dict[str, Any]
    dataset: dict[str, Any]
    budget: Budget
    boxes: str | None = None
    """The source of the boxes. By default the dataset's first."""
    scheme: str | None = None
    """The scheme to learn, where the dataset has several. By default its first."""
    seed: int = 0
    validation: float = 0.05
    """The share of the training photographs that is held out. With 0, every face is trained on."""
    test: bool = True
    tests: tuple[TestSpec, ...] = ()
    """By default the dataset's own test set."""
    mix: tuple[MixSpec, ...] = ()
    init_from: Path | None = None
    """A run folder or weights file to fine-tune."""
    precision: str = "auto"
    device: str = "auto"
    cuda_graph: bool = True
    threads: int | None = None
    checkpoint_seconds: float = 30.0
    runs: Path = Path("runs")
    plugins: tuple[str, ...] = ()
    callbacks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(0 <= self.validation < 1, "validation is a share of the photographs, below 1")
        require(self.threads is None or self.threads > 0, "threads must be positive")
        require(0 <= self.seed < 2**32, "seed must be from 0 to 2**32 - 1")
        require(self.test or not self.tests, "test=false and tests=[...] contradict each other")
