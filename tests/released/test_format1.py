"""Files that the first release wrote, from synthetic faces, still predict and report the same."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from facebench import load_dataset, load_model, load_plugins

HERE = Path(__file__).parent
SAMPLES = HERE / "format1"


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.filterwarnings("ignore:.*trained these weights")
@pytest.mark.parametrize(
    ("pattern", "method"),
    [
        ("runs/swift-*", "swift"),
        ("runs/tiny-*/weights.safetensors", "tiny"),
        ("half.safetensors", "swift"),
        ("swift.onnx", "swift"),
    ],
)
def test_a_model_predicts_as_it_did(pattern, method):
    load_plugins([HERE / "examples/tiny.py"])
    (path,) = SAMPLES.glob(pattern)
    model = load_model(path)
    assert model.crop.padding == "mirror"
    points = model.on_faces(load_dataset("synthetic").take([0, 1]))
    wanted = json.loads((SAMPLES / "points.json").read_text())[method]
    assert points[:, ::6] == pytest.approx(np.array(wanted), abs=0.02)


def test_records_report_as_they_did(cli, tmp_path):
    assert "left out" not in cli("report", SAMPLES / "runs").err
    found, wanted = (read_csv(folder / "summary.csv") for folder in (tmp_path / "report", SAMPLES))
    assert len(found) == len(wanted)
    for row, released in zip(found, wanted, strict=True):
        # The count of training faces now leaves out the held-out ones.
        for column in released.keys() - {"train_faces", "notes"}:
            assert row[column] == released[column], column
        assert "synthetic" in row["notes"]
