"""Callbacks: ways to watch a training. None of them changes its numbers or its identity."""

from importlib.util import find_spec
from pathlib import Path

from facebench.errors import require
from facebench.records.training import Training


class Callback:
    """Override what you need, register it, and name it in `callbacks=[NAME]`."""

    def on_start(self, training: Training, folder: Path) -> None:
        """A training starts or resumes in `folder`. Its `name` and `settings` say which."""

    def on_values(self, step: int, values: dict[str, float]) -> None:
        """Every 20 steps: the mean `loss` and each `loss/TERM`, `rate`, and at times `validation`.

        Steps count on through a training's stages.
        """

    def on_end(self) -> None:
        """The training has ended, or failed."""


class TensorBoard(Callback):
    """Writes events into the run's folder, for `tensorboard --logdir runs`."""

    def __init__(self) -> None:
        require(
            find_spec("tensorboard") is not None,
            'this needs the tensorboard extra: pip install ".[tensorboard]" in facebench\'s folder',
        )

    def on_start(self, training: Training, folder: Path) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self.writer = SummaryWriter(str(folder / "tensorboard"), flush_secs=10)
        self.writer.add_text("changed settings", training.ablation or "none")

    def on_values(self, step: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.writer.add_scalar(name, value, step)

    def on_end(self) -> None:
        self.writer.close()
