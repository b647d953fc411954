import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from facebench.geometry import Crop, align, box_side, displace, extent

corners, sides = st.floats(-500, 3000), st.floats(5, 2000)
boxes = st.tuples(corners, corners, sides, sides).map(
    lambda b: np.array([b[0], b[1], b[0] + b[2], b[1] + b[3]])
)
crops = st.builds(Crop, st.integers(8, 256), st.floats(0.5, 3), st.booleans(), st.booleans())


@given(boxes, crops)
def test_a_point_comes_back_from_the_crop(box, crop):
    points, frame = box.reshape(2, 2) * 0.7, crop.frame(box)
    assert frame.to_image(frame.to_crop(points)) == pytest.approx(points, abs=1e-6)


@given(boxes, crops)
def test_the_crop_is_centred_and_covers_the_margin(box, crop):
    edges = crop.frame(box).to_image(np.array([[-0.5] * 2, [crop.size - 0.5] * 2]))
    assert edges.mean(0) == pytest.approx(box.reshape(2, 2).mean(0), abs=1e-6)
    wanted = [box_side(box)] * 2 if crop.keep_aspect else box[2:] - box[:2]
    assert edges[1] - edges[0] == pytest.approx(crop.margin * np.array(wanted))


@given(boxes, crops)
def test_tensors_get_the_same_transform_as_arrays(box, crop):
    for tensor, array in zip(crop.frame(torch.tensor(box)), crop.frame(box), strict=True):
        assert tensor.numpy() == pytest.approx(array)


@given(boxes, st.floats(0, 1), st.text(max_size=12))
def test_displacement_keeps_the_size_and_depends_only_on_the_id(box, share, face):
    moved = displace(np.stack([box, box]), ["other", face], share)[1]
    assert moved == pytest.approx(displace(box[None], [face], share)[0])
    assert moved[2:] - moved[:2] == pytest.approx(box[2:] - box[:2])
    assert np.linalg.norm(moved[:2] - box[:2]) == pytest.approx(share * box_side(box), abs=1e-6)


def test_displacements_point_all_ways():
    moves = displace(np.tile([0.0, 0, 1, 1], (400, 1)), [f"ibug/{n}" for n in range(400)], 1)[:, :2]
    assert np.linalg.norm(moves.mean(0)) < 0.15


@given(st.floats(-3, 3), st.floats(0.1, 10), corners)
def test_alignment_undoes_a_similarity(angle, scale, shift):
    shape = np.random.default_rng(0).normal(size=(9, 2))
    turn = scale * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert align(shape @ turn + shift, shape) == pytest.approx(shape, abs=1e-6)


def test_extent():
    assert extent(np.array([[3, 9], [1, 4], [2, 5]])).tolist() == [1, 4, 3, 9]
