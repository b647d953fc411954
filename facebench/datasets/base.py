"""The dataset contract, and the checks that every face passes on its way in."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from facebench.config.settings import Component, build
from facebench.datasets.faces import Face, Faces
from facebench.datasets.shapes import odd_shapes
from facebench.errors import FacebenchError, MissingDataError, choose, some
from facebench.geometry import extent, has_area
from facebench.notes import Note
from facebench.registry import DATASETS, DETECTORS
from facebench.schemes import NORMALIZERS, Scheme, find_scheme

ODD_SHAPES_REMEDY = "Mend those labels, or accept them by the setting allow_odd_shapes=true"


class Dataset(Component):
    """A subclass declares its schemes and box sources, and implements `read`.

    Its folder is `root`, else `$FACEBENCH_DATA/NAME`, else `data/NAME`.
    """

    root: Path | None = None

    scheme_names: ClassVar[tuple[str, ...]] = ("68",)
    box_sources: ClassVar[tuple[str, ...]] = ("ground_truth",)
    """The first is the default."""
    splits: ClassVar[tuple[str, ...]] = ("train", "test")
    official: ClassVar[dict[str, dict[str, int]]] = {}
    """The official size of each subset of each split. With tags, `full` must be among them."""
    how_to_get: ClassVar[str] = ""
    normalizer = "inter_ocular"
    """It drives the losses, the validation and the ranking. Without eye corners it is `box`."""

    name: str = field(default="", init=False)
    problems: list[str] | None = field(default=None, init=False, repr=False)
    """A list here collects the faults of single faces, which are then left out."""

    def read(self, split: str, boxes: str | None) -> Iterable[Face]:
        """Yield the faces of one of `splits`. With `boxes` None, only labels are wanted."""
        raise NotImplementedError

    def has_split(self, split: str) -> bool:
        """A dataset with a split named `validation` has no training faces held out."""
        return split in self.splits

    def notes(self, faces: Faces) -> tuple[Note | str, ...]:
        """What must be said beside every number from these faces."""
        return ()

    def labels(self, scheme: str) -> tuple[str, tuple[Note, ...]]:
        """The name of the test set that a scheme's labels make, and notes on those labels."""
        return self.name, ()

    def remarks(self, splits: dict[str, Faces]) -> list[str]:
        """What `facebench check` should say of the splits that it read, such as unused files."""
        return []

    def refuses_odd_shapes(self) -> bool:
        """Whether labels that are mirrored, or fit no face, stop a command."""
        return False

    def schemes(self) -> list[Scheme]:
        return [find_scheme(name) for name in self.scheme_names]

    def box_source(self, asked: str | None) -> str:
        if asked is None:
            return self.box_sources[0]
        return choose(f"box source of {self.name}", asked, [*self.box_sources, *DETECTORS.names()])

    @property
    def folder(self) -> Path:
        default = Path(os.environ.get("FACEBENCH_DATA") or "data") / self.name
        folder = Path(self.root or default).expanduser()
        if not folder.exists():
            raise self.missing(folder)
        return folder

    def missing(self, path: Path) -> MissingDataError:
        message = f"{self.name}: {path} is missing\n{self.how_to_get}".strip()
        part = "" if path.name == self.name else f"{path.name} of "
        return MissingDataError(message, f"{part}the dataset {self.name} is absent")

    @contextmanager
    def one_face(self) -> Iterator[None]:
        """Wraps the reading of one face, so that `facebench check` can go on after a fault."""
        try:
            yield
        except FacebenchError as error:
            if self.problems is None:
                raise
            self.problems.append(str(error))

    def load(self, split: str = "test", boxes: str | None = None, images: bool = True) -> Faces:
        """Read and check a split. With `images=False`, neither images nor boxes are needed."""
        if not self.has_split(split):
            message = f"{self.name} has no {split} split, only {some(self.splits)}"
            if split == "test":
                message += "; give a run test=false, or 'tests=[{dataset: {name: OTHER}}]'"
            raise FacebenchError(message)
        source = self.box_source(boxes) if images else None
        if source not in (None, *self.box_sources):
            raise FacebenchError(f"{self.name} does not hold {source} boxes; a detector finds them")
        schemes = {scheme.name: scheme for scheme in self.schemes()}
        normalizer = choose("normalizer", self.normalizer, NORMALIZERS)
        if any(normalizer not in scheme.normalizers for scheme in schemes.values()):
            normalizer = "box"
        found = []
        for face in self.read(split, source):
            with self.one_face():
                found.append(_checked(face, schemes, normalizer, source))
        if not found:
            raise MissingDataError(
                f"{self.name}: no {split} faces in {self.folder}\n{self.how_to_get}".strip()
            )
        if repeated := [key for key, n in Counter(face.id for face in found).items() if n > 1]:
            raise FacebenchError(f"{self.name}: more than one face has the id {some(repeated)}")
        flags = [face.occluded for face in found if face.occluded is not None]
        faces = Faces(
            ids=[face.id for face in found],
            schemes=schemes,
            points={n: np.array([face.points[n] for face in found], float) for n in schemes},
            images=[face.image for face in found if images and face.image is not None],
            boxes=np.array([face.box for face in found if images], float).reshape(-1, 4),
            subsets=np.array([face.subset for face in found]),
            tags=[face.tags for face in found],
            photos=[face.photo or face.id for face in found],
            occluded=np.array(flags, bool) if len(flags) == len(found) else None,
            official=self.official.get(split, {}),
            normalizer=normalizer,
        )
        if self.problems is None and self.refuses_odd_shapes() and (odd := odd_shapes(faces)):
            raise FacebenchError("\n".join([*odd, ODD_SHAPES_REMEDY]))
        notes = [
            Note("text", values={"text": note}) if isinstance(note, str) else note
            for note in self.notes(faces)
        ]
        return replace(faces, notes=tuple(notes))


def _checked(face: Face, schemes: dict[str, Scheme], normalizer: str, boxes: str | None) -> Face:
    where = face.source or face.id
    extents = []
    for name, scheme in schemes.items():
        points = np.asarray(face.points[name], float)
        if points.shape != (scheme.points, 2):
            raise FacebenchError(f"{where}: {len(points)} points, expected {scheme.points}")
        extents.append(extent(points))
        if not np.isfinite(points).all():
            missing = np.isnan(points)
            if np.isinf(points).any() or (missing[:, 0] != missing[:, 1]).any():
                raise FacebenchError(f"{where}: a coordinate is missing or not a number")
        if not has_area(extents[-1]):
            raise FacebenchError(f"{where}: its labelled points span no area")
        if not scheme.distance(points, normalizer) > 0:
            raise FacebenchError(
                f"{where}: the points of its {NORMALIZERS[normalizer]} distance are unlabelled or "
                "coincide; label them, or normalise by the box (normalizer=box)"
            )
    if boxes is None:
        return face
    if face.image is None:
        raise FacebenchError(f"{where}: its image is missing")
    if boxes == "ground_truth":
        return replace(face, box=extents[0])
    if face.box is None:
        raise FacebenchError(f"{where}: it has no {boxes} box")
    if not has_area(np.asarray(face.box, float)):
        raise FacebenchError(f"{where}: its {boxes} box {np.round(face.box, 1)} has no area")
    return face


def open_dataset(name: str, **settings: Any) -> Dataset:
    """Make a registered dataset from its settings. Nothing is read yet."""
    dataset: Dataset = build(DATASETS.get(name), settings)
    dataset.name = name
    return dataset
