"""Keeps a model from being scored on pictures that it was trained on."""

import numpy as np

from facebench.datasets.faces import VALIDATION
from facebench.engine.loader import Test
from facebench.errors import FacebenchError, some
from facebench.geometry import Array
from facebench.records.training import Training


def refuse_overlap(training: Training, seen: Array, test: Test) -> None:
    """`seen` holds the keys of the pictures trained on. Official splits are never refused."""
    if not len(seen) or (training.official_data and test.faces.official):
        return
    repeated = np.array(test.faces.ids)[np.isin(test.faces.picture_keys, seen)]
    if not len(repeated):
        return
    if test.faces.whole == VALIDATION:
        kind, remedy = "validation", "remove the copies, or give validation=0"
    else:
        kind, remedy = "test", "`facebench check` names the pairs within a dataset"
    raise FacebenchError(
        f"{len(repeated)} {kind} faces of {test.dataset.name} are in images that are training "
        f"images too: {some(repeated)}; {remedy}"
    )
