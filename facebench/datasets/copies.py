"""Finds the images that are copies of one picture, whatever their names."""

from collections import Counter
from collections.abc import Callable, Sequence

from facebench.errors import FacebenchError
from facebench.formats.images import ImageFile
from facebench.threads import map_in_threads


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
    """A damaged file is passed over, and is named by whatever needs its pixels."""

    def read_sound(file: ImageFile) -> object:
        try:
            return read(file)
        except FacebenchError:
            return None

    values = zip(files, map_in_threads(read_sound, files), strict=True)
    return {file: value for file, value in values if value is not None}
