import pytest
import torch

from facebench import Crop, HeatmapMethod
from facebench.schemes import Scheme


class Brightest(HeatmapMethod):
    """Each colour channel is one point's heat map."""

    crop = Crop(48)

    def network(self, points):
        return torch.nn.Identity()

    def decode(self, heatmaps):
        return super().decode((heatmaps + 1e-12).log())


def test_mirrored_and_turned_views_are_mapped_back_onto_the_crop():
    spots, axis = torch.tensor([[12.3, 30.0], [12.3, 30.0], [33.0, 15.5]]), torch.arange(48.0)
    x, y = (torch.exp(-((axis - spots[:, i, None]) ** 2) / 4) for i in (0, 1))
    method = Brightest(turn_average=40)
    method.set_schemes([Scheme("three", 3, mirror_pairs=((0, 1),))])
    method.setup()
    images = (y[:, :, None] * x[:, None])[None]
    assert method._turned_points(images, 40)[0].numpy() == pytest.approx(spots.numpy(), abs=0.05)
    outputs = method.outputs(images)
    assert [output.variant for output in outputs] == ["default", "upright"]
    for points in outputs.values():
        assert points[0].numpy() == pytest.approx(spots.numpy(), abs=0.05)
