"""The face cache, whole commands, and growth with the size of the data."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from facebench.experiments.speed.measure import Bench, Row, seconds

from facebench.datasets.faces import Faces
from facebench.datasets.images import ImageFile
from facebench.datasets.pts import format_pts
from facebench.evaluation.prediction_files import write_predictions
from facebench.geometry import Crop, box_side
from facebench.pipeline.batches import FaceBank
from facebench.pipeline.crop import cut
from facebench.records.store import archive
from facebench.records.training import read_training, write_training

PEAK = """
import sys
from facebench.cli.main import main
try:
    sys.exit(main(sys.argv[1:]))
finally:
    own = [line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")]
    print(own[0], file=sys.stderr)
"""


def process(*words: object) -> tuple[float, float]:
    """The seconds and peak MiB of a whole `facebench` process. Linux only."""
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", PEAK, *map(str, words)], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024


def first_cache(bench: Bench) -> Iterator[Row]:
    """On the challenging subset's images as they are, and enlarged to HELEN's size of face."""
    faces = bench.loader.faces({"name": bench.dataset}, "test", None, None)[1]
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
                path.touch()  # So that its content is hashed again.
            FaceBank(
                copies, [copies.schemes["68"]], Crop(50, 1.2, True, False), torch.device("cpu")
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


def commands(bench: Bench) -> Iterator[Row]:
    faces = bench.loader.faces({"name": bench.dataset}, "test", None, None)[1]
    file, runs, many = (bench.scratch / name for name in ("p.csv", "few", "many"))
    write_predictions(
        file,
        faces.ids,
        faces.points["68"] + np.random.default_rng(0).normal(0, 2, (len(faces), 68, 2)),
    )
    score = ["score", file, "--dataset", bench.dataset]
    for name, words in (
        ("--help", ["--help"]),
        ("list", ["list"]),
        (f"score, {len(faces)} faces", score),
    ):
        yield Row(name, f"{min(process(*words)[0] for _ in range(3)):.2f} s")

    run = bench.train("mcnet", {"steps": 2, "center_steps": 0}).folder
    process("evaluate", run)
    kept, count = archive(run, runs), bench.steps(500)
    for n in range(count):
        copy = shutil.copytree(kept, many / str(n))
        write_training(copy, replace(read_training(kept), family=f"{n // 5:06}", seed=n % 5))
    for name, folder in (("1 run", runs), (f"{count} runs", many)):
        yield Row(
            f"report, {name}", f"{process('report', folder, '--out', folder / 'report')[0]:.1f} s"
        )


def growth(bench: Bench) -> Iterator[Row]:
    """Copies of the training faces, as a `folder` dataset of 300-W's size and of ten times that."""
    faces = bench.loader.faces({"name": bench.dataset}, "train", None, None)[1].few(100)
    crop, sources = Crop(256, 1.8), bench.scratch / "sources"
    sources.mkdir()
    frames = crop.frame(faces.boxes)
    points = frames.to_crop(faces.points["68"])
    for row, image in enumerate(faces.images):
        cv2.imwrite(
            str(sources / f"{row}.jpg"), cut(image.read()[0], crop.frame(faces.boxes[row]), crop)
        )
        (sources / f"{row}.pts").write_text(format_pts(points[row] + 1))

    def linked(folder: Path, count: int, suffixes: tuple[str, ...]) -> Path:
        folder.mkdir(parents=True)
        for n, suffix in product(range(count), suffixes):
            (folder / f"{n}{suffix}").hardlink_to(sources / f"{n % len(faces)}{suffix}")
        return folder

    for count in map(bench.steps, (3148, 31480)):
        root = bench.scratch / f"train{count}"
        for split, size in (("train", count), ("test", count // 5 + 1)):
            linked(root / split, size, (".jpg", ".pts"))
        settings = ["method.steps=20", "method.center_steps=0", f"runs={root}/runs"]
        took, peak = process("run", "dataset=folder", f"dataset.root={root}", *settings)
        yield Row(
            f"MCNet run of 20 steps with an empty cache, {count} faces",
            f"{took:.1f} s, {peak:.0f} MiB",
        )
    for count in map(bench.steps, (10_000, 100_000)):
        root, file = (
            linked(bench.scratch / f"score{count}", count, (".pts",)),
            bench.scratch / "large.csv",
        )
        noise = np.random.default_rng(0).normal(0, 2, (count, 68, 2))
        write_predictions(file, [*map(str, range(count))], np.resize(points, noise.shape) + noise)
        took, peak = process("score", file, "--dataset", "folder", "--root", root)
        yield Row(f"score, {count} faces", f"{took:.1f} s, {peak:.0f} MiB")
