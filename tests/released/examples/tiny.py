from torch import nn

import facebench


@facebench.register_method("tiny")
class Tiny(facebench.NetworkMethod):
    """Four strided convolutions and a linear layer."""

    crop = facebench.Crop(size=64, margin=1.3, grey=True)
    steps = facebench.by_budget(smoke=10, cpu=6000, full=30000)
    width: int = 16  # A setting: sweep it with method.width=16,32

    def network(self, points):
        layers, inputs = [], 1
        for outputs in (self.width, 2 * self.width, 4 * self.width, 8 * self.width):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
            inputs = outputs
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(inputs * 4 * 4, 2 * points))

    def loss(self, predicted, truth):
        return (predicted - truth).norm(dim=-1).mean()
