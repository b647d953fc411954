"""Loads the faces that runs and tests ask for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facebench.config.spec import TestSpec
from facebench.datasets.base import Dataset, open_dataset
from facebench.datasets.faces import VALIDATION, Faces
from facebench.files import digest, slug
from facebench.geometry import Array, displace
from facebench.records.evaluation import EVALUATIONS


@dataclass(frozen=True)
class Test:
    """A `TestSpec` with its faces loaded. They may be validation faces."""

    __test__ = False

    spec: TestSpec
    dataset: Dataset
    faces: Faces
    boxes: str

    @property
    def moved_boxes(self) -> Array:
        return displace(self.faces.boxes, self.faces.ids, self.spec.displacement)

    def folder(self, run: Path) -> Path:
        """Where a run keeps this evaluation. Other faces, labels or boxes are another folder."""
        moved = float(self.spec.displacement)
        words = [self.dataset.name, self.boxes]
        if self.faces.whole == VALIDATION:
            words.insert(0, VALIDATION)
        if moved:
            words.append(f"{moved:g}")
        key = [self.dataset.name, self.faces.fingerprint, self.boxes, moved]
        if self.faces.normalizer != Dataset.normalizer:
            key.append(self.faces.normalizer)
        return run / EVALUATIONS / f"{slug(' '.join(words))}-{digest(*key)[:8]}"


@dataclass
class Loader:
    """Loads each split once, for the jobs that are planned together."""

    loaded: dict[str, Faces] = field(default_factory=dict)

    def faces(
        self, settings: dict[str, Any], split: str, boxes: str | None, few: int | None
    ) -> tuple[Dataset, Faces, str]:
        """Return the dataset, at most `few` faces of each subset, and the source of their boxes."""
        dataset = open_dataset(**settings)
        source = dataset.box_source(boxes)
        key = repr((dataset.name, dataset, split, source, few))
        if key not in self.loaded:
            self.loaded[key] = dataset.load(split, source).few(few)
        return dataset, self.loaded[key], source

    def test(self, spec: TestSpec, few: int | None = None) -> Test:
        return Test(spec, *self.faces(spec.dataset, "test", spec.boxes, few))
