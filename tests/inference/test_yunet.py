"""The download, against a stand-in for the hub; and the real detector, where its file is given."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from facebench import FacebenchError, load_dataset, load_model
from facebench.geometry import extent
from facebench.inference import yunet
from facebench.inference.boxes import overlap

CONTENT = b"a stand-in for the model"
needs_file = pytest.mark.skipif(not os.environ.get(yunet.VARIABLE), reason="needs YuNet's file")


@pytest.fixture
def hub():
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            known = self.path == f"/{yunet.REPOSITORY}/resolve/main/{yunet.FILE}"
            self.send_response(200 if known and server.has_file else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(CONTENT)
            server.downloads += self.path.endswith(yunet.FILE)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.downloads, server.has_file = 0, True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def read_in_process(hub, home, sha256):
    """The hub's client reads its settings when it is imported."""
    ours = ("HF_", yunet.VARIABLE)
    env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(home)}
    env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    code = f"import facebench.inference.yunet as y; y.SHA256 = '{sha256}'; print(y.read_model())"
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_the_file_is_downloaded_once_and_checked_by_its_hash(hub, tmp_path):
    right = hashlib.sha256(CONTENT).hexdigest()
    assert str(CONTENT) in read_in_process(hub, tmp_path, right)
    assert "its SHA-256 is not" in read_in_process(hub, tmp_path, yunet.SHA256)
    assert hub.downloads == 1


def test_without_the_hub_the_message_says_how_to_get_it(hub, tmp_path):
    hub.has_file = False
    said = read_in_process(hub, tmp_path, yunet.SHA256)
    assert f"resolve/main/{yunet.FILE}" in said and "set $FACEBENCH_DETECTOR" in said


def test_another_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "other.onnx").write_bytes(CONTENT)
    monkeypatch.setenv(yunet.VARIABLE, "other.onnx")
    with pytest.raises(FacebenchError, match=r"other\.onnx: its SHA-256 is not"):
        load_model("swift")(np.zeros((50, 50), np.uint8))


@needs_file
def test_the_decoding_is_opencvs(real):
    detector = load_model("swift").detector
    for file in load_dataset("300w", "train", root=real("300w")).few(5).images:
        image = file.read()[0]
        reference = cv2.FaceDetectorYN.create(
            os.environ[yunet.VARIABLE], "", image.shape[1::-1], yunet.MIN_SCORE
        )
        x, y, width, height, *_, score = reference.detect(image[..., ::-1].copy())[1][0]
        boxes, scores = detector.candidates(image)
        assert boxes[scores.argmax()] == pytest.approx([x, y, x + width, y + height], abs=0.01)
        assert scores.max() == pytest.approx(score, abs=1e-4)


@needs_file
@pytest.mark.parametrize("side", [20, 150, 2500])
def test_a_face_of_any_size_is_found(real, side):
    faces = load_dataset("300w", "train", root=real("300w"), boxes="ground_truth").take([-1])
    zoom = side / np.ptp(faces.points["68"][0, :, 0])
    face = cv2.resize(
        faces.images[0].read()[0], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )
    image = cv2.copyMakeBorder(face, 0, 400, 0, 500, cv2.BORDER_CONSTANT)
    assert overlap(extent(load_model("swift")(image)), faces.boxes * zoom).max() > 0.75


@needs_file
def test_the_whole_chain_on_ibug(real, cli):
    words = ["--root", real("300w"), "--boxes", "yunet", "--variant", "second_pass", "--json"]
    rows = json.loads(cli("evaluate", "swift", *words).out)
    ibug = next(row for row in rows if row["subset"] == "challenging")
    assert round(ibug["found"] * 1.35) >= 133 and ibug["nme"] <= 5.6
    for shape in [(480, 640), (1, 1), (3, 5000)]:
        assert load_model("swift")(np.zeros(shape, np.uint8)).shape == (0, 68, 2)
