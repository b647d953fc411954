"""The method contract."""

from collections.abc import Sequence
from dataclasses import field
from typing import ClassVar

import numpy as np

from facebench.config.settings import Component
from facebench.errors import FacebenchError
from facebench.geometry import Array, Crop
from facebench.methods.output import Output
from facebench.records.training import DEFAULT_VARIANT
from facebench.schemes import Scheme, join
from facebench.training.trainer import Trainer


class Method(Component):
    """Learns to place landmarks on crops. It never sees a test label.

    Annotated class attributes are settings: Hydra can sweep them, and they are part of a run's
    identity. facebench sets `schemes`, calls `setup`, and then either `fit` or `restore`.
    """

    crop: Crop = Crop()

    supports: ClassVar[tuple[str, ...]] = ()
    """The names of the schemes that it can learn. Empty means any."""
    outside_data: ClassVar[str] = ""
    """Data or pre-training beyond the training set, to be shown in the method's rows."""
    masks_unlabelled: ClassVar[bool] = False
    """Whether its loss heeds `Batch.masks`. If not, it is refused faces with unlabelled points."""

    schemes: list[Scheme] = field(init=False, repr=False)

    def select(self, offered: Sequence[Scheme]) -> list[Scheme]:
        """Pick the schemes to learn from a dataset's, primary first. Empty means none fits."""
        return [s for s in offered if not self.supports or s.name in self.supports][:1]

    def set_schemes(self, schemes: Sequence[Scheme]) -> None:
        """A method that does not take several schemes itself learns them as one joined scheme."""
        whole = len(schemes) == 1 or self.select(schemes) == list(schemes)
        self.schemes = list(schemes) if whole else [join(schemes)]

    def setup(self) -> None:
        """Build the untrained model for `self.schemes`."""

    def fit(self, trainer: Trainer) -> None:
        """Learn, through `trainer.run` for each stage of a network or from `trainer.batches`."""
        raise NotImplementedError

    def predict(self, crops: Array) -> dict[Output, Array]:
        """(faces, size, size, channels) RGB or grey bytes -> (faces, points, 2) in crop pixels.

        The first entry is the primary variant and scheme.
        """
        raise NotImplementedError

    def state(self) -> dict[str, Array]:
        """All that was learnt, as arrays."""
        raise NotImplementedError

    def restore(self, state: dict[str, Array]) -> None:
        raise NotImplementedError

    def start_from(self, state: dict[str, Array]) -> None:
        """Before `fit`, take over what another run has learnt, perhaps in another scheme."""
        raise FacebenchError(f"{type(self).__name__} cannot be fine-tuned")

    def parameter_count(self) -> int | None:
        """Of the primary variant, for tables."""
        return None

    def multiply_adds(self) -> int | None:
        """For one face, for tables."""
        return None

    def blank_crop(self) -> Array:
        return np.zeros((1, self.crop.size, self.crop.size, self.crop.channels), np.uint8)

    def to(self, device: str) -> None:
        """Move to a torch device. A method that has no use for one ignores this."""

    @property
    def primary(self) -> Output:
        """The output of a method that has only one."""
        return Output(DEFAULT_VARIANT, self.schemes[0].name)
