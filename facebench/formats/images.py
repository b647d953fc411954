"""Where a face's pixels come from, and the decoding of image files."""

import hashlib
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

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MAX_PIXELS = 170_000_000
MAX_SIDE = 32_000
MAX_FILE = 1024 * MIB
JPEG_START, JPEG_SCAN = b"\xff\xd8", b"\xff\xda"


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
        if part.mode.startswith("I"):  # 16-bit grey, which `convert` would clip.
            return as_rgb((np.asarray(part) >> 8).astype(np.uint8))
        return np.asarray(part if part.mode == "RGB" else part.convert("RGB"))


@dataclass(frozen=True)
class ImageFile(ImageSource):
    """With `upright`, an EXIF rotation is applied, so that the pixels are those a viewer shows."""

    path: Path
    upright: bool = True

    def __str__(self) -> str:
        return str(self.path)

    def decode(self, shrink: int = 1) -> tuple[Pixels, int]:
        from PIL import ExifTags, Image, ImageOps

        formats = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM"]
        with reading(self.path, "an image", MAX_FILE), Image.open(self.path, "r", formats) as file:
            width, height = file.size
            if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
                raise FacebenchError(
                    f"{self.path}: {width}x{height} pixels is beyond the limit of "
                    f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} a side"
                )
            turned = self.upright and file.getexif().get(ExifTags.Base.Orientation, 1) != 1
            factor = 1
            if shrink > 1 and not turned and min(width, height) >= shrink:
                draft = file.draft("RGB", (width // shrink, height // shrink))
                factor = round(width / draft[1][2]) if draft else 1
            if turned:
                ImageOps.exif_transpose(file, in_place=True)
            file.decodermaxblock = MIB  # Each block read takes the interpreter's lock again.
            file.load()
            return _Decoded(file), factor

    def digest(self) -> str:
        return file_digest(self.path) + ("-upright" if self.upright else "")

    def picture_digest(self) -> str:
        """Of a JPEG's compressed pixels, which saves decoding it; else of the decoded pixels."""
        scan = _digests(self.path)[1]
        return (
            scan or hashlib.sha256(ImageFile(self.path, upright=False).read()[0].data).hexdigest()
        )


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
