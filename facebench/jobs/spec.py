"""What one run is asked to do: the typed form of `conf/config.yaml`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
