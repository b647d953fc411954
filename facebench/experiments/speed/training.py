"""Training speed, on a GPU if there is one."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn

from facebench.engine.prepare import Job
from facebench.experiments.speed.measure import (
    MCNET_OPERATIONS,
    Bench,
    Row,
    seconds,
    share_of_limit,
)
from facebench.experiments.speed.plain_patches import PlainPatchEncoder
from facebench.experiments.speed.usual_loop import usual_rate
from facebench.methods.madcl.encoders import ENCODERS
from facebench.methods.network import LoopMethod
from facebench.pipeline.bank import FaceBank
from facebench.training.replay import ReplayedStep
from facebench.training.runtime import Runtime

ONLY_TUNING = {"action_steps": 0, "tune": 0.99999}
"""MADCL's last and longest stage alone. Its untrained ActionNets move only to explore."""


def mcnet_training(bench: Bench) -> Iterator[Row]:
    runtime = Runtime.start()
    scale = 20 if runtime.device.type == "cuda" else 1
    faces = bench.faces("train")
    usual = usual_rate(faces, runtime.device, bench.steps(60 * scale))
    for precision in ["float32", "bfloat16"][: 1 + runtime.bfloat16]:
        steps = bench.steps(120 * scale)
        job, rate = bench.training_rate("mcnet", steps, {"center_steps": 0}, precision)
        share = share_of_limit(3 * MCNET_OPERATIONS * rate, precision, runtime.device)
        yield Row(
            f"MCNet training, {precision}",
            f"{rate:.0f} faces/s",
            f"usual loop, {usual:.0f}",
            rate / usual,
            share,
        )
        alone = _convolutions_alone(job, Runtime.start(precision=precision), bench.steps(30))
        yield Row(
            "Its convolutions alone",
            f"{alone:.0f} faces/s",
            limit=share_of_limit(3 * MCNET_OPERATIONS * alone, precision, runtime.device),
        )
    yield Row(
        "The pipeline's share of that training's step",
        f"{_batch_seconds(job, runtime) * rate / 64:.1%}",
    )


def _convolutions_alone(job: Job, runtime: Runtime, repeats: int) -> float:
    """Faces a second if the convolutions' two passes were all of a step: a bound on any tuning."""
    method = job.method
    assert isinstance(method, LoopMethod)
    calls: list[tuple[nn.Module, Tensor, Tensor]] = []

    def keep(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        maps = inputs[0].detach().clone().requires_grad_(inputs[0].requires_grad)
        calls.append((layer, maps, torch.randn_like(output)))

    layers = [layer for layer in method.net.modules() if isinstance(layer, nn.Conv2d)]
    hooks = [layer.register_forward_hook(keep) for layer in layers]
    crop, count = method.crop, method.batch_size
    with runtime.autocast():
        method.outputs(
            torch.rand(count, crop.channels, crop.size, crop.size, device=runtime.device)
        )
    for hook in hooks:
        hook.remove()

    def passes() -> None:
        for layer, maps, gradient in calls:
            maps.grad = None
            with runtime.autocast():
                output = layer(maps)
            output.backward(gradient)

    return count / seconds(ReplayedStep(passes, runtime.device), repeats)


def _batch_seconds(job: Job, runtime: Runtime) -> float:
    method = job.method
    assert isinstance(method, LoopMethod) and job.data is not None
    bank = FaceBank([job.data.sets[0].faces], method.schemes, method.crop, runtime.device)
    slot, order = bank.slot(64), bank.order(64, 1, 0)

    def draw() -> None:
        bank.draw(slot, method.augment)

    replayed = ReplayedStep(draw, runtime.device)

    def batch() -> None:
        bank.fill(slot, next(order))
        replayed()

    return seconds(batch, 50)


def madcl_encoders(bench: Bench) -> Iterator[Row]:
    """Each method beside the plain patch encoder. `madcl` is set beside `madcl_paper`'s."""
    with patch.dict(ENCODERS, patch=PlainPatchEncoder):
        plain = {name: _rates(bench, name, 10) for name in ("madcl_paper", "mdm")}
    plain["madcl"] = plain["madcl_paper"]
    for name, steps in (("madcl", 60), ("madcl_paper", 10), ("mdm", 10)):
        for path, ours in _rates(bench, name, steps).items():
            theirs = plain[name][path]
            baseline = f"plain patch encoder, {theirs:.1f}"
            yield Row(f"{name} {path}", f"{ours:.1f} faces/s", baseline, ours / theirs)


def _rates(bench: Bench, name: str, steps: int) -> dict[str, float]:
    """Faces a second, in training and in inference."""
    scale = 20 if torch.cuda.is_available() else 1
    job, training = bench.training_rate(name, bench.steps(steps * scale), ONLY_TUNING)
    assert isinstance(job.method, LoopMethod)
    size = job.method.crop.size
    crops = np.random.default_rng(0).integers(0, 255, (8 * scale, size, size, 3), np.uint8)
    inference = len(crops) / seconds(partial(job.method.predict, crops), 3)
    return {"training": training, "inference": inference}
