"""The record of a training: `training.json` in a run's folder."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from facebench.errors import FacebenchError
from facebench.files import MIB, digest, reading, write_json
from facebench.schemes import Scheme
from facebench.settings import validated

FORMAT = 1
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
    def ablation(self) -> str:
        shown = {k: v if isinstance(v, str) else json.dumps(v) for k, v in self.changes.items()}
        return ", ".join(f"{key}={value}" for key, value in shown.items())

    def content(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self)


def slug(text: str) -> str:
    """Text as a safe part of a file's name."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:60]


def versioned(content: dict[str, Any], where: object) -> dict[str, Any]:
    """Check stored content's format version, and return the rest of it."""
    if content["format"] != FORMAT:
        raise FacebenchError(
            f"{where}: its format is {content['format']}, newer than this facebench's {FORMAT}; "
            "upgrade facebench"
        )
    return {key: value for key, value in content.items() if key != "format"}


def parse_training(text: str | bytes, where: object) -> Training:
    return validated(Training, versioned(json.loads(text), where), where)


def read_training(run: Path) -> Training:
    path = run / TRAINING_FILE
    with reading(path, "a run record", 64 * MIB):
        return parse_training(path.read_bytes(), path)


def write_training(run: Path, training: Training) -> None:
    write_json(run / TRAINING_FILE, training.content())
