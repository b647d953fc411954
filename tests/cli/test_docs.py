"""The manual's examples run as they are written."""

import csv

import numpy as np
from helpers import ROOT, doc_block
from PIL import Image

from facebench import load_dataset, load_model
from facebench.evaluation.metrics import landmark_errors


def test_the_notebook_example(tmp_path, capsys):
    exec(doc_block("protocols.md", "python"), {})
    assert "the first is better" in capsys.readouterr().out
    assert (tmp_path / "ced.pdf").stat().st_size > 1000


def test_the_dataset_and_metric_example(tmp_path, cli):

    faces = load_dataset("synthetic").take(range(6))
    for row, (image, points) in enumerate(zip(faces.images, faces.points["68"], strict=True)):
        folder = tmp_path / "data/mine" / ("train" if row < 4 else "test")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.read()[0]).save(folder / f"{row}.png")
        np.save(folder / f"{row}.npy", points)
    (tmp_path / "é.py").write_text(doc_block("extending.md", "python"))
    cli("run", "plugins=[é.py]", "method=mean_shape", "dataset=mine")
    cli("report")
    with (tmp_path / "report/summary.csv").open() as file:
        assert all(float(row["nme_mouth"]) > 0 for row in csv.DictReader(file))


def test_the_released_weights_find_a_real_face(real):
    faces = load_dataset("300w", root=real("300w"), boxes="ground_truth").few(10)
    for name in ("swift", "mcnet"):
        model = load_model(ROOT / f"results/weights/{name}.safetensors")
        errors = landmark_errors(
            model.on_faces(faces), faces.points["68"], faces.schemes["68"], "inter_ocular"
        )
        assert errors.mean() < 6
