"""A detector as a dataset's source of boxes."""

import json

import numpy as np
import pytest
from helpers import doc_block, spec
from PIL import Image

import facebench
from facebench.config.spec import TestSpec
from facebench.engine.detected import MISSED, match
from facebench.engine.loader import Loader
from facebench.engine.run import run
from facebench.notes import describe
from facebench.records.training import read_training

CENTRE = [30, 30, 100, 105]


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Registers `moody`, which misses about a quarter of the images and always sees a corner."""
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path / "cache"))
    seen = []

    @facebench.register_detector("moody")
    class Moody(facebench.Detector):
        def detect(self, image):
            seen.append(image.sum() % 4 > 0)
            return [[0, 0, 12, 12], CENTRE] if seen[-1] else [[0, 0, 12, 12]]

    return seen


def test_labels_say_whose_a_box_is_but_never_choose_the_better_one():
    labelled = np.array([[10.0, 10, 50, 50], [35, 10, 75, 50], [200, 200, 220, 220]])
    neighbour, loose, exact, huge = (
        [28, 5, 76, 52],
        [4, 0, 54, 55],
        labelled[0],
        [150, 150, 300, 300],
    )
    boxes = match(labelled, np.array([neighbour, loose, exact, huge]))
    assert boxes.tolist() == [loose, neighbour, MISSED.tolist()]
    assert (match(labelled, np.zeros((0, 4))) == MISSED).all()


def test_a_missed_face_is_a_failure_and_has_no_prediction(calls, cli):
    words = ["swift", "--dataset", "synthetic", "--boxes", "moody"]
    rows = json.loads(cli("evaluate", *words, "--json").out)
    whole = next(row for row in rows if row["subset"] == "full")
    found = Loader().test(TestSpec({"name": "synthetic"}, "moody")).has_box
    assert whole["boxes"] == "moody" and whole["faces"] == len(calls)
    assert 0.5 * len(calls) < found.sum() <= sum(calls) < len(calls)
    assert whole["found"] == pytest.approx(100 * found.mean(), abs=0.01)
    assert whole["failure_rate"] >= 100 - whole["found"] - 0.01
    assert len(cli("predict", *words).out.splitlines()) == 1 + found.sum()
    assert "moody" in cli("list").out
    boxes = facebench.load_dataset("synthetic", boxes="moody").boxes
    assert boxes[found].tolist() == [CENTRE] * found.sum()


def test_missed_training_faces_drop_out_and_are_counted(calls, tmp_path):
    folders = run(spec("mean_shape", tmp_path / "runs", boxes="moody"))
    training = read_training(folders[0].parents[1])
    offered = len(facebench.load_dataset("synthetic", "train").few(48))
    missed = offered - training.faces - training.validation_faces
    assert missed > 0 and training.boxes == "moody"
    assert f"moody missed {missed} of {offered} training faces" in describe(training.notes)


def test_the_manuals_detector(tmp_path, cli):
    pytest.importorskip("dlib")
    (tmp_path / "hog.py").write_text(doc_block("predicting.md", "python", 1))
    Image.new("RGB", (90, 90)).save("blank.png")
    shown = cli("predict", "swift", "blank.png", "--plugin", "hog.py", "--detector", "hog")
    assert "no face found" in shown.err


def test_detections_are_cached_and_a_damaged_entry_is_made_again(calls, tmp_path):
    def boxes():
        return Loader().test(TestSpec({"name": "synthetic"}, "moody"), 3).faces.boxes

    first, count = boxes(), len(calls)
    assert np.array_equal(boxes(), first) and len(calls) == count
    entry = min((tmp_path / "cache/detections").rglob("*.json"))
    entry.write_text(entry.read_text().replace("12.0", "99.0"))
    assert np.array_equal(boxes(), first) and len(calls) == count + 1
