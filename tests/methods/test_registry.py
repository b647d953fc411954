"""Checks that loop over the registry, so that a new method is tested at once."""

import numpy as np
import pytest
from helpers import ROOT, spec

from facebench import FacebenchError, check_method, load_plugins, register_method
from facebench.engine.run import run
from facebench.methods.mean_shape import MeanShapeMethod
from facebench.records.store import read_results
from facebench.registry import METHODS


@pytest.mark.parametrize("name", METHODS.built_in)
def test_a_built_in_method_conforms_and_all_its_steps_can_be_replayed(name):
    assert check_method(name) == {}


def test_conformance_catches_a_method_that_forgets_its_state():
    @register_method("forgetful")
    class Forgetful(MeanShapeMethod):
        def restore(self, state):
            self.shape = np.zeros_like(state["shape"])

    with pytest.raises(FacebenchError, match="changes when it is saved and loaded"):
        check_method("forgetful")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sdm", {}),
        ("swift", {"steps": 150}),
        ("hourglass", {"steps": 150, "widths": [16, 32, 32]}),
        ("madcl", {"steps": 100, "action_net": False, "hidden": 64, "augment": {"displace": 0.0}}),
        ("dlib", {"copies": 4, "oversampling": 2, "cascades": 5, "trees": 40}),
    ],
)
def test_a_method_beats_the_mean_shape(tmp_path, name, settings):
    if name == "dlib":
        load_plugins([ROOT / "examples/dlib_plugin.py"])
        check_method("dlib")

    def error(method, changes=None):
        results = read_results(run(spec(method, tmp_path, changes)))[0]
        return next(r.score.nme for r in results if r.score.protocol.subset == "full")

    assert error(name, settings) < 0.8 * error("mean_shape")
