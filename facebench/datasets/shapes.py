"""Finds labels that are not in their scheme's order, and numbers that stand for no point."""

from typing import NamedTuple

import numpy as np

from facebench.datasets.faces import Faces
from facebench.datasets.synthetic.head import frontal_labels
from facebench.errors import some
from facebench.geometry import Array
from facebench.schemes import NEAREST_68_OF_98, PROJECTED_68, Scheme

MIRRORED = 0.25
"""A shape is mirrored if it fits the right way round less than this share as well as reflected."""
LEAST_FIT = 0.4
"""The share of a face's spread that some view of the usual shape must explain."""
LEAST_POINTS = 4
LEAST_OF_A_PART = 8
"""A few points that are left of a turned face may lie any way round."""
AT_ONCE = 2048
NEAREST_19_OF_68 = [17, 19, 21, 22, 24, 26, 36, 37, 39, 42, 44, 45, 31, 30, 35, 48, 62, 54, 8]


class Oddities(NamedTuple):
    """Two flags for each face."""

    mirrored: Array
    shapeless: Array


def usual_shape(scheme: Scheme, points: Array) -> Array:
    """(points, 2): a frontal face. For a user's scheme, the most typical of (faces, points, 2)."""
    known = frontal_labels()
    known[PROJECTED_68] = known["68"]
    known["19"] = known["68"][NEAREST_19_OF_68]
    known["98"] = np.full((98, 2), np.nan)
    known["98"][NEAREST_68_OF_98] = known["68"]
    if scheme.name in known:
        return known[scheme.name]
    sample = points[:: len(points) // 100 + 1]
    agreement = [_fits(sample, shape)[0].sum() for shape in sample]
    typical: Array = sample[np.argmax(agreement)]
    return typical


def _fits(points: Array, usual: Array) -> tuple[Array, Array, Array]:
    """The share of each shape's spread that `usual` explains, over the points that both have.

    First when it is only moved, turned and scaled; then reflected too; then by any affine map.
    All are 0 where there are too few points to tell.
    """
    shapes, target = points @ [1, 1j], usual @ [1, 1j]
    both = np.isfinite(shapes) & np.isfinite(target)
    count = both.sum(-1, keepdims=True)

    def unit(values: Array) -> Array:
        values = np.where(both, values, 0)
        values = np.where(both, values - values.sum(-1, keepdims=True) / count, 0)
        return values / np.linalg.norm(values, axis=-1, keepdims=True)

    with np.errstate(all="ignore"):
        shapes, target = unit(shapes), unit(target)
        plain, reflected = (shapes * target.conj()).sum(-1), (shapes * target).sum(-1)
        # An affine map is a sum of the target and its reflection, which are not orthogonal.
        overlap = (target * target).sum(-1)
        affine = abs(plain) ** 2 + abs(reflected - overlap * plain) ** 2 / (1 - abs(overlap) ** 2)
        fits = np.stack([abs(plain) ** 2, abs(reflected) ** 2, affine])
    needed = np.clip(np.isfinite(target).sum(-1), LEAST_POINTS, LEAST_OF_A_PART)
    fits[:, (count[..., 0] < needed) | ~np.isfinite(fits).all(0)] = 0
    return fits[0], fits[1], fits[2]


def oddities(points: Array, usual: Array) -> Oddities:
    """Judge (faces, points, 2) shapes by one (points, 2) shape, or by one for each face."""
    parts = []
    for start in range(0, len(points), AT_ONCE):
        rows = slice(start, start + AT_ONCE)
        parts.append(_fits(points[rows], usual if usual.ndim == 2 else usual[rows]))
    plain, reflected, affine = np.concatenate(parts, axis=1)
    shapeless = (affine > 0) & (affine < LEAST_FIT)
    return Oddities(mirrored=(plain < MIRRORED * reflected) & ~shapeless, shapeless=shapeless)


def odd_shapes(faces: Faces) -> list[str]:
    """A message for each way in which some labels fail to be their scheme's usual shape."""
    messages = []
    for name, scheme in faces.schemes.items():
        points = faces.points[name]
        odd = oddities(points, usual_shape(scheme, points))
        for flags, fault in (
            (odd.mirrored, "only when mirrored: left and right, or x and y, are swapped"),
            (odd.shapeless, "in no view: the points may be in another order"),
        ):
            if flags.any():
                ids = some((faces.ids[row] for row in np.flatnonzero(flags)), limit=20)
                messages.append(f"the labels of {ids} fit the usual shape of scheme {name} {fault}")
    return messages


def without_placeholders(points: Array) -> Array:
    """Make NaN the points that a label file gives as `0 0`, as `-1 -1`, or negated.

    `points` are (points, 2) as written. A face that the image's corner cuts keeps its points,
    since they adjoin the rest of it.
    """
    if points.size == 0 or points.min() > 0:
        return points
    marked = (points == 0).all(1) | (points == -1).all(1)
    negative = (points < 0).all(1) & ~marked
    rest = points[~marked & ~negative]
    if negative.any() and not _adjoins(points[negative], rest):
        marked |= negative
    return np.where(marked[:, None], np.nan, points)


def _adjoins(outside: Array, rest: Array) -> bool:
    """Whether some points lie as close to a face at the image's border as its own points do."""
    if len(rest) < 2 or rest.min() > 0:
        return False
    from scipy.spatial import KDTree

    tree = KDTree(rest)
    widest_gap = tree.query(rest, k=2)[0].max()
    return bool(tree.query(outside)[0].min() < 2 * widest_gap)
