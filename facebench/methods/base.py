"""The method contract."""

from collections.abc import Sequence
from dataclasses import field
from typing import ClassVar, NamedTuple

from facebench.geometry import Array, Crop
from facebench.records.training import DEFAULT_VARIANT
from facebench.schemes import Scheme
from facebench.settings import Component
from facebench.training.trainer import Trainer


class Output(NamedTuple):
    """One of the things that a method predicts: a variant of it, in a scheme."""

    variant: str
    scheme: str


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

    schemes: list[Scheme] = field(init=False, repr=False)

    def select(self, offered: Sequence[Scheme]) -> list[Scheme]:
        """Pick the schemes to learn from a dataset's, primary first. Empty means none fits."""
        return [s for s in offered if not self.supports or s.name in self.supports][:1]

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

    def to(self, device: str) -> None:
        """Move to a torch device. A method that has no use for one ignores this."""

    @property
    def primary(self) -> Output:
        """The output of a method that has only one."""
        return Output(DEFAULT_VARIANT, self.schemes[0].name)
