"""A picture of MADCL's way to a shape."""

import numpy as np
import torch

from facebench.errors import FacebenchError
from facebench.geometry import Array, Crop
from facebench.methods.madcl.actions import ACTIONS, STOP
from facebench.methods.madcl.method import MADCL
from facebench.methods.network import as_images
from facebench.pipeline.crop import cut
from facebench.pipeline.drawing import BLUE, ORANGE, WHITE, Colour, tile


def moves_picture(method: object, image: Array, box: Array) -> Array:
    """As the paper's Figure 2: for each agent, the start, and each iteration's moves and result."""
    if not isinstance(method, MADCL):
        raise FacebenchError("--draw-moves needs the run folder or weights of a MADCL model")
    frame = method.crop.frame(box)
    view = Crop(256, method.crop.margin, padding=method.crop.padding)
    crops = torch.tensor(cut(image, frame, method.crop)[None], device=method.device)
    with torch.no_grad():
        traces = method.trace(as_images(crops))

    def shown(caption: str, *shapes: tuple[torch.Tensor, Colour]) -> Array:
        placed = [(frame.to_image(shape.cpu().numpy()), colour) for shape, colour in shapes]
        return tile(image, box, placed, caption, view)

    rows = []
    for agent, trace, scheme in zip(method.cascade.agents, traces, method.schemes, strict=True):
        tiles = [shown(f"{scheme.name} points: the start", (agent.anchor.points, WHITE))]
        for i, shape in enumerate(trace.shapes):
            actions = trace.episodes[i].actions[:, 0].tolist() if trace.episodes else []
            moves = " ".join(ACTIONS[action] for action in actions if action != STOP)
            caption = f"iteration {i + 1}"
            if i == 0 and trace.paths:
                tiles.append(shown(moves or "stop", (trace.paths[0][-1, 0], BLUE)))
            if i > 0 and moves:
                caption += f", after {moves}"
            tiles.append(shown(caption, (shape[0], ORANGE)))
        rows.append(np.hstack(tiles))
    return np.vstack(rows)
