"""Which faces a run trains on, and which it holds out."""

from dataclasses import dataclass, replace
from typing import Any

from facebench.config.spec import MixSpec, RunSpec, TestSpec
from facebench.datasets.base import Dataset
from facebench.datasets.faces import VALIDATION, Faces, concatenate
from facebench.engine.loader import Loader, Test
from facebench.errors import FacebenchError, choose, require, some
from facebench.files import digest
from facebench.methods.base import Method
from facebench.notes import TRAINING, Note
from facebench.registry import DATASETS
from facebench.schemes import SCHEMES, Scheme


class SchemeError(FacebenchError):
    """The dataset lacks the labels that the method learns."""


@dataclass(frozen=True)
class TrainingSet:
    """One dataset's part in a training. `faces` have only the schemes that are learnt."""

    dataset: Dataset
    faces: Faces
    boxes: str
    weight: float = 1.0


@dataclass(frozen=True)
class TrainingData:
    """The main set comes first in `sets`. `digest` covers the validation faces too."""

    sets: list[TrainingSet]
    validation: Test | None
    digest: str

    @property
    def schemes(self) -> tuple[Scheme, ...]:
        named = {name: s for part in self.sets for name, s in part.faces.schemes.items()}
        return tuple(named.values())

    def notes(self) -> list[Note]:
        main = self.sets[0]
        notes: list[Note] = []
        for part in self.sets:
            notes += part.faces.notes
            for scheme in part.faces.schemes:
                notes += part.dataset.labels(scheme)[1]
        official = main.faces.official_size()
        if official not in (None, len(main.faces)):
            held_out = len(self.validation.faces) if self.validation else 0
            counts = {"count": len(main.faces), "official": official, "held_out": held_out}
            notes.append(Note("partial", values=counts))
        for entry in self.mix():
            notes.append(Note("also_trained_on", values=entry))
        return [replace(note, about=TRAINING) for note in notes]

    def mix(self) -> tuple[dict[str, Any], ...]:
        return tuple(
            {"dataset": part.dataset.name, "weight": part.weight, "faces": len(part.faces)}
            for part in self.sets[1:]
        )


def load_training_data(spec: RunSpec, method: Method, loader: Loader) -> TrainingData:
    few = spec.budget.train_faces
    dataset, faces, boxes = loader.faces(spec.dataset, "train", spec.boxes, few)
    schemes = _select(method, spec.method["name"], dataset, faces, spec.scheme)
    hashed: list[object] = [faces.fingerprint, faces.photos]

    held_out = None
    if dataset.has_split(VALIDATION):
        held_out = loader.faces(spec.dataset, VALIDATION, spec.boxes, few)[1]
        hashed.append(held_out.fingerprint)
        if not spec.validation:
            faces, held_out = concatenate([faces, held_out]), None
    elif spec.validation:
        faces, held_out = faces.hold_out(spec.validation)
    validation = None
    if held_out is not None:
        validation = Test(TestSpec(spec.dataset, boxes), dataset, held_out.as_validation(), boxes)

    sets = [TrainingSet(dataset, _with_schemes(faces, schemes), boxes)]
    for entry in spec.mix:
        sets.append(_further_set(entry, sets[0], few, loader))
        hashed.append(sets[-1].faces.fingerprint)
    return TrainingData(sets, validation, digest(*hashed))


def _with_schemes(faces: Faces, schemes: list[Scheme]) -> Faces:
    points = {scheme.name: faces.points[scheme.name] for scheme in schemes}
    return replace(faces, schemes={scheme.name: scheme for scheme in schemes}, points=points)


def _select(
    method: Method, name: str, dataset: Dataset, faces: Faces, asked: str | None
) -> list[Scheme]:
    first = choose(f"scheme of {dataset.name}", asked or next(iter(faces.schemes)), faces.schemes)
    selected = method.select(sorted(faces.schemes.values(), key=lambda s: s.name != first))
    if selected:
        return selected
    suitable = []
    for other in DATASETS.names():
        kind = DATASETS.get(other)
        offered = [SCHEMES[scheme] for scheme in kind.scheme_names if scheme in SCHEMES]
        if "train" in kind.splits and method.select(offered):
            suitable.append(other)
    raise SchemeError(
        f"{name} needs labels that {dataset.name} lacks (it has the schemes "
        f"{some(faces.schemes)}); these datasets have them: {', '.join(suitable) or 'none'}"
    )


def _further_set(entry: MixSpec, main: TrainingSet, few: int | None, loader: Loader) -> TrainingSet:
    """It brings the scheme that is asked for, else those that it shares, else its first."""
    offered_boxes = DATASETS.get(entry.dataset["name"]).box_sources
    boxes = entry.boxes or (main.boxes if main.boxes in offered_boxes else None)
    dataset, faces, boxes = loader.faces(entry.dataset, "train", boxes, few)
    if entry.scheme is not None:
        names = [choose(f"scheme of {dataset.name}", entry.scheme, faces.schemes)]
    else:
        names = [name for name in main.faces.schemes if name in faces.schemes]
    schemes = [faces.schemes[name] for name in names or list(faces.schemes)[:1]]
    for scheme in schemes:
        same = main.faces.schemes.get(scheme.name, scheme) == scheme
        require(same, f"two different schemes are named '{scheme.name}'; rename one")
    if len(main.faces.schemes) > 1:
        primary = next(iter(main.faces.schemes))
        require(schemes[0].name == primary, f"{dataset.name} needs the scheme {primary} here")
    return TrainingSet(dataset, _with_schemes(faces, schemes), boxes, entry.weight)
