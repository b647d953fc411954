from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np
import pytest
import torch

from facebench import Augment, Batch, Crop, load_dataset
from facebench.geometry import extent
from facebench.pipeline.augment import NO_AUGMENT, compress
from facebench.pipeline.bank import FaceBank
from facebench.pipeline.cache import cached_crops

PAINTED = {"68": (36, 45, 57), "84": (52, 61, 73)}
"""The same three landmarks in both schemes. Each gets a dot in one colour channel."""


@dataclass(frozen=True)
class Dots:
    points: np.ndarray

    def decode(self, shrink=1):
        y, x = np.ogrid[:512, :512]
        dots = [255 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 32) for a, b in self.points]
        return np.dstack(dots).round().astype(np.uint8), 1

    def digest(self):
        return str(self.points)


def bank_of(faces, crop, schemes=("68",)):
    return FaceBank([faces], [faces.schemes[name] for name in schemes], crop, torch.device("cpu"))


def draw(bank, augment, repeats=1):
    torch.manual_seed(0)
    slot = bank.slot(len(bank) * repeats)
    bank.fill(slot, torch.arange(len(bank)).repeat(repeats))
    return bank.draw(slot, augment)


@pytest.mark.parametrize("keep_aspect", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"rotation": 25},
        {"flip": True},
        {"stretch": 0.12},
        {"shift": 0.05},
        {"scale": 0.1},
        {"displace": 0.3},
        {
            "rotation": 14,
            "flip": True,
            "stretch": 0.06,
            "shift": 0.03,
            "scale": 0.04,
            "displace": 0.2,
        },
    ],
    ids=lambda change: "+".join(change),
)
def test_painted_dots_stay_under_their_labels(change, keep_aspect):
    faces = load_dataset("synthetic").take(range(4))
    points = {name: shapes * 2 + 128 for name, shapes in faces.points.items()}
    images = [Dots(shape[list(PAINTED["68"])]) for shape in points["68"]]
    faces = replace(faces, points=points, boxes=faces.boxes * 2 + 128, images=images)
    bank = bank_of(faces, Crop(96, 1.9, keep_aspect=keep_aspect), PAINTED)
    batch = draw(bank, replace(NO_AUGMENT, **change), repeats=6)

    mass, axis = batch.images.sum((2, 3)), torch.arange(96.0)
    found = (
        torch.stack([batch.images.sum(2) @ axis, batch.images.sum(3) @ axis], -1) / mass[..., None]
    )
    # A flip swaps the eyes' labels: the dot painted on the left eye is then the right eye.
    flipped = found[:, 0, 0] > found[:, 1, 0]
    assert flipped.any() == ("flip" in change)
    found = torch.where(flipped[:, None, None], found[:, [1, 0, 2]], found)
    for name, indices in PAINTED.items():
        assert (batch.points[name][:, indices] - found).abs().max() < 0.1
    assert bool(change) == ((batch.points["68"][:4] - batch.points["68"][4:8]).abs().max() > 0.5)


@pytest.mark.parametrize("crop", [Crop(48, 1.2), Crop(96, 3), Crop(96, 3, padding="mirror")])
def test_training_and_evaluation_see_the_same_crop(crop):
    faces = load_dataset("synthetic").take(range(8))
    batch = draw(bank_of(faces, crop), NO_AUGMENT)
    assert batch.points["68"].numpy() == pytest.approx(
        crop.frame(faces.boxes).to_crop(faces.points["68"]), abs=1e-3
    )
    difference = batch.images.permute(0, 2, 3, 1).numpy() * 255 - cached_crops(
        faces, faces.boxes, crop
    )
    assert np.abs(difference).mean() < 2


def test_a_ground_truth_box_is_taken_after_the_rotation():
    bank = bank_of(
        load_dataset("synthetic", boxes="ground_truth").take(range(8)), Crop(50, 1.25, True, False)
    )
    boxes = extent(draw(bank, replace(NO_AUGMENT, rotation=30)).points["68"].numpy())
    assert boxes == pytest.approx(np.tile([4.5, 4.5, 44.5, 44.5], (8, 1)), abs=1e-3)


def test_an_epoch_holds_every_face_once_unless_rare_ones_are_favoured():
    bank = bank_of(load_dataset("synthetic"), Crop(16))
    plain, weighted = (torch.cat([*islice(bank.order(50, power, 0), 30)]) for power in (0, 1))
    assert plain.bincount().tolist() == [10] * 150
    assert bank.rarity[weighted].mean() > 1.2 * bank.rarity.mean()


def test_compression_resembles_real_jpeg():
    torch.manual_seed(0)
    grey = cv2.cvtColor(load_dataset("synthetic").images[0].read()[0], cv2.COLOR_RGB2GRAY)[
        :50, 30:80
    ]
    lossy = compress(torch.tensor(grey / 255).float().expand(32, 1, -1, -1), 1.0).numpy() * 255
    ours = np.abs(lossy - grey).mean((1, 2, 3))
    best, worst = (
        np.abs(
            cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, q])[1], 0)
            - grey.astype(float)
        ).mean()
        for q in (98, 15)
    )
    assert best < ours.min() < ours.max() < worst


def change_pixels(images, augment):
    return augment.apply(Batch(images.clone(), {}, {}, {}, "box")).images


@pytest.mark.parametrize("step", ["light", "occlude", "jpeg"])
def test_each_pixel_change_acts_and_stays_in_range(step):
    images = torch.rand(8, 3, 20, 20)
    changed = change_pixels(images, replace(NO_AUGMENT, **{step: 1.0}))
    assert (changed != images).flatten(1).any(1).all()
    assert 0 <= changed.min() <= changed.max() <= 1
    assert not torch.equal(change_pixels(images, Augment()), images)
