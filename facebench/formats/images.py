"""Where a face's pixels come from, and the decoding of image files."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from facebench.errors import FacebenchError
from facebench.files import MIB, reading
from facebench.geometry import Array, Pixels

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile as OpenImage

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MAX_PIXELS = 170_000_000
MAX_SIDE = 32_000
MAX_FILE = 1024 * MIB
JPEG_START, JPEG_SCAN = b"\xff\xd8", b"\xff\xda"
ORIENTATION, TIFF_WIDTH, TIFF_HEIGHT, TIFF_SAMPLE_FORMAT = 274, 256, 257, 339
BIT_DEPTHS = (8, 10, 12, 14, 16, 24, 31, 32)
CONVERSION = 2
"""Raise this when deep images or turned TIFFs decode differently, so that their runs are redone."""


class ImageSource(Protocol):
    def decode(self, shrink: int = 1) -> tuple[Pixels, int]:
        """Return RGB bytes, and how many times smaller they were decoded.

        That factor is at most `shrink`. A source that gains nothing from shrinking returns 1.
        """

    def digest(self) -> str:
        """A hash that changes when the pixels do, and not when the file moves."""

    def picture_digest(self) -> str:
        """A hash that copies of the picture share, whatever their names and metadata."""
        return self.digest()

    def read(self, shrink: int = 1) -> tuple[Array, int]:
        """As `decode`, with the whole image as an array."""
        pixels, factor = self.decode(shrink)
        return pixels[:, :], factor


class _Decoded:
    """Pillow's pixels. Only a slice that is asked for is copied and converted."""

    def __init__(self, image: "Image") -> None:
        self.image, self.shape = image, (image.height, image.width, 3)

    def __getitem__(self, spans: tuple[slice, slice], /) -> Array:
        top, bottom, _ = spans[0].indices(self.image.height)
        left, right, _ = spans[1].indices(self.image.width)
        whole = (right - left, bottom - top) == self.image.size
        part = self.image if whole else self.image.crop((left, top, right, bottom))
        return from_pil(part)


@dataclass(frozen=True)
class ImageFile(ImageSource):
    """With `upright`, an EXIF rotation is applied, so that the pixels are those a viewer shows."""

    path: Path
    upright: bool = True

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def _open(self) -> Iterator["OpenImage"]:
        from PIL import Image

        formats = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM"]
        # Not by name: Pillow would map a TIFF into memory, and then turn it wrongly.
        with reading(self.path, "an image", MAX_FILE), Path(self.path).open("rb") as stream:
            try:
                file = Image.open(stream, "r", formats)
            except Image.UnidentifiedImageError:
                raise ValueError(
                    "it is no JPEG, PNG, BMP, TIFF, WebP or PPM, or has colours of over 16 bits"
                ) from None
            width, height = file.size
            if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
                raise FacebenchError(
                    f"{self.path}: {width}x{height} pixels is beyond the limit of "
                    f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} a side"
                )
            yield file

    def decode(self, shrink: int = 1) -> tuple[Pixels, int]:
        from PIL import ImageOps

        with self._open() as file:
            width, height = file.size
            is_tiff = file.format == "TIFF"
            orientation = file.getexif().get(ORIENTATION, 1) if self.upright or is_tiff else 1
            factor = 1
            if shrink > 1 and orientation == 1 and min(width, height) >= shrink:
                draft = file.draft("RGB", (width // shrink, height // shrink))
                factor = round(width / draft[1][2]) if draft else 1
            file.decodermaxblock = MIB  # Each block read takes the interpreter's lock again.
            file.load()
            if is_tiff and not self.upright:
                # Pillow turns a TIFF as it loads it. 6 and 8 undo each other, the rest themselves.
                file.getexif()[ORIENTATION] = {6: 8, 8: 6}.get(orientation, orientation)
            if orientation != 1:
                ImageOps.exif_transpose(file, in_place=True)
            if not _is_deep(file):
                return _Decoded(file), factor
            try:
                return from_pil(file), factor  # As a whole, since its values decide its scale.
            except FacebenchError as error:
                raise FacebenchError(f"{self.path}: {error}") from None

    def size(self) -> tuple[int, int]:
        """The width and height of the decoded image, from the file's header alone."""
        from PIL import Image

        with self._open() as file:
            tags = Image.Image.getexif(file)  # A PNG's own method would decode it.
            width, height = file.size
            if file.format == "TIFF":
                width, height = tags[TIFF_WIDTH], tags[TIFF_HEIGHT]
            on_its_side = self.upright and tags.get(ORIENTATION) in (5, 6, 7, 8)
            return (height, width) if on_its_side else (width, height)

    def digest(self) -> str:
        whole, scan = _digests(self.path)
        digest = whole + ("-upright" if self.upright else "")
        if scan is None and self._is_converted():
            return f"{digest}-converted{CONVERSION}"
        return digest

    def _is_converted(self) -> bool:
        """Whether rules of ours, and not the file alone, decide its pixels."""
        with self._open() as file:
            is_turned_tiff = file.format == "TIFF" and file.getexif().get(ORIENTATION, 1) != 1
            return is_turned_tiff or _is_deep(file)

    def picture_digest(self) -> str:
        """Of a JPEG's compressed pixels, which saves decoding it; else of the decoded pixels."""
        whole, scan = _digests(self.path)
        return scan or _pixel_digest(self.path, whole)

    def picture_hint(self) -> object:
        """Equal wherever `picture_digest` is, and quick: a JPEG's last bytes, else the size."""
        with reading(self.path, "an image"), self.path.open("rb", buffering=0) as file:
            if file.read(len(JPEG_START)) == JPEG_START:
                file.seek(max(0, file.seek(0, os.SEEK_END) - 32))
                return file.read()
        return ImageFile(self.path, upright=False).size()


@lru_cache(maxsize=2**18)
def _pixel_digest(path: Path, _file_digest: str) -> str:
    return hashlib.sha256(ImageFile(path, upright=False).read()[0].data).hexdigest()


def from_pil(image: "Image") -> Array:
    """A Pillow image of any mode -> (height, width, 3) RGB bytes. It is not turned."""
    if _is_deep(image):
        return as_rgb(_grey_bytes(image))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _is_deep(image: "Image") -> bool:
    """Whether it is grey of more than 8 bits, which Pillow's `convert` would clip."""
    return image.mode.startswith(("I", "F"))


def _grey_bytes(image: "Image") -> Array:
    """White is 1 for small floats, else the top of the least bit depth that holds every value."""
    values = np.asarray(image)
    is_unsigned_tiff = image.format == "TIFF" and image.getexif().get(TIFF_SAMPLE_FORMAT, 1) == 1
    if image.mode == "I" and is_unsigned_tiff:
        values = values.view(np.uint32)
    low, high = float(values.min()), float(values.max())
    if not (-0.1 * high <= low and high < 2**32):  # Resampling may overshoot a little.
        raise FacebenchError(
            f"the image's values run from {low:g} to {high:g}, so black and white are unknown; "
            "save it with 8 or 16 bits"
        )
    if image.mode == "F" and high < 2:
        scaled = np.rint(values * 255)
    elif image.mode == "F" and high < 300:
        scaled = np.rint(values)
    else:
        depth = next(bits for bits in BIT_DEPTHS if high < 2**bits)
        scaled = values // 2 ** (depth - 8)
    return np.clip(scaled, 0, 255).astype(np.uint8)


def as_rgb(pixels: Array) -> Array:
    """Grey, RGB or RGBA -> (height, width, 3), contiguous."""
    channels = np.atleast_3d(pixels)[..., :3]
    return np.ascontiguousarray(np.broadcast_to(channels, (*pixels.shape[:2], 3)))


def file_digest(path: Path) -> str:
    """Hash a file's content. A process reads an unchanged file only once."""
    return _digests(path)[0]


def _digests(path: Path) -> tuple[str, str | None]:
    with reading(path, "a file"):
        stat = path.stat()
        return _read_digests(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@lru_cache(maxsize=2**18)
def _read_digests(path: Path, size: int, *_times: int) -> tuple[str, str | None]:
    """A hash of the whole file and, for a JPEG, one of its compressed pixels."""
    with path.open("rb", buffering=0) as file:
        head = file.read(min(size, 64 * MIB))
        whole = hashlib.sha256(head)
        while file.tell() < size and (block := file.read(MIB)):
            whole.update(block)
    scan = None
    if head.startswith(JPEG_START):
        scan = hashlib.sha256(_jpeg_scans(head)).hexdigest()[:32]
    return whole.hexdigest()[:32], scan


def _jpeg_scans(content: bytes) -> memoryview:
    """Skip the segments before the first scan, each of which states its length."""
    start = len(JPEG_START)
    while content[start : start + 1] == b"\xff" and content[start : start + 2] != JPEG_SCAN:
        start += 2 + int.from_bytes(content[start + 2 : start + 4])
    return memoryview(content)[start:]
