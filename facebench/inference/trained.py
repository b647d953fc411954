"""Aligners that run a method's own code: a training's result, or a model made elsewhere."""

import warnings
from pathlib import Path

import numpy as np

from facebench.config.settings import build
from facebench.errors import FacebenchError, FacebenchWarning
from facebench.files import reading
from facebench.geometry import Array, extent
from facebench.inference.aligner import Aligner, CropAligner
from facebench.methods.base import Method
from facebench.methods.identity import method_code
from facebench.methods.layers import MeanShape
from facebench.methods.network import TorchMethod
from facebench.methods.output import Output, split_joined
from facebench.methods.pretrained import PretrainedMethod
from facebench.notes import Note
from facebench.records.training import DEFAULT_VARIANT, Training
from facebench.records.weights import read_weights
from facebench.registry import METHODS
from facebench.training.devices import find_device


class TrainedAligner(CropAligner):
    """A method that gets crops and nothing else."""

    def __init__(self, method: Method, training: Training) -> None:
        super().__init__(training, method.crop)
        self.method = method

    def run_all(self, crops: Array) -> dict[Output, Array]:
        sizes = {scheme.name: scheme.points for scheme in self.method.schemes}
        outputs = self.method.predict(crops)
        for output, points in outputs.items():
            wanted = (len(crops), sizes.get(output.scheme), 2)
            if np.shape(points) != wanted:
                name = type(self.method).__name__
                raise FacebenchError(f"{name}.predict gave {np.shape(points)}, not {wanted}")
        return split_joined(outputs, self.training.schemes)

    def outputs(self) -> list[Output]:
        return list(self.run_all(self.method.blank_crop()))

    def usual_extent(self) -> Array:
        """As recorded. Format 1 has no such record, but a network may hold its mean shape."""
        if self.scheme.name in self.training.usual_extents:
            return np.array(self.training.usual_extents[self.scheme.name])
        layers = self.method.net.modules() if isinstance(self.method, TorchMethod) else []
        for layer in layers:
            if isinstance(layer, MeanShape) and layer.scheme == self.scheme.name:
                return extent(layer.points.cpu().numpy()).astype(float)
        return super().usual_extent()


class PretrainedAligner(Aligner):
    """A method that gets whole images, and may find no face."""

    may_miss = True

    def __init__(self, method: PretrainedMethod, training: Training) -> None:
        super().__init__(training)
        self.method = method

    def outputs(self) -> list[Output]:
        return [Output(DEFAULT_VARIANT, self.training.schemes[0].name)]

    def locate(self, image: Array, boxes: Array) -> Array:
        found = np.full((len(boxes), self.scheme.points, 2), np.nan)
        for row, box in enumerate(boxes):
            points = self.method.locate(image, box)
            if points is None:
                continue
            if np.shape(points) != found.shape[1:] or not np.isfinite(points).all():
                raise FacebenchError(
                    f"{type(self.method).__name__}.locate must give None, or finite points of the "
                    f"shape {found.shape[1:]}; these have {np.shape(points)}"
                )
            found[row] = points
        return found

    def notes_on(self, dataset: str) -> tuple[Note, ...]:
        if dataset in self.method.may_have_seen:
            return (*self.notes, Note("may_have_seen_test"))
        return self.notes


def restore(
    model: Path, variant: str | None = None, scheme: str | None = None, device: str = "auto"
) -> TrainedAligner | PretrainedAligner:
    """Open a run folder or a weights file."""
    weights = read_weights(model)
    training = weights.training
    if training.method not in METHODS.names():
        raise FacebenchError(
            f"{model}: its method '{training.method}' is a plug-in; give --plugin FILE"
        )
    method = build(METHODS.get(training.method), training.settings)
    aligner: TrainedAligner | PretrainedAligner
    if isinstance(method, PretrainedMethod):
        method.setup()
        aligner = PretrainedAligner(method, training)
    else:
        method.set_schemes(training.schemes)
        method.setup()
        with reading(model, f"weights of {training.method}"):
            method.restore(weights.arrays)
        aligner = TrainedAligner(method, training)
    method.to(str(find_device(device)))

    aligner.seen = weights.seen
    if weights.half:
        aligner.notes += (Note("half_precision"),)
    if method_code(method) != training.code:
        aligner.other_code = method_code(method) or "built-in"
        aligner.notes += (Note("other_code"),)
        warnings.warn(
            f"{model}: the code of '{training.method}' is not known to be the code that trained "
            "these weights. Its figures are kept apart from the run's own.",
            FacebenchWarning,
            stacklevel=2,
        )
    aligner.select(variant, scheme)
    return aligner


def restore_trained(
    model: Path, variant: str | None = None, scheme: str | None = None, device: str = "auto"
) -> TrainedAligner:
    aligner = restore(model, variant, scheme, device)
    if not isinstance(aligner, TrainedAligner):
        raise FacebenchError(f"{model}: {aligner.training.method} was not trained by facebench")
    return aligner
