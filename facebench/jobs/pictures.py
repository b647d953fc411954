"""Pictures of what a model does: its worst faces, and MADCL's way to a shape."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from facebench.datasets.faces import FULL
from facebench.errors import FacebenchError
from facebench.geometry import Array, Crop
from facebench.jobs.spec import Loader
from facebench.pipeline.crop import cut
from facebench.pipeline.drawing import BLUE, ORANGE, WHITE, sheet, tile
from facebench.records.evaluation import read_points
from facebench.records.store import Result


def worst_faces(results: Sequence[Result], count: int) -> tuple[dict[str, bytes], list[str]]:
    """A JPEG for each run's primary variant, by caption, and why any is missing."""
    pictures, problems, loader = {}, [], Loader()
    for result in results:
        score, protocol = result.score, result.score.protocol
        if not result.primary or (protocol.subset, protocol.normalizer) != (FULL, "inter_ocular"):
            continue
        try:
            dataset, predicted = read_points(result.folder, result.outcome)
            _, faces, _ = loader.faces(dataset, "test", "ground_truth", None)
            rows = {face: row for row, face in enumerate(faces.ids)}
            scored = faces.take([rows[face] for face in score.ids.tolist() if face in rows])
            if scored.label_digest(protocol.scheme) != protocol.labels:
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
        caption = "; ".join([f"{result.training.name}: {protocol}", *result.notes])
        pictures[caption] = cv2.imencode(".jpg", sheet(tiles, 6)[..., ::-1])[1].tobytes()
    return pictures, problems


def moves_picture(model: Any, image: Array, box: Array) -> Array:
    """As the paper's Figure 2: for each agent, the start, and each iteration's moves and result."""
    import torch

    from facebench.methods.madcl.actions import ACTIONS, STOP
    from facebench.methods.madcl.method import MADCL
    from facebench.methods.network import as_images

    method = getattr(model, "method", None)
    if not isinstance(method, MADCL):
        raise FacebenchError("--draw-moves needs the run folder or weights of a MADCL model")
    frame, view = method.crop.frame(box), Crop(256, method.crop.margin)
    with torch.no_grad():
        traces = method.trace(
            as_images(torch.tensor(cut(image, frame, method.crop)[None], device=method.device))
        )

    def shown(caption: str, *shapes: tuple[torch.Tensor, tuple[int, int, int]]) -> Array:
        placed = [(frame.to_image(shape.cpu().numpy()), colour) for shape, colour in shapes]
        return tile(image, box, placed, caption, view)

    rows = []
    for agent, trace, scheme in zip(method.cascade.agents, traces, method.schemes, strict=True):
        tiles = [shown(f"{scheme.name} points: the start", (agent.anchor.points, WHITE))]
        for i, shape in enumerate(trace.shapes):
            actions = trace.episodes[i].actions[:, 0].tolist() if trace.episodes else []
            moves = " ".join(ACTIONS[action] for action in actions if action != STOP)
            if trace.paths and i == 0:
                tiles.append(shown(moves or "stop", (trace.paths[0][-1, 0], BLUE)))
            after = f", after {moves}" if moves and i else ""
            tiles.append(shown(f"iteration {i + 1}{after}", (shape[0], ORANGE)))
        rows.append(np.hstack(tiles))
    return np.vstack(rows)
