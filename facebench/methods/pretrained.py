"""The contract of a model that was made elsewhere and needs no training."""

from typing import ClassVar

from facebench.config.settings import Component
from facebench.geometry import Array


class PretrainedMethod(Component):
    """Implement `locate`. A setting of the type `Path` counts in the identity by its content."""

    scheme: ClassVar[str] = "68"
    """The name of the scheme that it predicts, or a scheme file."""
    outside_data: ClassVar[str] = "trained elsewhere"
    """What it was trained on, to be shown in its rows."""
    may_have_seen: ClassVar[tuple[str, ...]] = ()
    """The datasets whose test images may be among its training images. It is marked on those."""

    def setup(self) -> None:
        """Load the model."""

    def to(self, device: str) -> None:
        """Move to a torch device. A method that has no use for one ignores this."""

    def locate(self, image: Array, box: Array) -> Array | None:
        """(height, width, 3) RGB bytes and (x1, y1, x2, y2) -> (points, 2), or None for no face.

        All coordinates are 0-based, in the image's frame.
        """
        raise NotImplementedError
