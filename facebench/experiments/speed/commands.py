"""Whole commands, and their growth with the size of the data."""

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

from facebench.experiments.speed.measure import Bench, Row
from facebench.formats.predictions import write_predictions
from facebench.formats.pts import format_pts
from facebench.geometry import Crop
from facebench.pipeline.crop import cut
from facebench.records.training import read_training, write_training
from facebench.tools.archive import archive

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


def commands(bench: Bench) -> Iterator[Row]:
    faces = bench.faces("test")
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
        write_training(
            copy, replace(read_training(kept), code=f"{n // 5:06}", seed=n % 5).identified()
        )
    for name, folder in (("1 run", runs), (f"{count} runs", many)):
        seconds, _ = process("report", folder, "--out", folder / "report")
        yield Row(f"report, {name}", f"{seconds:.1f} s")


def growth(bench: Bench) -> Iterator[Row]:
    """Copies of the training faces, as a `folder` dataset of 300-W's size and of ten times that."""
    faces = bench.faces("train").few(100)
    crop, sources = Crop(256, 1.8), bench.scratch / "sources"
    sources.mkdir()
    frames = crop.frame(faces.boxes)
    points = frames.to_crop(faces.points["68"])
    for row, image in enumerate(faces.images):
        cv2.imwrite(
            str(sources / f"{row}.jpg"), cut(image.read()[0], crop.frame(faces.boxes[row]), crop)
        )
        (sources / f"{row}.pts").write_text(format_pts(points[row] + 1))

    def linked(folder: Path, count: int, suffixes: tuple[str, ...], rows: range) -> Path:
        folder.mkdir(parents=True)
        for n, suffix in product(range(count), suffixes):
            (folder / f"{n}{suffix}").hardlink_to(sources / f"{rows[n % len(rows)]}{suffix}")
        return folder

    for count in map(bench.steps, (3148, 31480)):
        root = bench.scratch / f"train{count}"
        linked(root / "train", count, (".jpg", ".pts"), range(80))
        linked(root / "test", count // 5 + 1, (".jpg", ".pts"), range(80, len(faces)))
        settings = ["method.steps=20", "method.center_steps=0", f"runs={root}/runs"]
        took, peak = process("run", "dataset=folder", f"dataset.root={root}", *settings)
        yield Row(
            f"MCNet run of 20 steps with an empty cache, {count} faces",
            f"{took:.1f} s, {peak:.0f} MiB",
        )
    for count in map(bench.steps, (10_000, 100_000)):
        root, file = (
            linked(bench.scratch / f"score{count}", count, (".pts",), range(len(faces))),
            bench.scratch / "large.csv",
        )
        noise = np.random.default_rng(0).normal(0, 2, (count, 68, 2))
        write_predictions(file, [*map(str, range(count))], np.resize(points, noise.shape) + noise)
        took, peak = process("score", file, "--dataset", "folder", "--root", root)
        yield Row(f"score, {count} faces", f"{took:.1f} s, {peak:.0f} MiB")
