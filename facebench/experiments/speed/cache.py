"""The first build of the face cache."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from facebench.datasets.faces import Faces
from facebench.experiments.speed.measure import Bench, Row, seconds
from facebench.experiments.speed.usual_loop import CROP
from facebench.formats.images import ImageFile, ImageSource
from facebench.geometry import Array, box_side, extent
from facebench.pipeline.bank import FaceBank
from facebench.pipeline.cache import draft_shrink


def first_cache(bench: Bench) -> Iterator[Row]:
    """On the challenging subset's images as they are, and enlarged to HELEN's size of face."""
    faces = bench.faces("test")
    faces = faces.take(np.flatnonzero(faces.subsets == "challenging")[: bench.steps(135)])
    yield _timed("original", faces, np.ones(len(faces)), bench.scratch)
    scales = np.clip(550 / box_side(faces.boxes), 1, 3)
    yield _timed("enlarged to faces of 550 px", faces, scales, bench.scratch)


def _timed(name: str, faces: Faces, scales: Array, folder: Path) -> Row:
    paths = [folder / f"{row}.jpg" for row in range(len(faces))]
    for path, image, scale in zip(paths, faces.images, scales, strict=True):
        if (scales == 1).all() and isinstance(image, ImageFile):
            shutil.copyfile(image.path, path)
        else:
            cv2.imwrite(str(path), cv2.resize(image.read()[0], None, fx=scale, fy=scale))
    images: list[ImageSource] = [ImageFile(path, upright=False) for path in paths]
    points, boxes = faces.points["68"] * scales[:, None, None], faces.boxes * scales[:, None]

    def build() -> FaceBank:
        shutil.rmtree(os.environ["FACEBENCH_CACHE"], ignore_errors=True)
        for path in paths:
            path.touch()  # So that its content is hashed again.
        copies = replace(faces, images=images, points={"68": points}, boxes=boxes)
        return FaceBank([copies], [faces.schemes["68"]], CROP, torch.device("cpu"))

    shrinks = [draft_shrink(step) for step in build().canvas.frame(extent(points)).step]

    def decode_alone() -> None:
        with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
            list(pool.map(lambda image, shrink: image.decode(shrink)[1], images, shrinks))

    def read_each() -> None:
        for path in paths:
            cv2.imread(str(path))

    ours, plain, limit = (len(faces) / seconds(each) for each in (build, read_each, decode_alone))
    return Row(
        f"First cache build, {name}",
        f"{ours:.0f} faces/s",
        f"cv2.imread, {plain:.0f}",
        ours / plain,
        f"{ours / limit:.0%} of decoding alone on all cores ({limit:.0f} faces/s)",
    )
