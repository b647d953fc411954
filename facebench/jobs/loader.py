"""Loads the faces that runs and tests ask for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facebench.datasets.base import Dataset, open_dataset
from facebench.datasets.faces import Faces
from facebench.files import digest, slug
from facebench.geometry import Array, displace
from facebench.jobs.spec import TestSpec
from facebench.records.evaluation import EVALUATIONS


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
