import numpy as np
import pytest

from facebench import FacebenchError, load_dataset
from facebench.datasets.shapes import usual_shape
from facebench.geometry import align
from facebench.schemes import SCHEMES, find_scheme


def asymmetry(shape, scheme):
    return np.abs(align(shape[scheme.mirror] * [-1, 1], shape) - shape).max()


@pytest.mark.parametrize("name", ["68", "84", "29"])
def test_the_mean_face_is_its_own_mirror_image(name):
    mean = load_dataset("synthetic", "train", images=False).points[name].mean(0)
    assert asymmetry(mean, SCHEMES[name]) < 0.03 * SCHEMES[name].eye_distance(mean)


def test_the_mean_face_of_19_points_is_its_own_mirror_image():
    assert asymmetry(usual_shape(SCHEMES["19"], None), SCHEMES["19"]) < 1e-6
    assert SCHEMES["19"].normalizers == ["box"]


def test_the_mean_face_of_wflw_is_its_own_mirror_image(real):
    shapes = load_dataset("wflw", root=real("wflw"), images=False).points["98"]
    mean = align(shapes, shapes[0]).mean(0)
    assert asymmetry(mean, SCHEMES["98"]) < 0.05 * SCHEMES["98"].eye_distance(mean)


def test_known_indices():
    assert [SCHEMES[name].outer_eyes for name in ("68", "84", "29")] == [(36, 45), (52, 61), (8, 9)]
    assert SCHEMES["68"].regions["chin"] == (6, 7, 8, 9, 10)
    assert [len(SCHEMES[name].regions) for name in ("68", "29")] == [7, 5]
    assert SCHEMES["29"].mirror[:8] == [1, 0, 3, 2, 6, 7, 4, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("points: 5\nouter_eyes: [0, 5]", "5 is not a 0-based point"),
        ("outer_eyes: [0, 1]", "points"),
        ("points: 5\nouter_eyes: [0, 1]\nmirorr: []", "mirorr: no such entry"),
        ("points: 5\nouter_eyes: [0, 1]\nregions: {a: [0, 1]}", "each point exactly once"),
        ("points: !!python/object/apply:os.getcwd []", "cannot be read as YAML"),
    ],
)
def test_a_bad_scheme_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "five.yaml").write_text(text)
    with pytest.raises(FacebenchError, match=message):
        find_scheme("five.yaml")
