"""SDM's regression."""

import numpy as np
import pytest
import torch

from facebench.methods.sdm import Ridge


@pytest.mark.parametrize("seed", range(3))
def test_each_point_is_fitted_on_the_samples_that_label_it(seed):
    torch.manual_seed(seed)
    features, moves = torch.randn(60, 5), torch.randn(60, 5, 2)
    masks = torch.rand(60, 5) < 0.6
    masks[:, 0], masks[:, 1], masks[:, 2], masks[:20, 1:] = True, False, masks[:, 3], False
    regression = Ridge(torch.zeros(5, 10))
    for rows in torch.arange(60).split(25):
        regression.add(features[rows], moves[rows], masks[rows])
    maps = regression.solve(0.1).unflatten(1, (5, 2))

    assert not maps[:, 1].any()
    for point in (0, 2, 3, 4):
        x, y = features[masks[:, point]].numpy(), moves[masks[:, point], point].numpy()
        wanted = np.linalg.solve(x.T @ x + 0.1 * len(x) * np.eye(5), x.T @ y)
        assert maps[:, point].numpy() == pytest.approx(wanted, abs=1e-5)
