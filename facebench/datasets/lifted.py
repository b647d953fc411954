"""300-W with model-labelled 84-point labels."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from facebench.datasets.faces import Face
from facebench.datasets.lifting import load_lifter
from facebench.datasets.w300 import W300, OnW300
from facebench.notes import Note


class W300Lifted(OnW300):
    """300-W with 84 points lifted from its 2D labels. They are model-labelled, not Menpo-3D."""

    lifter: Path | None = None

    how_to_get = W300.how_to_get
    label_notes = (Note("model_labelled", values={"what": "3D points"}),)

    def base(self) -> W300:
        base = super().base()
        base.root = base.root or self.root  # It has no files of its own.
        return base

    @property
    def folder(self) -> Path:
        return self.base().folder

    def read(self, split: str, boxes: str | None) -> Iterator[Face]:
        lifter = load_lifter(self.lifter)
        for face in self.base().read(split, boxes):
            flat = face.points["68"]
            # Points that cannot be lifted are refused by the checks on the 68-point scheme.
            sound = len(flat) == 68 and self.schemes()[0].eye_distance(flat, pupils=True) > 0
            lifted = lifter.lift(flat[None])[0] if sound else flat
            yield replace(face, points={"68": flat, "84": lifted})
