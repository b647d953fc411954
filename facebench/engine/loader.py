"""Loads the faces that runs and tests ask for."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from facebench.config.spec import TestSpec
from facebench.datasets.base import Dataset, open_dataset
from facebench.datasets.faces import VALIDATION, Faces
from facebench.engine.detected import MISSED, detected_boxes
from facebench.errors import require
from facebench.files import digest, slug
from facebench.geometry import Array, displace
from facebench.notes import Note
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
    def detected(self) -> bool:
        """Whether a detector found the boxes here, and so may have missed faces."""
        return self.boxes not in self.dataset.box_sources and self.faces.whole != VALIDATION

    @property
    def has_box(self) -> Array:
        """(faces,): False for those that the detector missed."""
        if not self.detected:
            return np.ones(len(self.faces), bool)
        return _has_box(self.faces)

    @property
    def moved_boxes(self) -> Array:
        moved = displace(self.faces.boxes, self.faces.ids, self.spec.displacement)
        return np.where(self.has_box[:, None], moved, MISSED)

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
        """Return the dataset, at most `few` faces of each subset, and the source of their boxes.

        Where a detector is the source, the faces that it misses stay in a test split, with the box
        `MISSED`. They drop out of any other, and a note counts them.
        """
        dataset = open_dataset(**settings)
        source = dataset.box_source(boxes)
        key = repr((dataset.name, dataset, split, source, few))
        if key not in self.loaded:
            self.loaded[key] = _load(dataset, split, source, few)
        return dataset, self.loaded[key], source

    def test(self, spec: TestSpec, few: int | None = None) -> Test:
        return Test(spec, *self.faces(spec.dataset, "test", spec.boxes, few))


def _load(dataset: Dataset, split: str, source: str, few: int | None) -> Faces:
    if source in dataset.box_sources:
        return dataset.load(split, source).few(few)
    # The labels' own boxes need no further file. They are replaced at once.
    any_source = "ground_truth" if "ground_truth" in dataset.box_sources else None
    faces = dataset.load(split, any_source).few(few)
    faces = replace(faces, boxes=detected_boxes(faces, source))
    rows = np.flatnonzero(_has_box(faces))
    if split == "test" or len(rows) == len(faces):
        return faces
    require(len(rows) > 0, f"{source} found none of the faces of {dataset.name}'s {split} split")
    kind = "training" if split == "train" else split
    text = f"{source} missed {len(faces) - len(rows)} of {len(faces)} {kind} faces"
    return replace(faces.take(rows), notes=(*faces.notes, Note("text", values={"text": text})))


def _has_box(faces: Faces) -> Array:
    return np.asarray((faces.boxes != MISSED).any(-1))
