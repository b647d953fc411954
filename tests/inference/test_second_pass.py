import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from painted import CornerAligner, corners, painted
from PIL import Image

from facebench import Crop, FacebenchError, load_dataset, load_model
from facebench.evaluation.metrics import landmark_errors
from facebench.geometry import Frame, extent
from facebench.inference.second_pass import Window
from facebench.pipeline.crop import cut

FACE = np.array([120.0, 90, 180, 150])
GROWTH = {"tight": [0, 0, 0, 0], "forehead": [0, -0.3, 0, 0], "head": [-0.2, -0.55, 0.2, 0.1]}


def grown(boxes, kind):
    return boxes + np.tile(boxes[..., 2:] - boxes[..., :2], 2) * GROWTH[kind]


def nme(points, faces):
    errors = landmark_errors(points, faces.points["68"], faces.schemes["68"], "inter_ocular")
    return errors.mean()


@given(st.floats(-3, 3), st.floats(0.6, 9), st.floats(0.8, 1.25), st.booleans())
def test_a_spot_lands_where_a_turned_window_says(angle, step, stretch, quick):
    window = Window(Frame(np.array([401.3, 398.8]), np.array([step, step * stretch])), angle)
    wanted = np.array([[17.2, 12.6]])
    (x, y), (rows, columns) = window.to_image(wanted)[0], np.ogrid[:800, :800]
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * (2.5 * step) ** 2))
    image = np.dstack([spot.round().astype(np.uint8)] * 3)
    weights = cut(image, window.frame, Crop(32, grey=True), angle, quick)[..., 0].astype(float)
    centroid = [weights.sum(axis) @ np.arange(32) / weights.sum() for axis in (0, 1)]
    assert centroid == pytest.approx(wanted[0], abs=0.08)


@pytest.mark.parametrize(("kind", "degrees"), [("forehead", 0), ("head", 0), ("tight", 35)])
def test_points_that_disagree_with_the_box_are_cropped_again(kind, degrees):
    model, image, box = CornerAligner(), painted(FACE, degrees=degrees), grown(FACE, kind)
    assert np.abs(model(image, box) - corners(FACE, degrees)).max() < 2
    model.second_pass = False
    assert np.abs(model(image, box) - corners(FACE, degrees)).max() > 2.5


def test_only_the_faces_whose_boxes_do_not_fit_cost_a_second_pass():
    model, other = CornerAligner(), np.add(FACE, [110, 0, 110, 0])
    points = model(painted(FACE, other), [FACE, grown(other, "head"), FACE + 1])
    assert model.batches[0] == 3 and set(model.batches[1:]) == {1}
    assert points == pytest.approx(np.array([*map(corners, (FACE, other, FACE))]), abs=1.5)


def test_points_that_shrink_with_every_crop_keep_the_first_pass():
    model = CornerAligner()
    model.run = lambda crops: np.array([corners([20, 20, 44, 44])] * len(crops))
    points = model(painted(FACE), FACE)
    model.second_pass = False
    assert points == pytest.approx(model(painted(FACE), FACE))


def test_a_benchmark_has_one_pass_but_for_the_named_variant(trained, cli, tmp_path):
    run = shutil.copytree(trained("swift"), tmp_path / "run")
    words = ["evaluate", run, "--displacement", "0.3", "--json"]
    plain, again = cli(*words), cli(*words, "--variant", "second_pass")
    first, second = (json.loads(shown.out)[0] for shown in (plain, again))
    assert (first["variant"], second["variant"]) == ("default", "second_pass")
    assert first["nme"] != second["nme"] and plain.err != again.err  # Two folders.
    assert json.loads(cli(*words).out)[0]["nme"] == first["nme"]
    other = load_model(trained("mcnet"), variant="basic+second_pass")
    assert other.output.variant == "basic+second_pass" and other.model.output.variant == "basic"


def test_swift_loads_by_name_without_torch_or_the_onnx_extra(tmp_path):
    Image.fromarray(painted(FACE)).save("photo.png")
    (tmp_path / "swift").mkdir()  # Not a run's.
    code = (
        "import sys; sys.modules.update(torch=None, onnx=None, onnxscript=None);"
        "from facebench.cli.main import main;"
        "sys.exit(main(['predict', 'swift', 'photo.png', '--box', '120,90,180,150']))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[1].startswith("photo,")
    with pytest.raises(FacebenchError, match="or the name swift"):
        load_model("swfit")


def test_the_shipped_swift_is_the_repositorys_and_any_box_serves_it(real):
    faces = load_dataset("300w", root=real("300w"))
    faces = faces.take(np.flatnonzero(faces.subsets == "challenging"))
    shipped, source = load_model("swift"), load_model(ROOT / "results/weights/swift.safetensors")
    assert shipped.training.id == source.training.id
    assert nme(shipped.on_faces(faces), faces) < nme(source.on_faces(faces), faces) + 0.03

    images, figures = [image.read()[0] for image in faces.images], []
    for kind in GROWTH:
        boxes = grown(extent(faces.points["68"]), kind)
        figures.append(nme(np.array([*map(shipped, images, boxes)]), faces))
    assert max(figures) - min(figures) < 0.5
