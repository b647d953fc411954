import json

import numpy as np
import pytest
from helpers import noisy_predictions
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

from facebench import FacebenchError, compare, load_dataset, plot_ced, score
from facebench.evaluation.bootstrap import mean_interval
from facebench.evaluation.metrics import auc, ced, failure_rate, landmark_errors
from facebench.schemes import NORMALIZERS, SCHEMES

errors = st.lists(st.floats(0, 30), min_size=1, max_size=50).map(np.array)
# Inter-ocular NME, failure and AUC; inter-pupil NME and failure; box NME.
RIGHT_ANSWERS = [
    ("spiga_300w", "full", "2.994 0.290 70.086 4.203 1.597 1.742"),
    ("spiga_300w", "common", "2.587 0.000 74.129 3.587 0.000 1.552"),
    ("spiga_300w", "challenging", "4.662 1.481 53.493 6.733 8.148 2.519"),
    ("cfss_cofw68", "full", "6.283 9.073 42.962 8.799 21.893 4.049"),
    ("hpm_cofw68", "full", "6.717 6.706 34.381 9.399 27.613 4.308"),
]


@pytest.mark.parametrize(("name", "subset", "wanted"), RIGHT_ANSWERS)
def test_released_predictions_get_their_known_figures(real, cli, name, subset, wanted):
    dataset, labels, origin = (
        ("300w", "300w-labels", 0) if "300w" in name else ("cofw68", "cofw68", 1)
    )
    options = ["--dataset", dataset, "--root", real(labels), "--origin", origin, "--json"]
    shown = cli("score", real("predictions") / f"{name}.csv", *options)
    io, ip, box = (row for row in json.loads(shown.out) if row["subset"] == subset)
    figures = [io["nme"], io["failure_rate"], io["auc"], ip["nme"], ip["failure_rate"], box["nme"]]
    assert " ".join(f"{figure:.3f}" for figure in figures) == wanted
    assert shown.err == ""


def test_a_hand_worked_face():
    truth = np.zeros((1, 29, 2))
    truth[0, [8, 9, 16, 17, 28]] = [[0, 0], [100, 0], [25, 0], [75, 0], [50, 400]]
    found = [
        landmark_errors(truth + np.array([3, 4]), truth, SCHEMES["29"], name).mean()
        for name in NORMALIZERS
    ]
    assert found == pytest.approx([5, 10, 2.5])


@given(st.floats(0.01, 100), st.floats(-1e4, 1e4), st.sampled_from(list(NORMALIZERS)))
def test_errors_do_not_depend_on_scale_or_position(scale, shift, normalizer):
    predicted, truth = np.random.default_rng(0).normal(size=(2, 3, 68, 2))
    moved = landmark_errors(
        predicted * scale + shift, truth * scale + shift, SCHEMES["68"], normalizer
    )
    assert moved == pytest.approx(
        landmark_errors(predicted, truth, SCHEMES["68"], normalizer), rel=1e-6
    )


@given(errors, st.floats(1, 20))
def test_auc_is_the_area_under_the_ced_and_failure_its_end(values, threshold):
    at = np.linspace(0, threshold, 20001)
    assert auc(values, threshold) == pytest.approx(ced(values, at).mean(), abs=0.02)
    assert failure_rate(values, threshold) == pytest.approx(100 - ced(values, at)[-1])


def test_an_error_at_the_threshold_is_no_failure():
    assert failure_rate(np.array([10.0, 10.000001])) == 50


def test_the_interval_has_the_width_that_theory_gives():
    values = np.random.default_rng(1).normal(5, 2, 900)
    half = 1.96 * values.std() / 30
    assert mean_interval(values) == pytest.approx(
        [values.mean() - half, values.mean() + half], abs=0.015
    )


def scored(spread, seed, **options):
    ids, points = noisy_predictions(None, spread, seed)
    return score(points, "synthetic", ids=ids, **options)


def test_the_paired_bootstrap_tells_a_real_difference_from_noise():
    first = scored(1.0, 0).get()
    assert not compare(first, scored(1.0, 1).get()).differs
    assert compare(first, scored(1.01, 0).get()).high < 0


def test_scores_of_different_protocols_are_never_compared():
    first = scored(1, 0)
    with pytest.raises(FacebenchError, match="differ in normalizer"):
        compare(first.get(), first.get(normalizer="box"))
    with pytest.raises(FacebenchError, match="which boxes"):
        plot_ced({"a": first, "b": scored(1, 0, boxes="detector")})


def test_the_notebook_interface():
    faces = load_dataset("synthetic")
    result = score(faces.points["84"] + 0.25, "synthetic", ids=faces.ids)
    assert result.get("challenging").protocol.scheme == "84"
    figure = plot_ced({"mine": result})
    words = " ".join(text.get_text() for text in figure.findobj(Text))
    assert "inter-ocular" in words and "synthetic" in words
