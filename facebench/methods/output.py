"""What a method predicts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from facebench.schemes import Scheme


class Output(NamedTuple):
    """One of the things that a method predicts: a variant of it, in a scheme."""

    variant: str
    scheme: str


def split_joined(outputs: Mapping[Output, Any], schemes: Sequence[Scheme]) -> dict[Output, Any]:
    """Cut (faces, points, 2) arrays or tensors in the `join` of some schemes into one for each."""
    joined_name = "+".join(scheme.name for scheme in schemes)
    found = {}
    for output, points in outputs.items():
        if len(schemes) == 1 or output.scheme != joined_name:
            found[output] = points
            continue
        first = 0
        for scheme in schemes:
            found[Output(output.variant, scheme.name)] = points[:, first : first + scheme.points]
            first += scheme.points
    return found
