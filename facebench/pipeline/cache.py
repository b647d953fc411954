"""The face cache: each face is decoded and cropped once, in threads, into one mapped array."""

import io
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from platformdirs import user_cache_path
from tqdm import tqdm

from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError
from facebench.files import MIB, digest, writing
from facebench.geometry import Array, Crop, Frame
from facebench.locks import locked
from facebench.pipeline.crop import cut

VERSION = 2
MAX_BYTES = 20 * 2**30
CHUNK = 256
CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    return Path(os.environ.get("FACEBENCH_CACHE") or user_cache_path("facebench"))


def cached_crops(faces: Faces, boxes: Array, crop: Crop, draft: bool = False) -> Array:
    """Return (faces, size, size, channels) bytes, mapped from the cache.

    The file's name is a hash of the images' content, the boxes and the crop, so a change to any
    of them is another file. With `draft`, a large JPEG is decoded at a half, a quarter or an
    eighth of its size where the crop has no more detail than that.
    """
    key = digest(
        VERSION, cv2.__version__, faces.image_digests, boxes.tobytes(), asdict(crop), draft
    )
    path = cache_folder() / f"{key}.npy"
    if not _is_whole(path):
        with locked(path.with_suffix(".lock")):
            if not _is_whole(path):  # Another process may have built it meanwhile.
                _build(path, faces, boxes, crop, draft)
                _evict(keep=path)
    with suppress(OSError):  # A read-only cache still serves.
        path.touch()
    crops: Array = np.load(path, mmap_mode="c")
    return crops


def _is_whole(path: Path) -> bool:
    """Whether the file is there, and ends in the checksum of what comes before."""
    if not path.is_file():
        return False
    checksum, left = 0, path.stat().st_size - CHECKSUM_BYTES
    with path.open("rb") as file:
        while left > 0 and (block := file.read(min(left, MIB))):
            checksum, left = zlib.crc32(block, checksum), left - len(block)
        return file.tell() > 0 and file.read() == checksum.to_bytes(CHECKSUM_BYTES)


def draft_shrink(step: Array) -> int:
    """How many times smaller an image may be decoded for a crop with this (x, y) step."""
    return int(2 ** np.clip(np.floor(np.log2(step.min())), 0, 3))


def _build(path: Path, faces: Faces, boxes: Array, crop: Crop, draft: bool) -> None:
    def one(row: int) -> Array:
        origin, step = crop.frame(boxes[row])
        pixels, factor = faces.images[row].decode(draft_shrink(step) if draft else 1)
        height, width = pixels.shape[:2]
        if (boxes[row, 2:] < 0).any() or (boxes[row, :2] / factor > (width, height)).any():
            raise FacebenchError(f"{faces.images[row]}: the box of {faces.ids[row]} is outside it")
        return cut(pixels, Frame((origin + 0.5) / factor - 0.5, step / factor), crop)

    shape = (len(faces), crop.size, crop.size, crop.channels)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    with (
        writing(path) as partial,
        partial.open("wb") as file,
        ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool,
        tqdm(desc="caching faces", total=len(faces), leave=False, disable=None) as bar,
    ):
        file.write(header.getvalue())
        checksum = zlib.crc32(header.getvalue())
        for start in range(0, len(faces), CHUNK):
            for pixels in pool.map(one, range(len(faces))[start : start + CHUNK]):
                file.write(pixels.data)
                checksum = zlib.crc32(pixels.data, checksum)
                bar.update()
        file.write(checksum.to_bytes(CHECKSUM_BYTES))


def _evict(keep: Path) -> None:
    """Delete the files that were used longest ago, until the cache is within its limit."""
    with suppress(OSError):  # Another process may be evicting too.
        own = [*keep.parent.glob("[0-9a-f]" * 16 + ".npy"), *keep.parent.glob(".partial-*.npy")]
        total = 0
        for path in sorted(own, key=lambda path: -path.stat().st_mtime):
            total += path.stat().st_size
            if total > MAX_BYTES and path != keep:
                path.unlink()
