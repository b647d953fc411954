import errno
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from label_files import WRITERS, put, put_image, shape, table

from facebench import FacebenchError, load_dataset, score
from facebench.files import reading
from facebench.formats import landmarks
from facebench.formats.landmarks import read_entries
from facebench.formats.predictions import read_predictions
from facebench.formats.pts import format_pts


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_serves_as_labels_with_a_gap_and_as_predictions(tmp_path, name):
    truth = {"a.jpg": shape(0), "b.jpg": shape(1)}
    predicted = put(
        tmp_path / name, WRITERS[name]({n: np.add(p, [3, -4]) for n, p in truth.items()})
    )
    truth["b.jpg"][5] = np.nan
    put(tmp_path / "faces" / name, WRITERS[name](truth))
    for row, image in enumerate(truth):
        put_image(tmp_path / "faces" / image, row)

    faces = load_dataset("folder", root="faces")
    assert faces.ids == ["a", "b"]
    np.testing.assert_allclose(faces.points["68"], list(truth.values()))
    eyes = np.array([np.linalg.norm(p[36] - p[45]) for p in truth.values()])
    assert score(predicted, "folder", root="faces").get().errors == pytest.approx(500 / eyes)


@given(points=arrays(float, (68, 2), elements=st.floats(-1e5, 1e5)))
def test_every_reader_returns_the_numbers_that_were_written(tmp_path_factory, points):
    folder = tmp_path_factory.getbasetemp()
    for name, write in WRITERS.items():
        (entry,) = read_entries(put(folder / name, write({"a.jpg": points})))
        assert entry.name == "a.jpg" and np.array_equal(entry.points, points)


def test_one_pts_file_is_a_prediction(tmp_path):
    ((name, points),) = read_predictions(put(tmp_path / "a.pts", format_pts(shape(0) + 1)))
    assert name == "a.pts" and points == pytest.approx(shape(0))


def test_named_columns_and_dlibs_box(tmp_path):
    text = "image_id,left_eye_x,left_eye_y,nose_y,nose_x\na.jpg,1,2,4,3"
    assert read_entries(put(tmp_path / "a.csv", text))[0].points.tolist() == [[1, 2], [3, 4]]
    (entry,) = read_entries(put(tmp_path / "a.xml", WRITERS["dlib.xml"]({"a": shape(0)})))
    assert entry.box.tolist() == [1, 2, 10, 21]


def test_two_sets_of_points_are_not_guessed_between(tmp_path):
    others = [f"true_{axis}{i}" for i in range(68) for axis in "xy"]
    path = put(tmp_path / "a.csv", table({"a": shape(0)}, column="pred_{axis}{i}", more=others))
    with pytest.raises(FacebenchError, match="'true_' and 'pred_'"):
        read_entries(path)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.pkl", "", "a Python pickle"),
        ("a.npy", "", "a NumPy array without ids"),
        ("a.mat", "", "a MATLAB file"),
        ("a.json", json.dumps([{"id": 1, "data": {}, "annotations": []}]), "Label Studio's JSON"),
        ("a.json", json.dumps([[[1, 2], [3, 4]]]), "JSON without ids"),
        ("a.xml", "<annotations><image/></annotations>", "CVAT's XML"),
    ],
)
def test_another_kind_of_file_is_named_as_predictions_and_as_labels(tmp_path, name, content, kind):
    path = put(tmp_path / "faces" / name, content)
    with pytest.raises(FacebenchError, match=f"it is {kind}.*facebench reads CSV"):
        score(path, "synthetic")
    with pytest.raises(FacebenchError, match=f"(?s)facebench reads CSV.*{kind}"):
        load_dataset("folder", root="faces")


def test_the_limit_on_points_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(landmarks, "MAX_POINTS", 100)
    with pytest.raises(FacebenchError, match="limit of 100 points"):
        read_entries(put(tmp_path / "a.csv", table({"a": shape(0), "b": shape(1)})))


def test_a_lack_of_memory_is_named():
    with pytest.raises(FacebenchError, match=r"a\.csv.*out of memory"), reading("a.csv", "CSV"):
        bytes(2**60)


def test_a_file_size_limit_is_named_and_the_old_file_is_kept(tmp_path):
    pytest.importorskip("resource")
    put(tmp_path / "a.npy", "old")
    program = """
import resource, numpy, pathlib
from facebench.files import writing
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
with writing(pathlib.Path("a.npy")) as partial:
    numpy.save(partial, numpy.zeros(10**5))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f"[Errno {errno.EFBIG}] the file-size limit" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["coco.json", "records.json", "mapping.json"])
def test_numbers_that_json_holds_as_text_are_read(tmp_path, name):
    text = WRITERS[name]({"a.jpg": shape(0)}).replace('"image_id"', '"iscrowd": 0, "image_id"')
    as_text = json.dumps(json.loads(text, parse_float=str, parse_int=str))
    ((_, points),) = read_predictions(put(tmp_path / name, as_text))
    assert np.array_equal(points, shape(0))
