"""From a run's settings to its method, its faces and its identity."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from facebench.config.recipes import built_in_recipe, recipe
from facebench.config.settings import at_budget, build, dotted, plain
from facebench.config.spec import RunSpec
from facebench.engine.fine_tuning import check_parent, parent_notes
from facebench.engine.loader import Loader
from facebench.engine.training_data import TrainingData, load_training_data
from facebench.errors import FacebenchError, require
from facebench.files import digest
from facebench.methods.base import Method
from facebench.methods.identity import file_digests, method_code
from facebench.methods.pretrained import PretrainedMethod
from facebench.notes import TRAINING, Note
from facebench.records.store import run_folder
from facebench.records.training import Training
from facebench.records.weights import Weights, checksum, read_weights
from facebench.registry import METHODS
from facebench.schemes import find_scheme


@dataclass(frozen=True)
class Job:
    """A run that is ready to start. Its record lacks only what training adds.

    A method that needs no training has no `data`. `parent` is what it fine-tunes.
    """

    spec: RunSpec
    method: Method | PretrainedMethod
    training: Training
    data: TrainingData | None = None
    parent: Weights | None = None

    @cached_property
    def folder(self) -> Path:
        return run_folder(self.spec.runs, self.training)


def as_json(value: Any) -> Any:
    """Settings as JSON has them, so that equal settings look equal."""
    return json.loads(json.dumps(plain(value), default=str))


def make_method(config: dict[str, Any], budget: str) -> tuple[Any, dict[str, Any]]:
    """Build a method from its `name` and settings. Return it with all its settings, made plain."""
    given = at_budget(recipe(METHODS, config["name"]) | config, budget)
    name = given.pop("name")
    method = build(METHODS.get(name), given)
    is_method = isinstance(method, Method | PretrainedMethod)
    require(is_method, f"method '{name}' must be a subclass of facebench.Method")
    return method, as_json({key: getattr(method, key, value) for key, value in given.items()})


def prepare(spec: RunSpec, loader: Loader) -> Job:
    name = spec.method["name"]
    method, settings = make_method(spec.method, spec.budget.name)
    usual = dotted(make_method({"name": name}, spec.budget.name)[1])
    training = Training(
        method=name,
        version=built_in_recipe(name).version if name in METHODS.built_in else 1,
        code=method_code(method),
        settings=settings,
        changes={key: value for key, value in dotted(settings).items() if value != usual.get(key)},
    )
    if method.outside_data:
        note = Note("outside_data", TRAINING, {"what": method.outside_data})
        training = replace(training, notes=(note,))
    if isinstance(method, PretrainedMethod):
        require(not spec.mix and not spec.init_from, f"{name} needs no training")
        training = replace(training, kind="pretrained", schemes=(find_scheme(method.scheme),))
        return Job(spec, method, training.identified())
    return _prepare_training(spec, method, training, loader)


def _prepare_training(spec: RunSpec, method: Method, training: Training, loader: Loader) -> Job:
    data = load_training_data(spec, method, loader)
    method.set_schemes(data.schemes)
    _check_labels(training.method, method, data)
    main, files = data.sets[0], file_digests(method)
    training = replace(
        training,
        budget=spec.budget.name,
        seed=spec.seed,
        schemes=data.schemes,
        dataset=main.dataset.name,
        boxes=main.boxes,
        normalizer=main.faces.normalizer,
        data=digest(data.digest, files) if files else data.digest,
        validation=float(spec.validation),
        precision=spec.precision,
        mix=data.mix(),
        changes=training.changes | _run_changes(spec, data),
        notes=(*data.notes(), *training.notes),
        official_data=all(part.faces.official for part in data.sets),
        faces=len(main.faces),
        validation_faces=len(data.validation.faces) if data.validation else 0,
    )
    if spec.init_from is None:
        return Job(spec, method, training.identified(), data)

    parent = read_weights(spec.init_from.expanduser())
    check_parent(parent, training)
    training = replace(
        training,
        parent=f"{parent.training.id}-{checksum(parent.arrays)}",
        changes=training.changes | {"init_from": parent.training.id},
        notes=(*training.notes, *parent_notes(parent.training)),
        official_data=training.official_data and parent.training.official_data,
    )
    return Job(spec, method, training.identified(), data, parent)


def _run_changes(spec: RunSpec, data: TrainingData) -> dict[str, Any]:
    """The run's own settings that change its numbers, where they are not the default."""
    changes = {}
    for field in fields(RunSpec):
        if field.name in ("validation", "precision") and getattr(spec, field.name) != field.default:
            changes[field.name] = getattr(spec, field.name)
    if spec.mix:
        changes["mix"] = "+".join(f"{e['dataset']}*{e['weight']:g}" for e in data.mix())
    return changes


def _check_labels(name: str, method: Method, data: TrainingData) -> None:
    for scheme in method.schemes:
        supported = not method.supports or scheme.name in method.supports
        require(supported, f"{name} cannot learn the scheme {scheme.name}")
    if method.masks_unlabelled:
        return
    for part in data.sets:
        for scheme in data.schemes:
            if scheme.name not in part.faces.schemes or not part.faces.labelled(scheme.name).all():
                raise FacebenchError(
                    f"{part.dataset.name} has unlabelled points in the scheme {scheme.name}. Make "
                    f"{name}'s loss heed batch.masks, then set masks_unlabelled = True in its class"
                )
