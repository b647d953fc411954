import numpy as np
import pytest
from PIL import Image

from facebench import FacebenchError, ImageFile
from facebench.formats import images

GREY = np.arange(0, 240, 10, np.uint8).reshape(4, 6)
RGB = np.dstack([GREY, GREY // 2, 255 - GREY])
PALETTE = Image.fromarray(GREY // 10)
PALETTE.putpalette(RGB.tobytes())


@pytest.mark.parametrize(
    ("image", "wanted"),
    [
        (Image.fromarray(RGB), RGB),
        (Image.fromarray(GREY), np.dstack([GREY] * 3)),
        (PALETTE, RGB),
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


@pytest.mark.parametrize(
    "values",
    [
        GREY.astype(np.float32) / 255,
        GREY.astype(np.float32),
        GREY.astype(np.float32) * 257,
        GREY.astype(np.int32),
        GREY.astype(np.int32) * 257,
        GREY.astype(np.int32) << 23,
        GREY.astype(np.uint16) << 4,
    ],
    ids=["float 1", "float 255", "float 65535", "8 in 32", "16 in 32", "31 in 32", "12 in 16"],
)
def test_deep_grey_gives_the_bytes_of_the_8_bit_image(tmp_path, values):
    Image.fromarray(values).save(path := tmp_path / "a.tif")
    assert np.array_equal(images.from_pil(Image.fromarray(values))[..., 1], GREY)
    assert np.array_equal(ImageFile(path).decode()[0][:1, :3][..., 1], GREY[:1, :3])


def test_only_images_that_we_convert_have_the_rules_version_in_their_digest(tmp_path, monkeypatch):
    Image.fromarray(GREY.astype(np.uint16) << 4).save(tmp_path / "deep.png")
    Image.fromarray(RGB).save(tmp_path / "turned.tif", tiffinfo={images.ORIENTATION: 6})
    Image.fromarray(RGB).save(tmp_path / "plain.tif")
    files = [ImageFile(tmp_path / name) for name in ("deep.png", "turned.tif", "plain.tif")]
    before = [file.digest() for file in files]
    monkeypatch.setattr(images, "CONVERSION", images.CONVERSION + 1)
    assert [file.digest() in before for file in files] == [False, False, True]


def test_cmyk_is_converted_and_standardised_floats_are_refused(tmp_path):
    assert np.array_equal(images.from_pil(Image.fromarray(RGB).convert("CMYK")), RGB)
    Image.fromarray(GREY.astype(np.float32) / 60 - 2).save(path := tmp_path / "a.tif")
    with pytest.raises(FacebenchError, match=r"a\.tif: the image's values run from -2"):
        ImageFile(path).read()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["rgb", "grey"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_tiff_is_turned_as_a_png_is(tmp_path, orientation, pixels, compression):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(png := tmp_path / "a.png", exif=exif)
    Image.fromarray(pixels).save(tiff := tmp_path / "a.tif", exif=exif, compression=compression)
    for upright in (True, False):
        wanted = ImageFile(png, upright).read()[0]
        assert np.array_equal(ImageFile(tiff, upright).read()[0], wanted)
        assert ImageFile(tiff, upright).size() == ImageFile(png, upright).size()
        assert ImageFile(png, upright).size() == wanted.shape[1::-1]
