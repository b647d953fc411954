"""Video files, through OpenCV's FFmpeg. Frames are RGB bytes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from facebench.errors import FacebenchError
from facebench.files import writing
from facebench.geometry import Array

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
USUAL_RATE = 25.0
WHOLE = 0.9
"""The share of its stated frames that a file must give. Some containers only estimate them."""


class Video:
    """`length` is the number of frames that the file states, if it does."""

    def __init__(self, path: Path) -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Our errors name the file instead.
        if not path.is_file():
            raise FacebenchError(f"{path}: no such file")
        self.path = path
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self.capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        cv2.utils.logging.setLogLevel(level)
        if not self.capture.isOpened():
            raise FacebenchError(f"{path}: cannot be read as a video")
        self.rate = self.capture.get(cv2.CAP_PROP_FPS) or USUAL_RATE
        self.length = max(0, int(self.capture.get(cv2.CAP_PROP_FRAME_COUNT))) or None
        self.frames_read = 0

    def __iter__(self) -> Iterator[Array]:
        try:
            while self.capture.grab():
                decoded, frame = self.capture.retrieve()
                if not decoded:
                    break
                self.frames_read += 1
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        finally:
            self.capture.release()
        if not self.frames_read:
            raise FacebenchError(f"{self.path}: none of its frames can be decoded")

    @property
    def ended_early(self) -> bool:
        """Once it has been read: whether it is cut off or damaged."""
        return self.frames_read < WHOLE * (self.length or 0)


@contextmanager
def writing_clip(path: Path, rate: float) -> Iterator[Callable[[Array], None]]:
    """Yield a function that adds a frame. The clip has no sound."""
    writer = cv2.VideoWriter()
    codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
    with writing(path) as partial:

        def add(frame: Array) -> None:
            if not writer.isOpened():
                size = frame.shape[1], frame.shape[0]
                if not writer.open(str(partial.resolve()), cv2.CAP_FFMPEG, codec, rate, size):
                    raise FacebenchError(f"{path}: the clip cannot be written")
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))

        try:
            yield add
        finally:
            writer.release()
