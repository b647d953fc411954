"""Finds the images that are copies of one picture, whatever their names."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from facebench.errors import FacebenchError
from facebench.formats.images import ImageFile

AT_ONCE = 64


def merge_photos(photos: Sequence[str], images: Sequence[ImageFile | None]) -> list[str]:
    """Give the photos that share a picture the first of their names. The rest keep theirs.

    A file is read whole only if a glance at it cannot tell it from the others.
    """
    files = list(dict.fromkeys(image for image in images if image is not None))
    hints = _for_each(ImageFile.picture_hint, files)
    counts = Counter(hints.values())
    pictures = _for_each(ImageFile.picture_digest, [f for f in hints if counts[hints[f]] > 1])

    merged: dict[str, str] = {}

    def first_name(photo: str) -> str:
        while photo in merged:
            merged[photo] = merged.get(merged[photo], merged[photo])
            photo = merged[photo]
        return photo

    photo_of: dict[object, str] = {}
    for photo, image in zip(photos, images, strict=True):
        if image in pictures:
            names = first_name(photo), first_name(photo_of.setdefault(pictures[image], photo))
            if names[0] != names[1]:
                merged[max(names)] = min(names)
    return [first_name(photo) for photo in photos]


def _for_each(
    read: Callable[[ImageFile], object], files: list[ImageFile]
) -> dict[ImageFile, object]:
    """In threads. A damaged file is passed over, and is named by whatever needs its pixels."""

    def read_some(start: int) -> dict[ImageFile, object]:
        found = {}
        for file in files[start : start + AT_ONCE]:
            try:
                found[file] = read(file)
            except FacebenchError:
                continue
        return found

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = pool.map(read_some, range(0, len(files), AT_ONCE))
        return {file: value for part in parts for file, value in part.items()}
