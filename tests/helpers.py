"""Stand-in datasets in the official formats, filled with synthetic faces, and other helpers."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import savemat

import facebench
from facebench import load_dataset, plugins
from facebench.config.recipes import merged, recipe
from facebench.config.spec import Budget, RunSpec
from facebench.formats.predictions import write_predictions
from facebench.formats.pts import format_pts
from facebench.geometry import extent
from facebench.registry import METHODS, METRICS

ROOT = Path(__file__).parents[1]
PARTS = ("afw", "helen/trainset", "lfpw/trainset", "helen/testset", "lfpw/testset", "ibug")


def doc_block(page, language, index=0):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)[index]


def forget_plugins(folder):
    """As if the next command ran in a new process."""
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__dict__", {}).get("__spec__")
        places = (
            [spec.origin, *getattr(spec.submodule_search_locations, "_path", [])] if spec else []
        )
        if name.startswith("facebench_plugin_") or any(str(folder) in str(p) for p in places):
            del sys.modules[name]
    METHODS.added.clear()
    METRICS.added.clear()
    plugins._source.cache_clear()
    plugins._parsed.cache_clear()
    importlib.invalidate_caches()


def command(*words):
    return [sys.executable, "-m", "facebench", *map(str, words)]


def run_process(*words, **environment):
    env = os.environ | environment
    return subprocess.run(command(*words), capture_output=True, text=True, env=env, check=False)


def spec(method, runs, settings=None, dataset=None, **options):
    return RunSpec(
        merged(recipe(METHODS, method), settings or {}),
        dataset or {"name": "synthetic"},
        Budget("smoke", 48, 4),
        runs=runs,
        **options,
    )


def batch_of(truth, scheme):
    """A batch with these (faces, points, 2) labels, all of them placed, and no images."""
    mask, distances = truth.new_ones(truth.shape[:2]).bool(), scheme.eye_distance(truth)
    labels = [{scheme.name: values} for values in (truth, mask, distances)]
    return facebench.Batch(None, *labels, "inter_ocular")


def write_folder(root, train, test, suffix="png"):
    """Synthetic faces as a `folder` dataset of 68 points. Return them, the training faces first."""
    faces = load_dataset("synthetic").take(range(train + test))
    for row, (image, points) in enumerate(zip(faces.images, faces.points["68"], strict=True)):
        folder = root / ("train" if row < train else "test")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.read()[0]).save(folder / f"{row}.{suffix}")
        (folder / f"{row}.pts").write_text(format_pts(points + 1))
    return faces


def write_300w(root, per_part=4):
    """Return the true 0-based labels and detector boxes by id."""
    faces, truth = load_dataset("synthetic", "train"), {}
    (root / "Bounding Boxes").mkdir(parents=True)
    for index, part in enumerate(PARTS):
        (root / part).mkdir(parents=True)
        rows = []
        for n in range(per_part):
            row = index * per_part + n
            stem = f"image_{n:04}" if part.startswith("lfpw") else f"{index}{n // 2}_{n % 2 + 1}"
            points, box = faces.points["68"][row], faces.boxes[row]
            Image.fromarray(faces.images[row].read()[0]).save(root / part / f"{stem}.png")
            (root / part / f"{stem}.pts").write_text(format_pts(points + 1))
            boxes = {"bb_detector": box + 1, "bb_ground_truth": extent(points) + 1}
            rows.append({"imgName": f"{stem}.jpg"} | boxes)
            truth[f"{part}/{stem}"] = {"68": points, "84": faces.points["84"][row], "box": box}
        write_boxes(root, part, rows)
    return truth


def write_boxes(root, part, rows):
    path = root / "Bounding Boxes" / f"bounding_boxes_{part.replace('/', '_')}.mat"
    savemat(path, {"bounding_boxes": np.array(rows, object)})


def write_cofw(path, tag, images, labels, boxes):
    """A v7.3 file by an independent library. Labels are (faces, 87); all is 1-based."""
    import hdf5storage

    cells = np.empty((len(images), 1), object)
    for row, image in enumerate(images):
        cells[row, 0] = image
    path.parent.mkdir(parents=True, exist_ok=True)
    content = {f"Is{tag}": cells, f"phis{tag}": labels, f"bboxes{tag}": boxes}
    hdf5storage.savemat(str(path), content, format="7.3", store_python_metadata=False)


def write_synthetic_cofw(root, counts=(24, 8)):
    for split, tag, count in zip(("train", "test"), ("Tr", "T"), counts, strict=True):
        faces = load_dataset("synthetic", split).take(range(count))
        points = faces.points["29"] + 1
        flags = np.tile(np.arange(29) % 4 == 0, (count, 1))
        tight = extent(points)
        boxes = np.hstack([tight[:, :2] - 10, tight[:, 2:] - tight[:, :2] + 20])
        boxes[:, :2] += 25 * (split == "train")  # As loose as the official training boxes.
        images = [image.read()[0] for image in faces.images]
        labels = np.hstack([points[..., 0], points[..., 1], flags])
        write_cofw(root / f"COFW_{split}_color.mat", tag, images, labels, boxes)


def write_menpo(root, truth, flat=False, version=3, swap=False):
    """Version 3 is what the menpo package writes; version 2 is that file's one group."""
    from menpo.io import export_landmark_file
    from menpo.shape import PointCloud

    for face, labels in truth.items():
        part, _, stem = face.rpartition("/")
        name = "_".join(word.upper() if i == 0 else word for i, word in enumerate(part.split("/")))
        folder = root / ("" if flat else f"annotations/{name}") / "gt_projected_image_space"
        folder.mkdir(parents=True, exist_ok=True)
        path, points = folder / f"{stem}.ljson", labels["84"]
        export_landmark_file(PointCloud(points if swap else points[:, ::-1]), path, overwrite=True)
        if version == 2:
            (group,) = json.loads(path.read_text())["groups"].values()
            path.write_text(json.dumps(group | {"version": 2}))


def noisy_predictions(path=None, spread=1.0, seed=0):
    """The synthetic test faces' labels with noise."""
    faces = load_dataset("synthetic", images=False)
    truth = faces.points["68"]
    points = (truth + np.random.default_rng(seed).normal(0, spread, truth.shape)).round(3)
    if path:
        write_predictions(path, faces.ids, points)
    return faces.ids, points
