import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from helpers import spec
from PIL import Image

from facebench import FacebenchError, PretrainedMethod, load_dataset, load_model, register_method
from facebench.engine.run import run as run_job
from facebench.formats.predictions import read_predictions
from facebench.geometry import extent
from facebench.pipeline.cache import cached_crops
from facebench.records.latency import read_latency

BOX = "30,35,95,100"


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(load_dataset("synthetic").images[0].read()[0]).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.mark.parametrize("method", ["mcnet", "madcl", "swift", "hourglass"])
def test_an_exported_network_agrees_with_torch_at_any_batch_size(trained, cli, method):
    settings = {"madcl": {"moves": [[2, 0.1], [1, 0.05]]}, "mcnet": {"steps": 20}}
    run = trained(method, **settings.get(method, {}))
    cli("export", run, "--output", "model.onnx")
    eager, exported, faces = (
        load_model(run),
        load_model("model.onnx"),
        load_dataset("synthetic").few(4),
    )
    crops = np.array(cached_crops(faces, faces.boxes, eager.crop))
    assert exported.crop == eager.crop
    assert (
        np.ptp(eager.run(crops), axis=0).max() > 0.05
    )  # The faces differ, so agreement means something.
    for count in (1, 7):
        assert np.abs(exported.run(crops[:count]) - eager.run(crops[:count])).max() < 0.01
    assert "BatchNormalization" not in {node.op_type for node in onnx.load("model.onnx").graph.node}


def test_an_onnx_file_predicts_without_torch_and_is_checked_for_damage(
    trained, cli, photo, tmp_path
):
    cli("export", trained("swift"), "--output", "m.onnx")
    code = (
        "import sys; from facebench.cli.main import main;"
        f"sys.exit(main(['predict', 'm.onnx', 'photo.png', '--box', '{BOX}', '--output', 'p.json'])"
        " or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    wanted = load_model(trained("swift"))(photo, [30, 35, 95, 100])
    assert read_predictions(tmp_path / "p.json")[0][1] == pytest.approx(wanted, abs=0.01)

    content = bytearray((tmp_path / "m.onnx").read_bytes())
    assert b"facebench/methods" not in content
    content[len(content) // 2] ^= 1
    (tmp_path / "m.onnx").write_bytes(content)
    assert "damaged" in cli("predict", "m.onnx", photo, "--box", BOX, status=1).err


@pytest.mark.parametrize(
    ("method", "choice"), [("mcnet", ["--variant", "basic"]), ("madcl", ["--scheme", "84"])]
)
def test_predict_then_score_gives_the_figures_of_evaluate(trained, cli, tmp_path, method, choice):
    run = shutil.copytree(trained(method), tmp_path / "run")
    cli(
        "predict",
        run,
        *choice,
        "--dataset",
        "synthetic",
        "--output",
        "p.csv",
        "--draw",
        "sheet.png",
    )
    scored = json.loads(cli("score", "p.csv", "--dataset", "synthetic", "--json").out)
    evaluated = json.loads(cli("evaluate", run, *choice, "--json").out)
    assert [row["nme"] for row in scored] == pytest.approx(
        [row["nme"] for row in evaluated], abs=1e-5
    )


def test_one_image_gives_the_points_of_the_dataset_path(trained):
    model, faces = load_model(trained("swift"), second_pass=False), load_dataset("synthetic").few(2)
    single = [
        model(image.read()[0], box) for image, box in zip(faces.images, faces.boxes, strict=True)
    ]
    assert np.array(single) == pytest.approx(model.on_faces(faces), abs=1e-3)


def test_a_model_knows_where_its_own_kind_of_box_puts_a_face(trained, cli):
    cli("export", trained("swift"), "--output", "m.onnx")
    faces = load_dataset("synthetic", "train").few(48)
    for model in map(load_model, (trained("swift"), "m.onnx")):
        mean_shape = model.crop.frame(faces.boxes).to_crop(faces.points["68"]).mean(0)
        assert model.usual_extent() == pytest.approx(extent(mean_shape), abs=1)


def test_several_boxes_a_box_partly_outside_and_the_pictures(trained, cli, photo, tmp_path):
    words = ["predict", trained("madcl"), photo, "--box", "-20,-10,60,70", "--box", BOX]
    shown = cli(*words, "--draw", "drawn.png", "--draw-moves", "moves.png").out
    assert [line.partition(",")[0] for line in shown.splitlines()] == ["id", "photo#1", "photo#2"]
    assert (np.asarray(Image.open("drawn.png")) != np.asarray(Image.open(photo))).any()
    assert Image.open("moves.png").size == (6 * 256, 2 * 274)
    cli(*words, "--output", "points")
    assert len(list(tmp_path.glob("points/*.pts"))) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["photo.png", "--box", "200,0,300,90"], "wholly outside the 128x128 image"),
        (["photo.png", "--box", "50,50,50,90"], "no area"),
        (["photo.png", "--box", "nan,0,9,9"], "no area"),
        (["text.jpg", "--box", BOX], "text.jpg: cannot be read as an image"),
        (["photo.png", "--box", "0.243,0.406,0.738,0.798"], "under one pixel"),
        (["photo.png", "--box", "30,35,32,38"], "too small for a face"),
        (["photo.png", "--box", "5,35,125,50"], "times as long as it is wide"),
        (["photo.png", "--box", BOX, "--output", "points.txt"], "points.txt: write .csv"),
        (["photo.png", "text.jpg", "--box", BOX], "go with one image"),
        (["photo.png", "text.jpg", "--draw", "one.png"], "--draw takes a folder"),
        (["photo.png", "--detector", "best"], "choose from: yunet"),
        (["photo.png", "--box", BOX, "--variant", "best"], "choose from: default"),
        (["photo.png", "--box", BOX, "--draw", "photo.png"], "would be overwritten"),
    ],
)
def test_bad_input_gives_a_clear_error(trained, cli, photo, words, message):
    photo.with_name("text.jpg").write_text("hello")
    assert message in cli("predict", trained("swift"), *words, status=1).err


def test_predictions_never_replace_a_datasets_labels(trained, cli, w300):
    words = ["predict", trained("swift"), "--dataset", "300w", "--output", w300.root]
    assert "could replace the dataset's labels" in cli(*words, status=1).err


def test_an_array_must_be_bytes_and_may_be_grey(trained):
    model, grey = (
        load_model(trained("swift")),
        np.random.default_rng(0).integers(0, 255, (90, 90), np.uint8),
    )
    assert model(grey, [9, 9, 80, 80]) == pytest.approx(
        model(np.dstack([grey] * 3), [9, 9, 80, 80])
    )
    with pytest.raises(FacebenchError, match="uint8"):
        model(grey / 255, [9, 9, 80, 80])


def test_half_precision_weights_are_evaluated_and_marked(trained, cli, tmp_path):
    run = shutil.copytree(trained("swift"), tmp_path / "run")
    cli("export", run, "--output", "half.safetensors")
    assert (tmp_path / "half.safetensors").stat().st_size < 0.6 * (
        run / "weights.safetensors"
    ).stat().st_size
    half, whole = (
        json.loads(cli("evaluate", m, "--displacement", "0.2", "--json").out)[0]
        for m in ("half.safetensors", run)
    )
    assert half["nme"] == pytest.approx(whole["nme"], abs=0.02) and half["displacement"] == 0.2
    assert "half-precision" in half["notes"] and "half-precision" not in whole["notes"]
    assert half["nme"] > 1.1 * json.loads(cli("evaluate", run, "--json").out)[0]["nme"]


def test_the_image_may_follow_its_options(trained, cli, photo):
    run = trained("mean_shape")
    usual = cli("predict", run, photo, "--box", BOX).out
    assert cli("predict", run, "--box", BOX, photo).out == usual


def test_an_8_bit_export_is_evaluated_and_timed_apart_from_its_run(trained, cli, tmp_path):
    run = shutil.copytree(trained("swift"), tmp_path / "run")
    cli("export", run, "--int8", "--output", "small.onnx")
    assert "QuantizeLinear" in {node.op_type for node in onnx.load("small.onnx").graph.node}
    small, whole = (json.loads(cli("evaluate", m, "--json").out)[0] for m in ("small.onnx", run))
    assert small["nme"] == pytest.approx(whole["nme"], abs=0.05)
    assert "ONNX export; 8-bit" in small["notes"] and "ONNX" not in whole["notes"]
    assert "(ONNX, one core" in cli("latency", "small.onnx").out
    assert not list(tmp_path.rglob("latency.json"))
    assert "unknown device 'tpu'" in cli("latency", "small.onnx", "--device", "tpu", status=1).err


def test_a_model_that_needs_no_training_is_timed_and_may_miss(cli, photo, tmp_path):
    @register_method("corner")
    class Corner(PretrainedMethod):
        def locate(self, image, box):
            return np.linspace(box[:2], box[2:], 68) if box[0] > 0 else None

    folder = run_job(spec("corner", tmp_path / "runs"))[0].parents[1]
    assert "(Python, one core" in cli("latency", folder).out
    assert read_latency(folder).median_ms > 0
    shown = cli("predict", folder, photo, "--box", "0,0,50,50", "--box", BOX, "--draw", "out.png")
    assert "no points for photo#1" in shown.err and "photo#1" not in shown.out
