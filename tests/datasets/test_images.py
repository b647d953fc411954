import numpy as np
import pytest
from PIL import Image

from facebench import FacebenchError, ImageFile
from facebench.formats import images

GREY = np.arange(0, 240, 10, np.uint8).reshape(4, 6)
RGB = np.dstack([GREY, GREY // 2, 255 - GREY])


@pytest.mark.parametrize(
    ("image", "wanted"),
    [
        (Image.fromarray(RGB), RGB),
        (Image.fromarray(GREY), np.dstack([GREY] * 3)),
        (Image.fromarray(RGB).quantize(64), RGB),
        (Image.fromarray(np.dstack([RGB, GREY])), RGB),
        (Image.fromarray(GREY.astype(np.uint16) * 257), np.dstack([GREY] * 3)),
    ],
    ids=["rgb", "grey", "palette", "rgba", "16-bit"],
)
def test_every_kind_of_image_becomes_rgb_bytes(tmp_path, image, wanted):
    image.save(path := tmp_path / "visage é 1.PNG")
    assert np.array_equal(ImageFile(path).read()[0], wanted)


def test_an_exif_rotation_is_applied_only_if_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(path := tmp_path / "a.png", exif=exif)
    assert np.array_equal(ImageFile(path).read()[0], np.rot90(RGB, -1))
    assert np.array_equal(ImageFile(path, upright=False).read()[0], RGB)
    assert ImageFile(path).digest() != ImageFile(path, upright=False).digest()


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png"])
def test_a_truncated_image_is_named(tmp_path, name):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8)).save(name)
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(FacebenchError, match=f"{name}.*truncated"):
        ImageFile(path).read()


def test_an_image_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    Image.fromarray(RGB).save("a.png")
    monkeypatch.setattr(images, "MAX_PIXELS", 20)
    with pytest.raises(FacebenchError, match="6x4 pixels is beyond the limit"):
        ImageFile(tmp_path / "a.png").read()


@pytest.mark.parametrize("suffix", images.IMAGE_SUFFIXES)
@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["rgb", "grey"])
def test_a_slice_of_a_decoded_file_is_that_of_its_array(tmp_path, suffix, pixels):
    Image.fromarray(pixels).save(path := tmp_path / f"a{suffix}")
    with Image.open(path) as file:
        wanted = np.asarray(file.convert("RGB"))
    decoded, _ = ImageFile(path).decode()
    assert decoded.shape == wanted.shape
    assert np.array_equal(decoded[1:3, 2:9], wanted[1:3, 2:9])
