"""Landmark schemes: how many points, which mirror which, where the eyes and regions are.

Indices are 0-based. Left is the image's left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from facebench.config.settings import STRICT, validated
from facebench.errors import FacebenchError, choose, require
from facebench.files import read_yaml
from facebench.geometry import Array, box_side, extent

Group = tuple[int, ...]
NORMALIZERS = {"inter_ocular": "inter-ocular", "inter_pupil": "inter-pupil", "box": "box size"}


@dataclass(frozen=True)
class Scheme:
    """`mirror_pairs` swap under a horizontal flip; with none, faces are never flipped.

    `pupils` are the two groups of points whose means are the eye centres. `regions` partition the
    points. Without `outer_eyes`, errors are normalised by the box.
    """

    __pydantic_config__ = STRICT

    name: str
    points: int
    outer_eyes: tuple[int, int] | None = None
    pupils: tuple[Group, Group] | None = None
    mirror_pairs: tuple[tuple[int, int], ...] = ()
    regions: dict[str, Group] = field(default_factory=dict)

    def __post_init__(self) -> None:
        where = f"scheme '{self.name}'"
        require(2 <= self.points <= 10_000, f"{where}: points must be from 2 to 10000")
        mirrored = [index for pair in self.mirror_pairs for index in pair]
        grouped = sorted(index for region in self.regions.values() for index in region)
        for index in (*(self.outer_eyes or ()), *sum(self.pupils or (), ()), *mirrored, *grouped):
            require(0 <= index < self.points, f"{where}: {index} is not a 0-based point index")
        if self.outer_eyes is not None:
            require(len(set(self.outer_eyes)) == 2, f"{where}: outer_eyes must be two points")
        require(all(self.pupils or ()), f"{where}: each pupil needs a point")
        require(len(set(mirrored)) == len(mirrored), f"{where}: a point is in two mirror pairs")
        whole = grouped in ([], list(range(self.points)))
        require(whole, f"{where}: regions must hold each point exactly once")

    @property
    def mirror(self) -> list[int]:
        """Point `i` of a flipped face is the flipped point `mirror[i]`."""
        order = list(range(self.points))
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order

    @property
    def normalizers(self) -> list[str]:
        has_points = {"inter_ocular": self.outer_eyes, "inter_pupil": self.pupils, "box": True}
        return [name for name in NORMALIZERS if has_points[name]]

    def distance(self, points: Array, normalizer: str) -> Array:
        """(..., points, 2) -> (...): the normalising distance. NaN if its points are unlabelled."""
        if choose(f"normalizer of scheme {self.name}", normalizer, self.normalizers) == "box":
            return box_side(extent(points))
        distances: Array = self.eye_distance(points, pupils=normalizer == "inter_pupil")
        return distances

    def eye_vector(self, points: Any, pupils: bool = False) -> Any:
        """(..., points, 2) -> (..., 2): between the outer eye corners, or between the pupils.

        Works on arrays and on tensors.
        """
        if pupils and self.pupils:
            groups = list(self.pupils)
        elif self.outer_eyes:
            groups = [(index,) for index in self.outer_eyes]
        else:
            raise FacebenchError(f"scheme '{self.name}' has no outer_eyes")
        left, right = (sum(points[..., i, :] for i in group) / len(group) for group in groups)
        return left - right

    def eye_distance(self, points: Any, pupils: bool = False) -> Any:
        return (self.eye_vector(points, pupils) ** 2).sum(-1) ** 0.5


def join(schemes: Sequence[Scheme]) -> Scheme:
    """One scheme with the points of several in turn, so that one network can learn them all."""
    pairs, regions, first = [], {}, 0
    for scheme in schemes:
        pairs += [(first + left, first + right) for left, right in scheme.mirror_pairs]
        own = scheme.regions or {"all": _span(0, scheme.points - 1)}
        for name, region in own.items():
            regions[f"{scheme.name} {name}"] = tuple(first + index for index in region)
        first += scheme.points
    can_flip = all(scheme.mirror_pairs for scheme in schemes)
    return Scheme(
        name="+".join(scheme.name for scheme in schemes),
        points=first,
        mirror_pairs=tuple(pairs) if can_flip else (),
        regions=regions,
    )


def _span(first: int, last: int) -> Group:
    return tuple(range(first, last + 1))


def _ibug_scheme(jaw: int) -> Scheme:
    """A jaw of `jaw` points, then the 51 inner points that the 68 and 84-point schemes share."""
    shift, per_gap = jaw - 17, (jaw - 1) // 16

    def inner(first: int, last: int) -> Group:
        return _span(first + shift, last + shift)

    pairs = [(17 + i, 26 - i) for i in range(5)]
    pairs += [(31, 35), (32, 34), (36, 45), (37, 44), (38, 43), (39, 42), (40, 47), (41, 46)]
    pairs += [(48, 54), (49, 53), (50, 52), (55, 59), (56, 58), (60, 64), (61, 63), (65, 67)]
    return Scheme(
        name=str(jaw + 51),
        points=jaw + 51,
        outer_eyes=(36 + shift, 45 + shift),
        pupils=(inner(36, 41), inner(42, 47)),
        mirror_pairs=(
            *((i, jaw - 1 - i) for i in range(jaw // 2)),
            *((left + shift, right + shift) for left, right in pairs),
        ),
        regions={
            "left eye": inner(17, 21) + inner(36, 41),
            "right eye": inner(22, 26) + inner(42, 47),
            "nose": inner(27, 35),
            "mouth": inner(48, 67),
            "left contour": _span(0, 6 * per_gap - 1),
            "right contour": _span(10 * per_gap + 1, jaw - 1),
            "chin": _span(6 * per_gap, 10 * per_gap),
        },
    )


def _wflw_scheme() -> Scheme:
    pairs = [(i, 32 - i) for i in range(16)]
    pairs += [(33 + i, 46 - i) for i in range(5)] + [(38 + i, 50 - i) for i in range(4)]
    pairs += [(60 + i, 72 - i) for i in range(5)] + [(65 + i, 75 - i) for i in range(3)]
    pairs += [(55, 59), (56, 58), (76, 82), (77, 81), (78, 80), (83, 87), (84, 86)]
    pairs += [(88, 92), (89, 91), (93, 95), (96, 97)]
    return Scheme(
        name="98",
        points=98,
        outer_eyes=(60, 72),
        pupils=((96,), (97,)),
        mirror_pairs=tuple(pairs),
        regions={
            "left eye": (*_span(33, 41), *_span(60, 67), 96),
            "right eye": (*_span(42, 50), *_span(68, 75), 97),
            "nose": _span(51, 59),
            "mouth": _span(76, 95),
            "left contour": _span(0, 11),
            "right contour": _span(21, 32),
            "chin": _span(12, 20),
        },
    )


NEAREST_68_OF_98 = [
    *range(0, 33, 2),  # Jaw.
    *(*_span(33, 37), *_span(42, 46)),  # The brows' upper edges.
    *_span(51, 59),  # Nose.
    *(60, 61, 63, 64, 65, 67, 68, 69, 71, 72, 73, 75),  # Eyes.
    *_span(76, 95),  # Mouth.
]
PROJECTED_68 = "68_3d"
"""68 projected 3D points. Their jaw passes behind a turned face, so they are a scheme apart."""

SCHEMES = {
    "68": _ibug_scheme(jaw=17),
    PROJECTED_68: replace(_ibug_scheme(jaw=17), name=PROJECTED_68),
    "84": _ibug_scheme(jaw=33),
    "29": Scheme(
        name="29",
        points=29,
        outer_eyes=(8, 9),
        pupils=((16,), (17,)),
        mirror_pairs=(
            *((0, 1), (2, 3), (4, 6), (5, 7)),  # Brows.
            *((8, 9), (10, 11), (12, 14), (13, 15), (16, 17)),  # Eyes.
            *((18, 19), (22, 23)),  # Nose and mouth.
        ),
        regions={
            "left eye": (0, 2, 4, 5, 8, 10, 12, 13, 16),
            "right eye": (1, 3, 6, 7, 9, 11, 14, 15, 17),
            "nose": _span(18, 21),
            "mouth": _span(22, 27),
            "chin": (28,),
        },
    ),
    "98": _wflw_scheme(),
    # AFLW's faces turn to profile and lack points, so it has no eye distance.
    "19": Scheme(
        name="19",
        points=19,
        mirror_pairs=((0, 5), (1, 4), (2, 3), (6, 11), (7, 10), (8, 9), (12, 14), (15, 17)),
        regions={
            "left eye": (0, 1, 2, 6, 7, 8),
            "right eye": (3, 4, 5, 9, 10, 11),
            "nose": _span(12, 14),
            "mouth": _span(15, 17),
            "chin": (18,),
        },
    ),
}


def find_scheme(name: str) -> Scheme:
    """A built-in scheme by its name, or the user's own from a YAML file."""
    if name in SCHEMES:
        return SCHEMES[name]
    if not name.lower().endswith((".yaml", ".yml")):
        raise FacebenchError(f"unknown scheme '{name}'; give {', '.join(SCHEMES)} or a YAML file")
    content = read_yaml(Path(name))
    scheme = validated(Scheme, content | {"name": str(content.get("name", Path(name).stem))}, name)
    require(scheme.name not in SCHEMES, f"{name}: '{scheme.name}' is a built-in scheme's name")
    return scheme
