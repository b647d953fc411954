"""The examples of the first release's manual run unchanged."""

import csv
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facebench import load_dataset
from facebench.schemes import find_scheme


@pytest.fixture(autouse=True)
def examples(tmp_path):
    shutil.copytree(Path(__file__).with_name("examples"), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(("file", "method"), [("tiny.py", "tiny"), ("dlib_plugin.py", "dlib")])
def test_a_method(cli, file, method):
    assert f"{method}: conforms" in cli("conform", "--plugin", file, method).out
    words = [f"plugins=[{file}]", f"method={method}", "dataset=synthetic", "budget=smoke"]
    assert "challenging" in cli("run", *words).out


def test_the_dataset_and_metric(tmp_path, cli):
    faces = load_dataset("synthetic").take(range(6))
    for row, (image, points) in enumerate(zip(faces.images, faces.points["68"], strict=True)):
        folder = tmp_path / "data/mine" / ("train" if row < 4 else "test")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.read()[0]).save(folder / f"{row}.png")
        np.save(folder / f"{row}.npy", points)
    cli("run", "plugins=[dataset_and_metric.py]", "method=mean_shape", "dataset=mine")
    cli("report")
    with (tmp_path / "report/summary.csv").open() as file:
        assert min(float(row["nme_mouth"]) for row in csv.DictReader(file)) > 0


def test_the_table(tmp_path, cli):
    (tmp_path / "tables").mkdir()
    shutil.move("crop_size.yaml", "tables")
    cli("reproduce", "tables/crop_size.yaml", "budget=smoke")
    cli("report", "runs", "--tables", "tables")
    with (tmp_path / "report/tables/crop_size.csv").open() as file:
        assert [row["source"] for row in csv.DictReader(file)] == ["ours"] * 4


def test_the_notebook(tmp_path, capsys):
    runpy.run_path("notebook.py")
    assert "the first is better" in capsys.readouterr().out
    assert (tmp_path / "ced.pdf").stat().st_size > 1000


def test_the_scheme():
    assert find_scheme("five.yaml").mirror == [1, 0, 2, 4, 3]
