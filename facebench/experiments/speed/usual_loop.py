"""The baseline for training: OpenCV per sample in DataLoader workers, and eager float32.

It is given every fair advantage: faces that are decoded and cut beforehand and kept in memory,
persistent workers, fused AdamW, and the same network.
"""

import time
from itertools import islice

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, RandomSampler

from facebench.datasets.faces import Faces
from facebench.experiments.speed.measure import WARM_UP
from facebench.geometry import Array, Crop, extent
from facebench.methods.mcnet import MultiCenter
from facebench.pipeline.cache import cached_crops

CROP = Crop(50, 1.2, grey=True, keep_aspect=False)
CUT = Crop(112, 1.8, grey=True)


class Augmented(Dataset[tuple[Array, Array]]):
    def __init__(self, faces: Faces) -> None:
        boxes = extent(faces.points["68"])
        self.images = np.array(cached_crops(faces, boxes, CUT))[..., 0]
        self.points = CUT.frame(boxes).to_crop(faces.points["68"])
        self.mirror = faces.schemes["68"].mirror

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Array, Array]:
        random = np.random.default_rng()
        turn = cv2.getRotationMatrix2D((56, 56), random.normal(0, 14), 1.0)
        points = self.points[index] @ turn[:, :2].T + turn[:, 2]
        frame = CROP.frame(extent(points) + random.normal(0, 1.5, 4))
        matrix = np.c_[turn[:, :2], turn[:, 2] - frame.origin] / frame.step[:, None]
        border = cv2.BORDER_REPLICATE
        image = cv2.warpAffine(self.images[index], matrix, (50, 50), borderMode=border)
        points = frame.to_crop(points)
        if random.random() < 0.5:
            image, points = cv2.flip(image, 1), points[self.mirror] * [-1, 1] + [49, 0]
        if random.random() < 0.5:
            x, y, side = random.integers(5, 25, 3)
            image[y : y + side, x : x + side] = random.integers(255)
        if random.random() < 0.3:
            image = cv2.GaussianBlur(image, (3, 3), 0.7)
        if random.random() < 0.3:
            encoded = cv2.imencode(
                ".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 95))]
            )[1]
            image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
        lit = (image / 255) ** random.uniform(0.6, 1.6) * random.uniform(0.6, 1.2)
        noisy = lit + random.normal(0, 0.01, lit.shape)
        return noisy[None].astype(np.float32), points.astype(np.float32)


def usual_rate(faces: Faces, device: torch.device, steps: int, batch_size: int = 64) -> float:
    """Faces a second, after the workers have started and it has warmed up."""
    data, on_gpu = Augmented(faces), device.type == "cuda"
    sampler = RandomSampler(data, num_samples=(WARM_UP + steps) * batch_size)
    workers = min(12, cv2.getNumberOfCPUs()) if on_gpu else 1
    batches = iter(
        DataLoader(data, batch_size, sampler=sampler, num_workers=workers, pin_memory=on_gpu)
    )
    model = MultiCenter(CROP, 68).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    for count in (WARM_UP, steps):
        began = time.perf_counter()
        for images, points in islice(batches, count):
            predicted = model.heads["basic"](model.shared(images.to(device, non_blocking=True)))
            truth = points.to(device, non_blocking=True)
            misses = (predicted.view_as(truth) - truth).norm(dim=-1)
            loss = (misses.sum(-1) / faces.schemes["68"].eye_distance(truth, pupils=True)).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        loss.item()
    return steps * batch_size / (time.perf_counter() - began)
