"""A grid of methods by faces, with the true and the predicted points."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure

from facebench.datasets.faces import VALIDATION, Faces
from facebench.engine.loader import Loader
from facebench.errors import FacebenchError, require, some
from facebench.evaluation.scores import protocol_labels
from facebench.geometry import Array, Crop, extent
from facebench.pipeline.crop import cut
from facebench.records.evaluation import read_points
from facebench.reporting import plots
from facebench.reporting.figures import caption_of
from facebench.reporting.rankings import Entry, Ranking

MOST_FACES = 24
MOST_IN_REPORT = 12
"""Of a test's methods, a report shows the worst faces of the best so many."""
CROP = Crop(size=256, margin=1.35)
TRUE, PREDICTED = "#56B4E9", "#FF9F00"
TILE, GAP, MARGIN = 0.8, 0.02, 0.3
"""Inches: eight faces fill a page's width."""


def worst_faces(entry: Entry, count: int) -> list[str]:
    score = entry[1].first.score
    worst: list[str] = score.ids[np.argsort(-score.errors, kind="stable")[:count]].tolist()
    return worst


def percentile_faces(entry: Entry, percentiles: Sequence[float]) -> list[str]:
    """The faces whose errors lie at these percentiles: 0 is the best, and 100 the worst."""
    require(all(0 <= value <= 100 for value in percentiles), "percentiles are from 0 to 100")
    score = entry[1].first.score
    by_error = score.ids[np.argsort(score.errors, kind="stable")].tolist()
    return [by_error[round(value / 100 * (len(by_error) - 1))] for value in percentiles]


def scored_faces(entry: Entry, dataset: dict[str, object], loader: Loader) -> Faces:
    """The faces of an entry's test with their images, which must still have the same labels."""
    score = entry[1].first.score
    require(score.protocol.subset != VALIDATION, "only test faces can be shown")
    _, faces, _ = loader.faces(dataset, "test", "ground_truth", None)
    rows = {face: row for row, face in enumerate(faces.ids)}
    scored = faces.take([rows[face] for face in score.ids.tolist() if face in rows])
    if protocol_labels(scored, score.protocol.scheme) != score.protocol.labels:
        raise FacebenchError("the dataset's labels are not those that were scored")
    return scored


@plots.style()
def face_grid(
    entries: Sequence[Entry],
    predictions: Sequence[Mapping[str, Array]],
    faces: Faces,
    ids: Sequence[str],
    choice: str,
) -> Figure:
    """A row for each entry's first seed. `choice` says in words how the faces were chosen."""
    require(0 < len(ids) <= MOST_FACES, f"a grid has from 1 to {MOST_FACES} faces")
    rows = {face: row for row, face in enumerate(faces.ids)}
    if unknown := [face for face in ids if face not in rows]:
        raise FacebenchError(f"no face {some(unknown)}; ids look like {faces.ids[0]}")
    protocol = entries[0][1].protocol
    step = TILE + GAP
    caption = f"{choice}. True points are blue, predictions orange, and numbers the NME (%): "
    width = max(plots.WIDTH, MARGIN + step * len(ids))
    figure = plots.captioned(width, step * len(entries) + 0.22, caption + caption_of(entries))
    left = (width - MARGIN - step * len(ids)) / 2 + MARGIN

    for column, face in enumerate(ids):
        truth = faces.points[protocol.scheme][rows[face]]
        frame = CROP.frame(extent(truth))
        pixels = cut(faces.images[rows[face]].read()[0], frame, CROP)
        for row, ((label, average), predicted) in enumerate(zip(entries, predictions, strict=True)):
            bottom = 0.22 + step * (len(entries) - 1 - row)
            axes = plots.add_axes(figure, left + step * column, bottom, TILE, TILE)
            axes.imshow(pixels)
            axes.set(xticks=[], yticks=[], frame_on=False, autoscale_on=False)
            for points, color in ((truth, TRUE), (predicted[face], PREDICTED)):
                x, y = frame.to_crop(points).T
                axes.scatter(x, y, s=1.6, color=color, linewidths=0)
            error = average.first.score.errors[rows[face]]
            words = f"{error:.1f}" if np.isfinite(error) else "not found"
            plate = {"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
            axes.text(8, CROP.size - 10, words, color="white", size=6.5, bbox=plate)
            if column == 0:
                axes.set_ylabel(fill(label, 16), size=7.5, labelpad=2)
            if row == len(entries) - 1:
                axes.set_xlabel(fill(face[-40:], 20), size=5.5, labelpad=2)
    return figure


def worst_face_pictures(
    rankings: Sequence[Ranking], count: int
) -> tuple[dict[str, bytes], list[str]]:
    """A JPEG file of each method's worst faces by caption, and why any is missing."""
    pictures, problems, loader = {}, [], Loader()
    for ranking in rankings:
        for entry in ranking.ranked[:MOST_IN_REPORT] if ranking.is_whole_test else []:
            label, average = entry
            try:
                dataset, predicted = read_points(average.first.folder, average.first.output)
                faces = scored_faces(entry, dataset, loader)
                ids = worst_faces(entry, count)
                figure = face_grid([entry], [predicted], faces, ids, "The worst faces")
            except FacebenchError as error:
                problems.append(f"the worst faces of {label}: {error}")
            else:
                pictures[f"{label}: {average.protocol}"] = plots.encoded(figure, "jpg")
    return pictures, problems
