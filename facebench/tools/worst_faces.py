"""Pictures of the faces that a model does worst on."""

from collections.abc import Sequence

import cv2
import numpy as np

from facebench.datasets.faces import FULL
from facebench.engine.loader import Loader
from facebench.errors import FacebenchError
from facebench.evaluation.scores import protocol_labels
from facebench.notes import describe
from facebench.pipeline.drawing import BLUE, ORANGE, sheet, tile
from facebench.records.evaluation import Result, read_points


def worst_faces(results: Sequence[Result], count: int) -> tuple[dict[str, bytes], list[str]]:
    """A JPEG for each run's primary variant, by caption, and why any is missing."""
    pictures, problems, loader = {}, [], Loader()
    for result in results:
        score, protocol = result.score, result.score.protocol
        if not result.primary or (protocol.subset, protocol.normalizer) != (FULL, "inter_ocular"):
            continue
        try:
            dataset, predicted = read_points(result.folder, result.output)
            _, faces, _ = loader.faces(dataset, "test", "ground_truth", None)
            rows = {face: row for row, face in enumerate(faces.ids)}
            scored = faces.take([rows[face] for face in score.ids.tolist() if face in rows])
            if protocol_labels(scored, protocol.scheme) != protocol.labels:
                raise FacebenchError("the dataset's labels have changed since")
            tiles = []
            for row in np.argsort(-score.errors)[:count]:
                face = scored.ids[row]
                shapes = [(scored.points[protocol.scheme][row], BLUE), (predicted[face], ORANGE)]
                caption = f"{face} {score.errors[row]:.1f}"
                tiles.append(tile(scored.images[row].read()[0], scored.boxes[row], shapes, caption))
        except FacebenchError as error:
            problems.append(f"the worst faces of {result.training.name}: {error}")
            continue
        caption = "; ".join([f"{result.training.name}: {protocol}", describe(result.notes)])
        pictures[caption] = cv2.imencode(".jpg", sheet(tiles, 6)[..., ::-1])[1].tobytes()
    return pictures, problems
