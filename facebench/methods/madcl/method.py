"""MADCL's losses and its three stages of training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor, nn

from facebench.methods.base import Output
from facebench.methods.madcl.cascade import Agent, Cascade, Trace
from facebench.methods.madcl.encoders import ENCODERS
from facebench.methods.network import LoopMethod, mean_error
from facebench.pipeline.batches import Batch
from facebench.records.training import DEFAULT_VARIANT
from facebench.schemes import Scheme
from facebench.settings import require
from facebench.training.solver import Solver
from facebench.training.trainer import Stage, Trainer


class MADCL(LoopMethod):
    """MADCL: recurrent 2D and 3D agents that share an LSTM, each placed by a Q-learnt ActionNet.

    `agents` names their schemes; a single agent learns whichever the dataset has. `moves` holds
    each iteration's limit on actions and its step as a share of the box's side. `steps` is the
    regressors' total, of which the share `tune` follows the ActionNets' `action_steps`.
    """

    agents: tuple[str, ...] = ("68", "84")
    encoder: Literal["dense", "patch"] = "dense"
    width: int = 32
    hidden: int = 256
    own_move: bool = True
    squared: bool = False
    lstm: bool = True
    action_net: bool = True
    moves: tuple[tuple[int, float], ...] = ((6, 0.1), (1, 0.05), (1, 0.05), (1, 0.05))
    eta: float = 3.0
    gamma: float = 0.9
    action_steps: int = 400
    action_starts: int = 4
    action_solver: Solver = Solver(rate=1e-3, decay=0.01)
    tune: float = 0.3

    def select(self, offered: Sequence[Scheme]) -> list[Scheme]:
        if not self.agents:
            return list(offered[:1])
        named = {scheme.name: scheme for scheme in offered}
        return [named[name] for name in self.agents] if set(self.agents) <= set(named) else []

    def build(self) -> nn.Module:
        require(min((n for n, _ in self.moves), default=0) > 0, "each iteration needs a move")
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

    def shape_loss(self, trace: Trace, truth: Tensor, scheme: Scheme) -> Tensor:
        """Equation 1 for one agent. Each shape is P^I + Delta P, so this is its distance to P*."""
        shapes = torch.stack(trace.shapes)
        if self.squared:
            return ((shapes - truth) ** 2).sum((0, 2, 3)).mean()
        return mean_error(shapes, truth, scheme).sum(0).mean()

    def _shape_losses(self, traces: list[Trace], batch: Batch) -> Tensor:
        pairs = zip(traces, self.schemes, strict=True)
        return torch.stack([self.shape_loss(t, batch.points[s.name], s) for t, s in pairs]).sum()

    def _bellman_losses(self, traces: list[Trace], points: dict[str, Tensor]) -> Tensor:
        losses = []
        for mover, trace, scheme in zip(self.cascade.movers, traces, self.schemes, strict=True):
            mover.follow()
            for episodes, path in zip(trace.episodes, trace.paths, strict=True):
                errors = mean_error(path, points[scheme.name], scheme)
                losses.append(mover.bellman_loss(episodes, errors, self.eta, self.gamma))
        return torch.stack(losses).sum()

    def _off_centre(self, batch: Batch) -> Tensor:
        """(batch, 2): from the mean shape to the true one."""
        return (batch.points[self.schemes[0].name] - self.cascade.agents[0].anchor.points).mean(1)

    def objective(self, batch: Batch, done: Tensor) -> Tensor:
        """The regressors alone. If ActionNets will follow, they start where those would stop."""
        offsets = None
        if self.action_net:
            offsets = self._off_centre(batch)
            offsets = offsets + torch.randn_like(offsets) * (0.5 * self.moves[0][1] * self.box)
        traces = self.cascade(self.cascade.look(batch.images), offsets, act=False)
        return self._shape_losses(traces, batch)

    def action_objective(self, batch: Batch, done: Tensor) -> Tensor:
        """Q-learning on the cascade's own shapes, with several starts to each encoded face."""
        starts = self.action_starts
        with torch.no_grad():
            views = [torch.cat([view] * starts) for view in self.cascade.look(batch.images)]
        points = {name: truth.repeat(starts, 1, 1) for name, truth in batch.points.items()}
        spread = torch.randn_like(points[self.schemes[0].name][:, 0]) * (0.1 * self.box)
        epsilon = (1 - 1.8 * done).clamp_min(0.1)
        return self._bellman_losses(self.cascade(views, spread, epsilon=epsilon), points)

    def tune_objective(self, batch: Batch, done: Tensor) -> Tensor:
        """The regressors on greedily moved shapes. Q-learning goes on, as the features change."""
        traces = self.trace(batch.images)
        return self._shape_losses(traces, batch) + self._bellman_losses(traces, batch.points)

    def train(self, trainer: Trainer) -> None:
        if not self.action_net:
            return super().train(trainer)
        cascade, tuning = self.cascade, round(self.steps * self.tune)
        # The first and last stage share one linear fall of the rate.
        early, late = (
            replace(self.solver, floor=self.tune),
            replace(self.solver, rate=self.solver.rate * self.tune),
        )
        for name, trains, objective, steps, solver in (
            ("regressors", cascade, self.objective, self.steps - tuning, early),
            (
                "actions",
                cascade.action_nets,
                self.action_objective,
                self.action_steps,
                self.action_solver,
            ),
            ("tuning", cascade, self.tune_objective, tuning, late),
        ):
            cascade.requires_grad_(False)
            for part in (trains, *(mover.target for mover in cascade.movers)):
                part.requires_grad_(part is trains)
            stage = Stage(name, trains, objective, steps, self.batch_size, solver, self.augment)
            trainer.run(cascade, stage)
        return None
