"""Each built-in method's loss and points after a few float32 steps.

A failure means that runs now give other numbers. If that is meant, raise the method's `version` in
its recipe, or `PIPELINE_VERSION` for shared code, and run this file as a script. It renews only the
entries whose versions have risen.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from safetensors.numpy import load_file

from facebench.cli.main import main
from facebench.files import digest
from facebench.registry import METHODS

GOLDEN = Path(__file__).with_name("golden.json")


def measure(method, runs):
    settings = ["dataset=synthetic", "budget=smoke", "budget.test_faces=1", "budget.train_faces=24"]
    machine = ["precision=float32", "device=cpu", "threads=1", f"runs={runs}"]
    assert main(["run", f"method={method}", *settings, *machine]) == 0
    (run,) = Path(runs).glob(f"{method}-*")
    training = json.loads((run / "training.json").read_text())
    (predictions,) = run.glob("evaluations/synthetic-detector-*/predictions.npz")
    arrays = load_file(run / "weights.safetensors")
    return {
        "versions": [training.get("pipeline", 1), training.get("version", 1)],
        "arrays": digest({name: array.shape for name, array in arrays.items()}),
        "losses": [round(stage["curve"][-1][1], 5) for stage in training["stages"]],
        "points": np.load(predictions)["0"][:, ::6].round(4).ravel().tolist(),
    }


@pytest.mark.parametrize("method", METHODS.built_in)
def test_a_method_gives_the_numbers_of_its_version(method, tmp_path):
    found, pinned = measure(method, tmp_path), json.loads(GOLDEN.read_text())[method]
    assert found["versions"] == pinned["versions"]
    assert found["arrays"] == pinned["arrays"], "stored weights would no longer load"
    assert found["losses"] == pytest.approx(pinned["losses"], rel=2e-3)
    assert found["points"] == pytest.approx(pinned["points"], abs=0.05)


if __name__ == "__main__":
    golden = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    for name in METHODS.built_in:
        with TemporaryDirectory() as folder:
            measured = measure(name, folder)
        if golden.get(name, {}).get("versions") != measured["versions"]:
            golden[name] = measured
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in golden.items()]
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
