"""dlib's ensemble of regression trees (Kazemi and Sullivan, CVPR 2014) as a plug-in.

dlib's shipped model expects its own detector's boxes, so it is trained here under the protocol:

    pip install dlib-bin
    facebench run plugins=[examples/dlib_plugin.py] method=dlib
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import dlib
import numpy as np
from numpy.typing import NDArray

from facebench import by_budget, register_method
from facebench.geometry import Crop
from facebench.methods.base import Method, Output
from facebench.pipeline.augment import Augment
from facebench.training.trainer import Trainer


@register_method("dlib")
class Dlib(Method):
    """dlib's shape predictor: a method whose model holds no tensors."""

    crop = Crop(size=224, margin=1.4, grey=True)  # Large, since dlib's points are whole pixels.
    copies: int = by_budget(smoke=1, cpu=4, full=10)
    oversampling: int = by_budget(smoke=1, cpu=3, full=10)
    cascades: int = by_budget(smoke=2, cpu=15, full=15)
    trees: int = by_budget(smoke=10, cpu=500, full=500)
    augment: Augment = Augment(rotation=8, stretch=0.03, light=0, occlude=0)

    def setup(self) -> None:
        inset = round(self.crop.size * (1 - 1 / self.crop.margin) / 2)
        self.box = dlib.rectangle(inset, inset, *[self.crop.size - 1 - inset] * 2)

    def fit(self, trainer: Trainer) -> None:
        images, faces = [], []
        for batch in trainer.batches(self.copies * len(trainer.faces), self.augment):
            images += list((batch.images[:, 0] * 255).round().byte().cpu().numpy())
            for shape in batch.points[self.schemes[0].name].round().int().tolist():
                parts = [dlib.point(x, y) for x, y in shape]
                faces.append([dlib.full_object_detection(self.box, parts)])
        options = dlib.shape_predictor_training_options()
        options.cascade_depth, options.num_trees_per_cascade_level = self.cascades, self.trees
        options.oversampling_amount, options.random_seed = self.oversampling, str(trainer.seed)
        options.feature_pool_size, options.feature_pool_region_padding = 800, 0.1
        options.num_threads = trainer.runtime.describe()["threads"]
        self.model = dlib.train_shape_predictor(images, faces, options)

    def predict(self, crops: NDArray[np.uint8]) -> dict[Output, NDArray[np.float64]]:
        shapes = [self.model(np.ascontiguousarray(crop[..., 0]), self.box) for crop in crops]
        points = [[(part.x, part.y) for part in shape.parts()] for shape in shapes]
        return {self.primary: np.array(points, float)}

    def state(self) -> dict[str, NDArray[np.uint8]]:
        with TemporaryDirectory() as folder:
            self.model.save(file := str(Path(folder, "model.dat")))
            return {"model": np.fromfile(file, np.uint8)}

    def restore(self, state: dict[str, NDArray[np.uint8]]) -> None:
        with TemporaryDirectory() as folder:
            state["model"].tofile(file := str(Path(folder, "model.dat")))
            self.model = dlib.shape_predictor(file)
