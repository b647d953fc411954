"""Photographs, folders and video, with a plug-in detector."""

import csv
import io

import cv2
import numpy as np
import pytest
from painted import CornerAligner, corners, painted, register_patch_detector
from PIL import Image

import facebench
from facebench import FacebenchError
from facebench.formats.predictions import read_predictions
from facebench.inference.tracking import DETECT_EVERY, Tracker
from facebench.inference.video import Video, writing_clip

LEFT, RIGHT = np.array([40.0, 120, 100, 180]), np.array([200.0, 60, 250, 110])
PREDICT = ["predict", "swift", "--detector", "patches"]


@pytest.fixture
def detections():
    return register_patch_detector()


@pytest.fixture
def model(detections, monkeypatch):
    """It also stands in for the model that `predict` loads."""
    model = CornerAligner()
    model.detector_name = "patches"
    monkeypatch.setattr("facebench.cli.predict.load_model", lambda *_, **__: model)
    return model


def ids(shown):
    return [row["id"] for row in csv.DictReader(io.StringIO(shown.out))]


def save(path, *boxes):
    path.parent.mkdir(exist_ok=True, parents=True)
    Image.fromarray(painted(*boxes)).save(path)


def test_an_image_alone_gives_every_face_from_left_to_right_in_one_batch(model):
    wanted = np.array([corners(LEFT), corners(RIGHT)])
    assert model(painted(RIGHT, LEFT)) == pytest.approx(wanted, abs=1.5)
    assert model.batches[0] == 2
    palette = Image.fromarray(painted(RIGHT, LEFT)).quantize()
    assert model(palette) == pytest.approx(wanted, abs=1.5)
    assert model(painted()).shape == (0, 4, 2)


def test_a_photograph_turned_by_exif_is_read_as_a_viewer_shows_it(model):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(painted(LEFT))).save("turned.jpg", exif=exif, quality=95)
    assert model("turned.jpg")[0] == pytest.approx(corners(LEFT), abs=1.5)


def test_a_detector_that_gives_other_than_corners_is_refused():
    @facebench.register_detector("sizes")
    class Sizes(facebench.Detector):
        def detect(self, image):
            return [[100, 100, 50, 50]]

    with pytest.raises(FacebenchError, match=r"Sizes\.detect must give"):
        facebench.load_model("swift", detector="sizes")(painted())


def test_a_folder_goes_on_past_an_unreadable_file(model, cli, tmp_path):
    save(tmp_path / "in/a.png", LEFT)
    save(tmp_path / "in/a.jpg", LEFT)
    save(tmp_path / "in/deep/two.png", LEFT, RIGHT)
    save(tmp_path / "in/nobody.png")
    for name in ("broken.jpg", "broken clip.mp4", "notes.txt"):
        (tmp_path / "in" / name).write_text("hello")
    shown = cli(*PREDICT, "in", "in/a.png", "--draw", "drawn", status=1)
    assert ids(shown) == ["a.jpg", "a.png", "deep/two#1", "deep/two#2"]
    for said in ("broken.jpg: cannot", "clip.mp4: cannot", "nobody.png: no face", "2 of 6 files"):
        assert said in shown.err
    assert (np.asarray(Image.open("drawn/deep/two.png")) != painted(LEFT, RIGHT)).any()
    assert "would be overwritten" in cli(*PREDICT, "in", "--draw", "in", status=1).err


def test_no_face_gives_an_empty_result_and_labels_are_never_replaced(model, cli, tmp_path):
    save(tmp_path / "nobody.png")
    assert ids(cli(*PREDICT, "nobody.png")) == []
    cli(*PREDICT, "nobody.png", "--output", "out.json")
    assert (tmp_path / "out.json").read_text().strip() == "{}"
    save(tmp_path / "in/one.png", LEFT)
    (tmp_path / "in/one.pts").write_text("labels")
    assert "replace the labels" in cli(*PREDICT, "in", "--output", "in", status=1).err


def test_faces_keep_their_numbers_and_are_detected_only_now_and_then(model, detections):
    tracker = Tracker(model)
    for frame in range(2 * DETECT_EVERY):
        rising, sinking = LEFT - [0, frame, 0, frame], np.add(RIGHT, [0, 2 * frame, 0, 2 * frame])
        faces = tracker(painted(rising, sinking))
        assert faces[1] == pytest.approx(corners(rising), abs=1.5)
        assert faces[2] == pytest.approx(corners(sinking), abs=1.5)
    assert len(detections) == 2


def test_a_lost_face_ends_at_once_and_gets_its_number_back(model):
    tracker = Tracker(model)
    scenes = [[LEFT], [LEFT], [], [RIGHT], [LEFT]]
    assert [list(tracker(painted(*boxes))) for boxes in scenes] == [[1], [1], [], [2], [1]]


def test_a_video_gives_an_id_for_each_face_and_an_annotated_clip(model, cli, tmp_path):
    with writing_clip(tmp_path / "clip.avi", 12) as add:
        for frame in range(20):
            add(painted(np.add(LEFT, [2 * frame, 0, 2 * frame, 0])))
    cli(*PREDICT, "clip.avi", "--output", "points.npz", "--draw", "drawn.mp4")
    found = dict(read_predictions(tmp_path / "points.npz"))
    assert list(found) == [f"clip/{frame:06}#1" for frame in range(20)]
    assert found["clip/000010#1"] == pytest.approx(corners(np.add(LEFT, [20, 0, 20, 0])), abs=1.5)
    drawn = Video(tmp_path / "drawn.mp4")
    frames = list(drawn)
    assert (len(frames), drawn.rate) == (20, 12)
    assert cv2.absdiff(frames[0][..., 0], frames[0][..., 2]).max() > 20  # Orange on grey.

    content = (tmp_path / "clip.avi").read_bytes()
    (tmp_path / "cut.avi").write_bytes(content[: len(content) * 2 // 3])
    shown = cli(*PREDICT, "cut.avi", status=1)
    assert "of its 20 frames" in shown.err and 0 < len(ids(shown)) < 20
