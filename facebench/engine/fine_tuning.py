"""`init_from`: whether a run can start from another, and what its rows then say."""

from facebench.config.settings import build, dotted
from facebench.errors import FacebenchError, some
from facebench.notes import TRAINING, Note
from facebench.records.training import Training
from facebench.records.weights import Weights
from facebench.registry import METHODS


def check_parent(parent: Weights, child: Training) -> None:
    """Refuse a parent whose network differs from the child's by more than the scheme."""
    if parent.training.kind != "trained":
        raise FacebenchError(f"init_from: {parent.training.method} has no weights")
    twin = build(METHODS.get(child.method), child.settings)
    twin.set_schemes(parent.training.schemes)
    twin.setup()
    try:
        twin.restore(parent.arrays)
    except (RuntimeError, KeyError):
        theirs, ours = dotted(parent.training.settings), dotted(child.settings)
        differing = [
            f"method.{key}={value}" for key, value in theirs.items() if ours.get(key) != value
        ]
        if parent.training.method != child.method:
            differing = [f"method={parent.training.method}"]
        raise FacebenchError(
            f"init_from: the weights of {parent.training.name} do not fit this network. "
            f"That run had {some(differing, 20) or 'other code'}"
        ) from None


def parent_notes(parent: Training) -> list[Note]:
    """The parent's data and samples, and whatever qualified them."""
    values = {"method": parent.method, "dataset": parent.dataset, "samples": parent.samples}
    inherited = [note for note in parent.notes if note.kind != "partial"]
    return [Note("fine_tuned", TRAINING, values), *inherited]
