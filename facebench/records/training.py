"""The record of a training: `training.json` in a run's folder."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from facebench.config.settings import dotted, validated
from facebench.files import FORMAT, MIB, digest, reading, slug, versioned, write_json
from facebench.notes import Note
from facebench.records import format1
from facebench.schemes import Scheme

TRAINING_FILE = "training.json"
DEFAULT_VARIANT = "default"
PIPELINE_VERSION = 2
"""Rises whenever a change to the shared pipeline or loop changes a run's numbers."""


@dataclass(frozen=True)
class Training:
    """How a model came about: `trained` here, `pretrained` elsewhere, or known by `predictions`."""

    method: str
    kind: Literal["trained", "pretrained", "predictions"] = "trained"
    id: str = ""

    # What `family` is made of.
    pipeline: int = PIPELINE_VERSION
    version: int = 1
    """The one that a built-in method's recipe declares."""
    code: str = ""
    """A hash of a plug-in's code and model files, or of saved predictions."""
    settings: dict[str, Any] = field(default_factory=dict)
    budget: str = ""
    schemes: tuple[Scheme, ...] = ()
    dataset: str = ""
    boxes: str = ""
    normalizer: str = ""
    data: str = ""
    """A hash of all the faces that were trained or validated on."""
    validation: float = 0.0
    precision: str = ""
    """As it was asked for. `hardware` says what `auto` became."""
    mix: tuple[dict[str, Any], ...] = ()
    """The `dataset`, `weight` and `faces` of each further training set."""
    parent: str = ""
    """The id of the run that this one was fine-tuned from, and a hash of its weights."""

    seed: int | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    """The dotted settings that differ from the recipe, and so name an ablation."""
    notes: tuple[Note, ...] = ()
    official_data: bool = False
    """Whether it has seen only benchmarks' official training sets."""
    faces: int | None = None
    """Those of `dataset` that were really trained on."""
    validation_faces: int | None = None
    samples: int | None = None
    seconds: float | None = None
    parameters: int | None = None
    multiply_adds: int | None = None
    usual_extents: dict[str, list[float]] = field(default_factory=dict)
    """By scheme: the box that the mean training shape spans, in crop pixels."""
    stages: tuple[dict[str, Any], ...] = ()
    hardware: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def family(self) -> str:
        """The identity of everything but the seed. A run that has it and the seed counts as done.

        Settings that are null play no part, so a new one with that default keeps every record.
        """
        settings = {key: value for key, value in dotted(self.settings).items() if value is not None}
        return digest(
            [self.kind, self.method, self.pipeline, self.version, self.code, settings, self.budget],
            [asdict(scheme) for scheme in self.schemes],
            [self.dataset, self.boxes, self.normalizer, self.data, self.validation],
            [self.precision, self.mix, self.parent],
        )

    def identified(self) -> Self:
        return replace(self, id=digest(self.family, self.seed)[:12])

    def same_run(self, other: Self) -> bool:
        return (self.family, self.seed) == (other.family, other.seed)

    @property
    def name_without_id(self) -> str:
        seed = "" if self.seed is None else f"seed{self.seed}"
        words = map(slug, (self.method, self.dataset, self.budget, seed))
        return "".join(f"{word}-" for word in words if word)

    @property
    def name(self) -> str:
        """The name of the run's folder."""
        return self.name_without_id + slug(self.id)

    @property
    def dataset_name(self) -> str:
        """Of the dataset that it was trained on or, if it needs no training, first run on."""
        return str(self.config.get("dataset", {}).get("name", self.dataset))

    @property
    def created(self) -> str:
        return self.provenance.get("created", "")

    @property
    def ablation(self) -> str:
        shown = {k: v if isinstance(v, str) else json.dumps(v) for k, v in self.changes.items()}
        return ", ".join(f"{key}={value}" for key, value in shown.items())

    def content(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self)


def parse_training(text: str | bytes, where: object) -> Training:
    stored = json.loads(text)
    content = versioned(stored, where)
    if stored["format"] == 1:
        content = format1.training(content)
    return validated(Training, content, where)


def read_training(run: Path) -> Training:
    path = run / TRAINING_FILE
    with reading(path, "a run record", 64 * MIB):
        return parse_training(path.read_bytes(), path)


def write_training(run: Path, training: Training) -> None:
    write_json(run / TRAINING_FILE, training.content())
