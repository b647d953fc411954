"""The first build of the face cache."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from facebench.datasets.faces import Faces
from facebench.datasets.images import ImageFile
from facebench.experiments.speed.measure import Bench, Row, seconds
from facebench.geometry import Crop, box_side
from facebench.pipeline.batches import FaceBank


def first_cache(bench: Bench) -> Iterator[Row]:
    """On the challenging subset's images as they are, and enlarged to HELEN's size of face."""
    faces = bench.faces("test")
    faces = faces.take(np.flatnonzero(faces.subsets == "challenging")[: bench.steps(135)])
    for name, side in (("original", None), ("enlarged to faces of 550 px", 550)):
        scales = (
            np.ones(len(faces)) if side is None else np.clip(side / box_side(faces.boxes), 1, 3)
        )
        paths = [bench.scratch / f"{side}-{row}.jpg" for row in range(len(faces))]
        for path, image, scale in zip(paths, faces.images, scales, strict=True):
            if side is None and isinstance(image, ImageFile):
                shutil.copyfile(image.path, path)
            else:
                cv2.imwrite(str(path), cv2.resize(image.read()[0], None, fx=scale, fy=scale))
        copies = replace(
            faces,
            images=[ImageFile(path, upright=False) for path in paths],
            points={"68": faces.points["68"] * scales[:, None, None]},
            boxes=faces.boxes * scales[:, None],
        )

        def build(copies: Faces = copies, paths: list[Path] = paths) -> None:
            shutil.rmtree(os.environ["FACEBENCH_CACHE"], ignore_errors=True)
            for path in paths:
                path.touch()  # With the fresh `Faces` below, its content is hashed again.
            FaceBank(
                replace(copies),
                [copies.schemes["68"]],
                Crop(50, 1.2, True, False),
                torch.device("cpu"),
            )

        def read_each(paths: list[Path] = paths) -> None:
            for path in paths:
                cv2.imread(str(path))

        ours, plain = (len(faces) / seconds(action, 3) for action in (build, read_each))
        yield Row(
            f"First cache build, {name}",
            f"{ours:.0f} faces/s",
            f"cv2.imread, {plain:.0f}",
            ours / plain,
        )
