"""A trained method, restored from its weights."""

from pathlib import Path

import numpy as np

from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError, choose
from facebench.files import reading
from facebench.geometry import Array
from facebench.inference.predictor import Predictor, crop_batches
from facebench.methods.base import Method, Output
from facebench.records.weights import read_weights
from facebench.registry import METHODS
from facebench.settings import build
from facebench.training.runtime import find_device


def predict_all(method: Method, faces: Faces, boxes: Array) -> dict[Output, Array]:
    """Every output of a method, as (faces, points, 2) in the images' frames.

    The method gets crops and nothing else.
    """
    batches = [method.predict(batch) for batch in crop_batches(faces, boxes, method.crop)]
    sizes = {scheme.name: scheme.points for scheme in method.schemes}
    found = {}
    for output in batches[0]:
        points = np.concatenate([batch[output] for batch in batches]).astype(np.float64)
        if points.shape != (wanted := (len(faces), sizes.get(output.scheme), 2)):
            raise FacebenchError(
                f"{type(method).__name__}.predict gave {points.shape}, not {wanted}"
            )
        found[output] = method.crop.frame(boxes).to_image(points)
    return found


class TrainedPredictor(Predictor):
    """Predicts one variant and scheme of a run folder or weights file: by default the primary."""

    def __init__(
        self,
        model: Path,
        variant: str | None = None,
        scheme: str | None = None,
        device: str = "auto",
    ) -> None:
        self.weights = read_weights(model)
        self.training = self.weights.training
        if self.training.method not in METHODS.names():
            raise FacebenchError(
                f"{model}: its method '{self.training.method}' is a plug-in; give --plugin FILE"
            )
        self.method: Method = build(METHODS.get(self.training.method), self.training.settings)
        self.method.schemes, self.crop = list(self.training.schemes), self.method.crop
        self.method.setup()
        with reading(model, f"weights of {self.training.method}"):
            self.method.restore(self.weights.arrays)
        self.method.to(str(find_device(device)))

        blank = np.zeros((1, self.crop.size, self.crop.size, self.crop.channels), np.uint8)
        outputs = list(self.method.predict(blank))
        variant = choose(
            "variant", variant or outputs[0].variant, dict.fromkeys(o.variant for o in outputs)
        )
        schemes = [output.scheme for output in outputs if output.variant == variant]
        self.output = Output(variant, choose("scheme", scheme or schemes[0], schemes))
        self.scheme = next(s for s in self.method.schemes if s.name == self.output.scheme)

    def run(self, crops: Array) -> Array:
        return self.method.predict(crops)[self.output]
