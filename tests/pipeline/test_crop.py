import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import label

from facebench import Crop, ImageFile, load_dataset
from facebench.pipeline import cache
from facebench.pipeline.cache import cached_crops
from facebench.pipeline.crop import cut


def blob(shape, centre, radius):
    y, x = np.ogrid[: shape[0], : shape[1]]
    spot = 255 * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / (2 * radius**2))
    return np.repeat(spot.round().astype(np.uint8)[..., None], 3, -1)


def centroid(pixels):
    weights = pixels[..., 0].astype(float)
    return (
        np.array([weights.sum(axis) @ np.arange(len(weights)) for axis in (0, 1)]) / weights.sum()
    )


@given(st.floats(20, 500), st.floats(0.7, 1.4), st.floats(-0.2, 0.2), st.booleans(), st.booleans())
def test_a_spot_lands_where_the_transform_says(side, aspect, off, grey, keep_aspect):
    crop, centre = Crop(40, 1.2, grey, keep_aspect), np.array([410.3, 395.6])
    box = np.r_[
        centre - side * np.array([aspect, 1]) / 2, centre + side * np.array([aspect, 1]) / 2
    ]
    spot = centre + off * side
    pixels = cut(blob((801, 823), spot, side / 16), crop.frame(box), crop)
    assert centroid(pixels) == pytest.approx(crop.frame(box).to_crop(spot[None])[0], abs=0.06)


@pytest.mark.parametrize("side", [150, 410, 1500])
def test_fine_stripes_do_not_alias(side):
    stripes, crop = np.zeros((2000, 2000, 3), np.uint8), Crop(50, 1.2)
    stripes[:, ::2] = 255
    assert cut(stripes, crop.frame(np.array([200.0, 200, 200 + side, 200 + side])), crop).std() < 15


@given(st.integers(1, 90), st.floats(-900, 900), st.floats(1, 900))
def test_any_box_on_any_image_gives_a_crop_of_that_image(size, corner, side):
    crop, box = Crop(16), np.array([corner, 0, corner + side, side])
    assert (cut(np.full((size, 40, 3), 7, np.uint8), crop.frame(box), crop) == 7).all()


@pytest.mark.parametrize(("crop", "twins"), [(Crop(60, 3), 0), (Crop(60, 3, padding="mirror"), 3)])
def test_a_face_in_a_corner_has_no_twin_by_default(crop, twins):
    pixels = cut(blob((300, 300), (30, 30), 6), crop.frame(np.array([0.0, 0, 60, 60])), crop)
    assert label(pixels[..., 0] > 128)[1] == 1 + twins


def test_a_draft_decode_keeps_the_geometry(tmp_path):
    Image.fromarray(blob((1203, 1605), (700, 640), 50)).save(tmp_path / "big.jpg", quality=95)
    faces = replace(load_dataset("synthetic").take([0]), images=[ImageFile(tmp_path / "big.jpg")])
    boxes, crop = np.array([[400.0, 300, 1100, 1000]]), Crop(64)
    assert faces.images[0].read(8)[1] == 8
    draft = cached_crops(faces, boxes, crop, draft=True)[0]
    assert centroid(draft) == pytest.approx(
        crop.frame(boxes[0]).to_crop(np.array([[700, 640]]))[0], abs=0.06
    )


def test_the_cache_is_reused_but_never_stale(w300, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path / "cache"))

    def crops():
        faces = load_dataset("300w", boxes="ground_truth")
        return np.array(cached_crops(faces, faces.boxes, Crop(32)))

    first = crops()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "cut", None)
        assert np.array_equal(crops(), first)

    (file,) = tmp_path.glob("cache/*.npy")
    for length in (5000, 20, 0):
        file.write_bytes(file.read_bytes()[:length])
        assert np.array_equal(crops(), first)

    ibug = w300.root / "ibug"
    (ibug / "50_1.png").write_bytes((ibug / "51_1.png").read_bytes())
    (ibug / "50_2.pts").write_bytes((ibug / "51_1.pts").read_bytes())
    assert np.flatnonzero((crops() != first).any((1, 2, 3))).tolist() == [8, 9]

    monkeypatch.setattr(cache, "MAX_BYTES", 0)
    (tmp_path / "cache/mine.npy").write_text("not the cache's")
    file.unlink()
    (ibug / "50_2.png").write_bytes((ibug / "51_1.png").read_bytes())
    crops()
    assert len(list(tmp_path.glob("cache/*.npy"))) == 2


def test_two_processes_build_one_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE", str(tmp_path))
    code = (
        "import facebench as f; from facebench.pipeline.cache import cached_crops as c;"
        "s = f.load_dataset('synthetic'); print(c(s, s.boxes, f.Crop()).sum())"
    )
    both = [
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in range(2)
    ]
    first, second = (int(process.communicate()[0]) for process in both)
    assert first == second > 0
    assert len(list(tmp_path.glob("*.npy"))) == 1
