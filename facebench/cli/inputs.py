"""What `predict` reads and writes: its files, their ids, and where each is drawn."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facebench.errors import require
from facebench.files import walk
from facebench.formats.images import IMAGE_SUFFIXES
from facebench.inference.video import CODECS, VIDEO_SUFFIXES
from facebench.pipeline.drawing import check_picture_name


@dataclass(frozen=True)
class Input:
    """`name` begins the ids of its faces."""

    path: Path
    name: str

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def drawn_to(self, draw: Path) -> Path:
        """`draw` is a file or, if it has no extension, a folder."""
        if draw.suffix and not draw.is_dir():
            return draw
        if self.is_video:
            return draw / f"{self.name}.mp4"
        is_jpeg = self.path.suffix.lower() in (".jpg", ".jpeg")
        return draw / f"{self.name}{'.jpg' if is_jpeg else '.png'}"


def find_inputs(paths: Sequence[Path]) -> list[Input]:
    """The files, and the images and videos below the folders, each once.

    A name is the path from the folder that holds them all. It keeps its extension only where
    another file would have the same name.
    """
    files: dict[Path, Path] = {}
    folders = []
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [p for p in walk(path) if p.suffix.lower() in IMAGE_SUFFIXES + VIDEO_SUFFIXES]
            require(bool(found), f"{path}: it holds no image or video")
        for file in found:
            files.setdefault(_absolute(file), file)
        folders.append(_absolute(path if path.is_dir() else path.parent))
    base = os.path.commonpath(folders)
    names = {file: absolute.relative_to(base) for absolute, file in files.items()}
    stems = Counter(name.with_suffix("") for name in names.values())
    inputs = []
    for file, name in names.items():
        if stems[name.with_suffix("")] == 1:
            name = name.with_suffix("")
        inputs.append(Input(file, name.as_posix()))
    return inputs


def drawn_files(inputs: Sequence[Input], draw: Path) -> list[Path]:
    """Where each input is drawn. Names that cannot be written are refused before any work."""
    files = [one.drawn_to(draw) for one in inputs]
    require(len(set(files)) == len(files), f"{draw}: to draw several files, --draw takes a folder")
    for one, file in zip(inputs, files, strict=True):
        if one.is_video:
            kinds = " or ".join(CODECS)
            require(file.suffix.lower() in CODECS, f"{file}: a clip is written as {kinds}")
        else:
            check_picture_name(file)
    return files


def _absolute(path: Path) -> Path:
    """Without following links, so that a link keeps its own name."""
    return Path(os.path.normpath(path.absolute()))
