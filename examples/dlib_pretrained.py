"""dlib's shipped 68-point model as a plug-in that needs no training.

pip install dlib-bin
facebench run plugins=[examples/dlib_pretrained.py] method=dlib_shipped method.model=FILE.dat
"""

from pathlib import Path

import dlib
import numpy as np
from numpy.typing import NDArray

from facebench import register_method, require
from facebench.methods.pretrained import PretrainedMethod


@register_method("dlib_shipped")
class DlibShipped(PretrainedMethod):
    """shape_predictor_68_face_landmarks.dat, which expects the boxes of dlib's own detector."""

    model: Path = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")  # libdlib-data

    outside_data = "trained elsewhere, on iBUG's 300-W images"
    may_have_seen = ("300w",)

    def setup(self) -> None:
        require(self.model.is_file(), f"{self.model} is missing; name it with method.model=FILE")
        self.predictor = dlib.shape_predictor(str(self.model))

    def locate(self, image: NDArray[np.uint8], box: NDArray[np.float64]) -> NDArray[np.float64]:
        shape = self.predictor(image, dlib.rectangle(*map(round, box.tolist())))
        return np.array([(part.x, part.y) for part in shape.parts()], float)
