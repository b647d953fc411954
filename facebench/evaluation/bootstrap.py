"""Bootstrap intervals over faces. They are seeded, so the same errors give the same interval."""

import numpy as np

from facebench.geometry import Array

RESAMPLES = 2000
DRAWS_AT_ONCE = 2**18


def mean_interval(values: Array) -> Array:
    """(..., faces) -> (..., 2): the 95% percentile interval of each mean."""
    random, faces = np.random.default_rng(0), values.shape[-1]
    if not faces:
        return np.full((*values.shape[:-1], 2), np.nan)
    per_round = max(1, DRAWS_AT_ONCE // faces)
    means = []
    for done in range(0, RESAMPLES, per_round):
        draws = random.integers(faces, size=(min(per_round, RESAMPLES - done), faces))
        means.append(values.take(draws, axis=-1).mean(-1))
    return np.moveaxis(np.percentile(np.concatenate(means, -1), [2.5, 97.5], axis=-1), 0, -1)
