"""The initialisation strategy (section 2.2): an ActionNet moves the whole shape, step by step.

Nothing here knows about faces. An episode's position is its net shift, in steps.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from facebench.methods.layers import CoordinateHead

ACTIONS = ("up", "right", "stop", "left", "down")
STOP = ACTIONS.index("stop")
DIRECTIONS = ((0.0, -1.0), (1.0, 0.0), (0.0, 0.0), (-1.0, 0.0), (0.0, 1.0))
VALUE_UNIT = 10.0
"""Q is in percentage points of error, and its first values are tens of them."""
TARGET_RATE = 0.05


@dataclass(frozen=True)
class Episodes:
    """A batch of episodes of equal length. One that has stopped keeps choosing stop.

    `states` and `values` are (moves, batch, ...), `actions` is (moves, batch), and `shifts` is
    (moves + 1, batch, 2), starting at zero.
    """

    states: Tensor
    values: Tensor
    actions: Tensor
    shifts: Tensor


def stop_reward(start: Tensor, now: Tensor, eta: float) -> Tensor:
    """+eta if the error is no worse than at the start, else -eta."""
    return eta * (2 * (start - now >= 0).float() - 1)


def rewards(errors: Tensor, actions: Tensor, eta: float) -> Tensor:
    """The paper's r: (moves + 1, batch) errors and (moves, batch) actions -> (moves, batch)."""
    stopping = stop_reward(errors[:1], errors[:-1], eta)
    return torch.where(actions == STOP, stopping, errors[:-1] - errors[1:])


class ActionNet(nn.Module):
    """Q(s, a). The state is what is observed, the share of moves used and the net shift."""

    directions: Tensor

    def __init__(self, observed: int, hidden: int = 256) -> None:
        super().__init__()
        self.q = nn.Sequential(
            nn.Linear(observed + 3, hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            CoordinateHead(hidden, len(ACTIONS)),
        )
        self.q[-1].get_parameter("bias").data[STOP] = 0.1  # Untrained, it leaves the shape alone.
        self.target = copy.deepcopy(self.q).requires_grad_(False)
        self.register_buffer("directions", torch.tensor(DIRECTIONS), persistent=False)

    def walk(
        self, observe: Callable[[Tensor], Tensor], start: Tensor, limit: int, epsilon: Tensor | None
    ) -> Episodes:
        """Take `limit` actions from (batch, 2) zero shifts, each random with chance epsilon."""
        shifts, states, values = [start], [], []
        actions: list[Tensor] = []
        for used in range(limit):
            shift = shifts[-1]
            context = [torch.full_like(shift[:, :1], used / limit), shift / 2]
            states.append(torch.cat([observe(shift).detach().float(), *context], 1))
            values.append(VALUE_UNIT * self.q(states[-1]))
            action = values[-1].argmax(1)
            if epsilon is not None:
                explore = torch.rand_like(shift[:, 0]) < epsilon
                action = torch.where(explore, torch.randint_like(action, len(ACTIONS)), action)
            actions.append(action.masked_fill(actions[-1] == STOP, STOP) if actions else action)
            shifts.append(shift + self.directions[actions[-1]])
        return Episodes(*map(torch.stack, (states, values, actions, shifts)))

    def bellman_loss(self, episodes: Episodes, errors: Tensor, eta: float, gamma: float) -> Tensor:
        """Equations 2 and 3, given the (moves + 1, batch) errors along the episodes.

        Stop ends an episode, and one that has used all its moves has to stop.
        """
        with torch.no_grad():
            future = stop_reward(errors[:1], errors[-1:], eta)
            if len(episodes.states) > 1:
                future = torch.cat([VALUE_UNIT * self.target(episodes.states[1:]).amax(-1), future])
            moving = episodes.actions != STOP
            wanted = rewards(errors, episodes.actions, eta) + gamma * future * moving
            running = torch.cat([torch.ones_like(moving[:1]), moving[:-1]])
        chosen = episodes.values.gather(2, episodes.actions[..., None])[..., 0]
        return ((chosen - wanted) ** 2 * running).sum(0).mean()

    @torch.no_grad()
    def follow(self) -> None:
        """Move the target network a little towards Q."""
        for target, online in zip(self.target.parameters(), self.q.parameters(), strict=True):
            target.lerp_(online, TARGET_RATE)
