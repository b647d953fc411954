"""The floor for every other method."""

import numpy as np

from facebench.config.recipes import defaults_from
from facebench.geometry import Array
from facebench.methods.base import Method
from facebench.methods.output import Output
from facebench.training.trainer import Trainer


@defaults_from("mean_shape")
class MeanShapeMethod(Method):
    """The mean training shape, stretched to the box."""

    masks_unlabelled = True

    def fit(self, trainer: Trainer) -> None:
        self.shape = trainer.faces.mean_shapes[self.schemes[0].name].cpu().numpy()
        trainer.samples += len(trainer.faces)

    def predict(self, crops: Array) -> dict[Output, Array]:
        return {self.primary: np.tile(self.shape, (len(crops), 1, 1))}

    def state(self) -> dict[str, Array]:
        return {"shape": self.shape}

    def restore(self, state: dict[str, Array]) -> None:
        self.shape = state["shape"]
