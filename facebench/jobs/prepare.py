"""From a run's settings to its method, its faces and its identity."""

import inspect
import json
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError, choose, some
from facebench.files import digest
from facebench.jobs.loader import Loader
from facebench.jobs.recipes import flatten, recipe
from facebench.jobs.spec import RunSpec
from facebench.methods.base import Method
from facebench.records.identity import PIPELINE_VERSION, source_digest
from facebench.records.training import Training
from facebench.registry import DATASETS, METHODS
from facebench.schemes import SCHEMES
from facebench.settings import at_budget, build, defaults


class SchemeError(FacebenchError):
    """The dataset lacks the labels that the method learns."""


@dataclass(frozen=True)
class Job:
    """A training that is ready to start. Its record lacks only what training adds."""

    spec: RunSpec
    method: Method
    faces: Faces
    training: Training

    @property
    def folder(self) -> Path:
        return self.spec.runs / self.training.name


def as_json(value: Any) -> Any:
    """Settings as JSON has them, so that equal settings look equal."""
    return json.loads(json.dumps(value, default=lambda v: asdict(v) if is_dataclass(v) else str(v)))  # type: ignore[arg-type]


def make_method(config: dict[str, Any], budget: str) -> tuple[Method, dict[str, Any]]:
    """Build a method from its `name` and settings. Return it with all its settings, made plain."""
    given = at_budget(config, budget)
    component = METHODS.get(given.pop("name"))
    if not (inspect.isclass(component) and issubclass(component, Method)):
        raise FacebenchError(f"method '{config['name']}' must be a subclass of facebench.Method")
    given = at_budget(defaults(component), budget) | given
    method = build(component, given)
    return method, as_json({key: getattr(method, key, value) for key, value in given.items()})


def prepare(spec: RunSpec, loader: Loader) -> Job:
    name, budget = spec.method["name"], spec.budget.name
    method, settings = make_method(spec.method, budget)
    dataset, faces, boxes = loader.faces(spec.dataset, "train", spec.boxes, spec.budget.train_faces)
    first = choose(
        f"scheme of {dataset.name}", spec.scheme or next(iter(faces.schemes)), faces.schemes
    )
    method.schemes = method.select(sorted(faces.schemes.values(), key=lambda s: s.name != first))
    if not method.schemes:
        raise SchemeError(_lacking_labels(name, method, dataset.name, faces))

    standard = flatten(make_method(recipe(METHODS, name), budget)[1])
    changes = {key: value for key, value in flatten(settings).items() if value != standard.get(key)}
    shared = {"validation": spec.validation, "precision": spec.precision}
    changes |= {key: value for key, value in shared.items() if value != getattr(RunSpec, key)}
    label_notes = [note for scheme in method.schemes for note in dataset.labels(scheme.name)[1]]
    notes = [*faces.notes, *faces.counted("training"), *(f"trained with {n}" for n in label_notes)]
    source, schemes = source_digest(type(method)), tuple(method.schemes)
    data = digest(faces.fingerprint, faces.photos)
    what = (name, settings, source, dataset.name, boxes, data, as_json(schemes), budget, shared)
    training = Training(
        method=name,
        family=digest(PIPELINE_VERSION, *what),
        notes=(*notes, *filter(None, [method.outside_data])),
        seed=spec.seed,
        budget=budget,
        changes=changes,
        settings=settings,
        source=source,
        schemes=schemes,
        dataset=dataset.name,
        boxes=boxes,
        data=data,
        faces=len(faces),
    )
    return Job(spec, method, faces, training)


def _lacking_labels(name: str, method: Method, dataset: str, faces: Faces) -> str:
    def suits(other: Any) -> bool:
        offered = [SCHEMES[scheme] for scheme in other.scheme_names if scheme in SCHEMES]
        return "train" in other.splits and bool(method.select(offered))

    others = [other for other in DATASETS.names() if suits(DATASETS.get(other))]
    return (
        f"{name} needs labels that {dataset} lacks (it has the schemes {some(faces.schemes)}); "
        f"these datasets have them: {', '.join(others) or 'none'}"
    )
