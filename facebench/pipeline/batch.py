"""A batch of training faces, and the errors of predictions on it."""

from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

from facebench.schemes import Scheme


@dataclass(frozen=True)
class Batch:
    """`images` are (batch, channels, size, size) from 0 to 1. The dicts go by a scheme's name.

    `points` are (batch, points, 2) in crop pixels. `masks` are (batch, points), and false where a
    point is unlabelled; such a point lies at its face's centre. `distances` are (batch,): each
    face's normalising distance in crop pixels. `normalizer` is that of the main dataset.
    """

    images: Tensor
    points: dict[str, Tensor]
    masks: dict[str, Tensor]
    distances: dict[str, Tensor]
    normalizer: str

    def point_errors(self, predicted: Tensor, scheme: Scheme) -> Tensor:
        """(..., batch, points, 2) -> (..., batch, points), in per cent of the distances."""
        misses = (predicted - self.points[scheme.name]).norm(dim=-1)
        return 100 * misses / self.distances[scheme.name][:, None]

    def labelled_mean(self, values: Tensor, scheme: Scheme) -> Tensor:
        """(..., batch, points) -> (..., batch): the mean over each face's labelled points."""
        mask = self.masks[scheme.name]
        return (values * mask).sum(-1) / mask.sum(-1).clamp_min(1)

    def errors(self, predicted: Tensor, scheme: Scheme) -> Tensor:
        """(..., batch, points, 2) -> (..., batch): each face's NME, in per cent."""
        return self.labelled_mean(self.point_errors(predicted, scheme), scheme)

    def repeat_labels(self, times: int) -> Self:
        """The labels of several copies of this batch in turn."""
        return replace(
            self,
            points={name: points.repeat(times, 1, 1) for name, points in self.points.items()},
            masks={name: mask.repeat(times, 1) for name, mask in self.masks.items()},
            distances={name: length.repeat(times) for name, length in self.distances.items()},
        )
