"""The floor for every other method."""

import numpy as np

from facebench.geometry import Array, Crop
from facebench.methods.base import Method, Output
from facebench.training.trainer import Trainer


class MeanShape(Method):
    """The mean training shape, stretched to the box."""

    crop = Crop(size=16, margin=1.0, grey=True, keep_aspect=False)

    def fit(self, trainer: Trainer) -> None:
        self.shape = trainer.faces.mean_shapes[self.schemes[0].name].cpu().numpy()
        trainer.samples += len(trainer.faces)

    def predict(self, crops: Array) -> dict[Output, Array]:
        return {self.primary: np.tile(self.shape, (len(crops), 1, 1))}

    def state(self) -> dict[str, Array]:
        return {"shape": self.shape}

    def restore(self, state: dict[str, Array]) -> None:
        self.shape = state["shape"]
