"""The record of a training: `training.json` in a run's folder."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from facebench.files import FORMAT, MIB, digest, reading, slug, versioned, write_json
from facebench.schemes import Scheme
from facebench.settings import validated

TRAINING_FILE = "training.json"
DEFAULT_VARIANT = "default"


@dataclass(frozen=True)
class Training:
    """`family` is the identity of everything but the seed: only runs of one family are averaged.

    `changes` are the settings that differ from the method's recipe, and so name an ablation.
    Predictions made elsewhere have a record too, in which only the first three fields are set.
    """

    method: str
    family: str
    notes: tuple[str, ...] = ()
    seed: int | None = None
    budget: str = ""
    changes: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    source: str = ""
    schemes: tuple[Scheme, ...] = ()
    dataset: str = ""
    boxes: str = ""
    data: str = ""
    faces: int | None = None
    validation_faces: int | None = None
    samples: int | None = None
    seconds: float | None = None
    stages: tuple[dict[str, Any], ...] = ()
    hardware: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return digest(self.family, self.seed)[:12]

    @property
    def name(self) -> str:
        """The name of the run's folder."""
        seed = "" if self.seed is None else f"seed{self.seed}"
        return "-".join(
            filter(None, map(slug, (self.method, self.dataset, self.budget, seed, self.id)))
        )

    @property
    def made_elsewhere(self) -> bool:
        return self.samples is None

    @property
    def ablation(self) -> str:
        shown = {k: v if isinstance(v, str) else json.dumps(v) for k, v in self.changes.items()}
        return ", ".join(f"{key}={value}" for key, value in shown.items())

    def content(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self)


def parse_training(text: str | bytes, where: object) -> Training:
    return validated(Training, versioned(json.loads(text), where), where)


def read_training(run: Path) -> Training:
    path = run / TRAINING_FILE
    with reading(path, "a run record", 64 * MIB):
        return parse_training(path.read_bytes(), path)


def write_training(run: Path, training: Training) -> None:
    write_json(run / TRAINING_FILE, training.content())
