"""MADCL's losses and its three stages of training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor, nn

from facebench.config.recipes import defaults_from
from facebench.errors import require
from facebench.methods.madcl.cascade import Agent, Cascade, Trace
from facebench.methods.madcl.encoders import ENCODERS
from facebench.methods.network import LoopMethod
from facebench.methods.output import Output
from facebench.pipeline.batch import Batch
from facebench.records.training import DEFAULT_VARIANT
from facebench.schemes import Scheme
from facebench.training.solver import Group, Solver
from facebench.training.trainer import Trainer

LEAST_EPSILON = 0.1


@defaults_from("madcl")
class MADCL(LoopMethod):
    """MADCL: recurrent 2D and 3D agents that share an LSTM, each placed by a Q-learnt ActionNet.

    `agents` names their schemes; a single agent learns whichever the dataset has. `moves` holds
    each iteration's limit on actions and its step as a share of the box's side. `steps` is the
    regressors' total, of which the share `tune` follows the ActionNets' `action_steps`.
    """

    agents: tuple[str, ...]
    encoder: Literal["dense", "patch"]
    width: int
    hidden: int
    own_move: bool
    squared: bool
    lstm: bool
    action_net: bool
    moves: tuple[tuple[int, float], ...]
    eta: float
    gamma: float
    action_steps: int
    action_starts: int
    action_solver: Solver = Solver()
    tune: float

    masks_unlabelled = True

    def select(self, offered: Sequence[Scheme]) -> list[Scheme]:
        if not self.agents:
            return list(offered[:1])
        named = {scheme.name: scheme for scheme in offered}
        if "84" not in named and "68_3d" in named and "68_3d" not in self.agents:
            named["84"] = named["68_3d"]  # The 3D agent learns whichever 3D points there are.
        return [named[name] for name in self.agents] if set(self.agents) <= set(named) else []

    def build(self) -> nn.Module:
        require(min((n for n, _ in self.moves), default=0) > 0, "each iteration needs a move")
        require(min(self.width, self.hidden, self.action_starts) > 0, "a size must be positive")
        require(0 < self.tune < 1, "tune must lie between 0 and 1")
        require(
            self.encoder == "patch" or self.crop.size % 16 == 0, "crop size: not a multiple of 16"
        )
        self.box = self.crop.size / self.crop.margin
        public = self.hidden if self.lstm else 0
        agents = [
            Agent(
                s, ENCODERS[self.encoder](self.crop, self.width), self.hidden, public, self.own_move
            )
            for s in self.schemes
        ]
        moves = [(limit, step * self.box) for limit, step in self.moves]
        self.cascade = Cascade(agents, self.hidden, self.lstm, self.action_net, moves)
        return self.cascade

    def trace(self, images: Tensor) -> list[Trace]:
        return self.cascade(self.cascade.look(images))

    def outputs(self, images: Tensor) -> dict[Output, Tensor]:
        traces = zip(self.schemes, self.trace(images), strict=True)
        return {Output(DEFAULT_VARIANT, scheme.name): trace.shapes[-1] for scheme, trace in traces}

    def parameter_count(self) -> int:
        """Without the target networks, which only Q-learning uses."""
        parameters = self.cascade.named_parameters()
        return sum(parameter.numel() for name, parameter in parameters if ".target." not in name)

    def shape_loss(self, trace: Trace, batch: Batch, scheme: Scheme) -> Tensor:
        """Equation 1 for one agent. Each shape is P^I + Delta P, so this is its distance to P*."""
        shapes = torch.stack(trace.shapes)
        if self.squared:
            squares = ((shapes - batch.points[scheme.name]) ** 2).sum(-1)
            return (squares * batch.masks[scheme.name]).sum((0, 2)).mean()
        return batch.errors(shapes, scheme).sum(0).mean()

    def _shape_losses(self, traces: list[Trace], batch: Batch) -> dict[str, Tensor]:
        losses = {}
        for trace, scheme in zip(traces, self.schemes, strict=True):
            losses[f"shape_{scheme.name}"] = self.shape_loss(trace, batch, scheme)
        return losses

    def _bellman_losses(self, traces: list[Trace], batch: Batch) -> dict[str, Tensor]:
        """Equations 2 and 3, over all agents and iterations."""
        losses = []
        for mover, trace, scheme in zip(self.cascade.movers, traces, self.schemes, strict=True):
            mover.follow()
            for episodes, path in zip(trace.episodes, trace.paths, strict=True):
                errors = batch.errors(path, scheme)
                losses.append(mover.bellman_loss(episodes, errors, self.eta, self.gamma))
        return {"bellman": torch.stack(losses).sum()}

    def objective(self, batch: Batch, done: Tensor) -> dict[str, Tensor]:
        """The regressors alone, from the mean shape."""
        return self._shape_losses(self.cascade(self.cascade.look(batch.images), act=False), batch)

    def action_objective(self, batch: Batch, done: Tensor) -> dict[str, Tensor]:
        """Q-learning on the cascade's own shapes, with several starts to each encoded face."""
        starts = self.action_starts
        with torch.no_grad():
            views = [torch.cat([view] * starts) for view in self.cascade.look(batch.images)]
        spread = torch.randn(len(views[0]), 2, device=self.device) * (0.1 * self.box)
        epsilon = (1 - 1.8 * done).clamp_min(LEAST_EPSILON)
        traces = self.cascade(views, spread, epsilon=epsilon)
        return self._bellman_losses(traces, batch.repeat_labels(starts))

    def tune_objective(self, batch: Batch, done: Tensor) -> dict[str, Tensor]:
        """The regressors on the moved shapes. Q-learning goes on exploring, as features change."""
        epsilon = torch.full_like(done, LEAST_EPSILON)
        traces = self.cascade(self.cascade.look(batch.images), epsilon=epsilon)
        return self._shape_losses(traces, batch) | self._bellman_losses(traces, batch)

    def train(self, trainer: Trainer) -> None:
        if not self.action_net:
            super().train(trainer)
            return
        tuning_steps = round(self.steps * self.tune)
        # The first and last stage share one linear fall of the rate.
        regressors = self.stage(
            "regressors",
            steps=self.steps - tuning_steps,
            solver=replace(self.solver, floor=self.tune),
        )
        actions = self.stage(
            "actions",
            trains=self.cascade.action_nets,
            objective=self.action_objective,
            steps=self.action_steps,
            solver=self.action_solver,
        )
        rate = self.solver.rate * self.tune
        own_rate = Group(self.action_solver.rate / rate, self.action_solver.decay)
        groups = {"action_nets": own_rate} | self.solver.groups
        tuning = self.stage(
            "tuning",
            objective=self.tune_objective,
            steps=tuning_steps,
            solver=replace(self.solver, rate=rate, groups=groups),
        )
        for stage in (regressors, actions, tuning):
            self.cascade.requires_grad_(False)
            stage.trains.requires_grad_(True)
            for mover in self.cascade.movers:
                mover.target.requires_grad_(False)
            trainer.run(self.cascade, stage)
