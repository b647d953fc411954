"""Collaboration learning (section 2.1): agents with private RNNs that talk through one LSTM."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facebench.methods.layers import CoordinateHead, MeanShape, PerPointHead
from facebench.methods.madcl.actions import ActionNet, Episodes
from facebench.methods.madcl.encoders import Encoder, Observer
from facebench.schemes import Scheme


class Agent(nn.Module):
    """Aligns one scheme. Shapes are (batch, points, 2) in crop pixels."""

    def __init__(self, scheme: Scheme, encoder: Encoder, hidden: int, public: int, own_move: bool):
        super().__init__()
        self.encoder, self.anchor = encoder, MeanShape(scheme)
        self.unit = encoder.size / 128
        self.observed = scheme.points * encoder.width
        self.rnn = nn.Linear(self.observed + 2 * scheme.points + hidden, hidden)
        self.norm = nn.LayerNorm(hidden)
        self.joint_move = CoordinateHead(hidden + public, 2 * scheme.points)
        self.own_move = PerPointHead(scheme.points, encoder.width) if own_move else None

    def remember(self, features: Tensor, shape: Tensor, private: Tensor) -> Tensor:
        """The private RNN: h = tanh(W [f; p; h]), with p the shape's form without its position."""
        form = shape - self.anchor.points
        form = (form - form.mean(1, keepdim=True)) / (8 * self.unit)
        joined = torch.cat([features.flatten(1).float(), form.flatten(1), private], 1)
        return self.norm(self.rnn(joined).float()).tanh()

    def residual(self, features: Tensor, memory: Tensor) -> Tensor:
        """Delta P_t in equation 1."""
        move = self.joint_move(memory).unflatten(1, (-1, 2))
        return self.unit * (move if self.own_move is None else move + self.own_move(features))


class Channel(nn.Module):
    """The shared LSTM: it reads all private states and keeps what is public."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.gates = nn.Linear(inputs + hidden, 4 * hidden)

    def forward(
        self, privates: list[Tensor], public: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        let_in, keep, new, let_out = (
            self.gates(torch.cat([*privates, public], 1)).float().chunk(4, 1)
        )
        cell = keep.sigmoid() * cell + let_in.sigmoid() * new.tanh()
        return let_out.sigmoid() * cell.tanh(), cell


@dataclass
class Trace:
    """One agent's way through the iterations.

    For each: the ActionNet's episodes, the (moves + 1, batch, points, 2) shapes along them, and
    the regressed shape.
    """

    episodes: list[Episodes] = field(default_factory=list)
    paths: list[Tensor] = field(default_factory=list)
    shapes: list[Tensor] = field(default_factory=list)


class Cascade(nn.Module):
    """`moves` gives each iteration's limit on actions and its step in crop pixels."""

    def __init__(
        self,
        agents: Sequence[Agent],
        hidden: int,
        lstm: bool,
        action_net: bool,
        moves: Sequence[tuple[int, float]],
    ) -> None:
        super().__init__()
        self.agents, self.hidden, self.moves = list(agents), hidden, moves
        self.channel = Channel(len(agents) * hidden, hidden) if lstm else None
        self.regressors = nn.ModuleList(agents)
        self.movers = [ActionNet(agent.observed + len(moves)) for agent in agents if action_net]
        self.action_nets = nn.ModuleList(self.movers)

    def look(self, images: Tensor) -> list[Tensor]:
        return [agent.encoder(images) for agent in self.agents]

    def forward(
        self,
        views: list[Tensor],
        offsets: Tensor | None = None,
        act: bool = True,
        epsilon: Tensor | None = None,
    ) -> list[Trace]:
        """Run the iterations from the mean shapes, moved by (batch, 2) `offsets` if given.

        No gradient flows from one iteration's shape into the next one's. The cascade follows the
        greedy moves. With `epsilon`, the traces hold exploring episodes from the same shapes.
        """
        count = views[0].shape[0]
        shapes = [agent.anchor.points.expand(count, -1, -1) for agent in self.agents]
        if offsets is not None:
            shapes = [shape + offsets[:, None] for shape in shapes]
        public = cell = shapes[0].new_zeros(count, self.hidden)
        privates, traces = [public] * len(shapes), [Trace() for _ in shapes]
        for iteration in range(len(self.moves)):
            features = []
            for i, agent in enumerate(self.agents):
                read = agent.encoder.observer(views[i])
                if act and self.movers:
                    shapes[i] = self._move(i, iteration, read, shapes[i], epsilon, traces[i])
                features.append(read(shapes[i]))
                privates[i] = agent.remember(features[i], shapes[i], privates[i])
            if self.channel is not None:
                public, cell = self.channel(privates, public, cell)
            for i, agent in enumerate(self.agents):
                memory = (
                    privates[i] if self.channel is None else torch.cat([privates[i], public], 1)
                )
                traces[i].shapes.append(shapes[i] + agent.residual(features[i], memory))
                shapes[i] = traces[i].shapes[-1].detach()
        return traces

    def _move(
        self,
        i: int,
        iteration: int,
        read: Observer,
        shape: Tensor,
        epsilon: Tensor | None,
        trace: Trace,
    ) -> Tensor:
        """P^I in equation 1: the shape after agent `i`'s ActionNet has moved it."""
        limit, step = self.moves[iteration]

        @cache  # Both walks begin with the very same tensor, which is then read once.
        def observe(shift: Tensor) -> Tensor:
            features = read(shape + step * shift[:, None]).detach().flatten(1)
            when = F.pad(
                torch.ones_like(shift[:, :1]), (iteration, len(self.moves) - 1 - iteration)
            )
            return torch.cat([features.float(), 4 * when], 1)

        start = torch.zeros_like(shape[:, 0])
        greedy = episodes = self.movers[i].walk(observe, start, limit, None)
        if epsilon is not None:
            episodes = self.movers[i].walk(observe, start, limit, epsilon)
        trace.episodes.append(episodes)
        trace.paths.append(shape + step * episodes.shifts[:, :, None])
        return shape + step * greedy.shifts[-1, :, None]
