import itertools
from dataclasses import replace

import pytest
import torch
from helpers import batch_of, spec
from hypothesis import given, settings
from hypothesis import strategies as st

from facebench import Crop, FacebenchError
from facebench.engine.run import run
from facebench.experiments.speed.plain_patches import PlainPatchEncoder
from facebench.methods.madcl.actions import ACTIONS, STOP, ActionNet, Episodes, rewards
from facebench.methods.madcl.encoders import PatchEncoder
from facebench.methods.madcl.method import MADCL
from facebench.records.training import read_training
from facebench.schemes import SCHEMES

UP, RIGHT, LEFT = (ACTIONS.index(name) for name in ("up", "right", "left"))


def test_rewards_match_hand_worked_cases():
    errors = torch.tensor([[10.0, 10, 10], [6, 13, 10], [6, 13, 10]])
    actions = torch.tensor([[RIGHT, UP, STOP], [STOP, STOP, STOP]])
    assert rewards(errors, actions, eta=3).tolist() == [[4, -3, 3], [3, -3, 3]]


def test_the_bellman_loss_matches_a_hand_worked_case():
    net = ActionNet(1)  # Its target values are 1 for stop and 0 for the rest.
    actions = torch.tensor([[RIGHT, STOP], [LEFT, STOP]])
    episodes = Episodes(torch.zeros(2, 2, 4), torch.zeros(2, 2, 5), actions, torch.zeros(3, 2, 2))
    errors = torch.tensor([[10.0, 5], [6, 5], [11, 5]])
    first = (4 + 0.9 * 1) ** 2 + (-5 + 0.9 * -3) ** 2  # Out of moves, and worse than at the start.
    second = 3**2  # Nothing follows a stop.
    assert net.bellman_loss(episodes, errors, 3, 0.9).item() == pytest.approx((first + second) / 2)


def test_q_learning_finds_the_optimal_policy_on_a_grid():
    """The error is 5 times the city-block distance to a goal: walk straight to it, then stop."""
    torch.manual_seed(0)
    goals = torch.tensor(list(itertools.product(range(-2, 3), repeat=2)), dtype=torch.float32)
    net, many = ActionNet(2, hidden=64), goals.repeat(6, 1)
    optimiser = torch.optim.Adam(net.q.parameters(), 3e-3)
    for step in range(500):
        epsilon = torch.tensor(max(0.2, 1 - step / 250))
        episodes = net.walk(lambda shift: many - shift, torch.zeros_like(many), 5, epsilon)
        errors = 5 * (many - episodes.shifts).abs().sum(-1)
        optimiser.zero_grad()
        net.bellman_loss(episodes, errors, eta=3, gamma=0.9).backward()
        optimiser.step()
        net.follow()
    greedy = net.walk(lambda shift: goals - shift, torch.zeros_like(goals), 5, None)
    assert torch.equal(greedy.shifts[-1], goals)
    assert torch.equal((greedy.actions != STOP).sum(0), goals.abs().sum(1).long())


@pytest.mark.parametrize("encoder", ["dense", "patch"])
@pytest.mark.parametrize("lstm", [True, False])
def test_one_agents_loss_reaches_the_others_encoder_only_through_the_lstm(lstm, encoder):
    torch.manual_seed(0)
    method = MADCL(crop=Crop(48), encoder=encoder, lstm=lstm, hidden=16, moves=((1, 0.1),) * 2)
    method.schemes = [SCHEMES["68"], SCHEMES["84"]]
    method.setup()
    for agent in method.cascade.agents:
        agent.anchor.points.uniform_(10, 38)
        torch.nn.init.normal_(agent.joint_move.weight)
    traces = method.trace(torch.rand(2, 3, 48, 48))
    method.shape_loss(
        traces[0], batch_of(48 * torch.rand(2, 68, 2), SCHEMES["68"]), SCHEMES["68"]
    ).backward()

    def reached(module):
        return any(p.grad is not None and p.grad.abs().sum() > 0 for p in module.parameters())

    assert [reached(agent.encoder) for agent in method.cascade.agents] == [True, lstm]
    assert not reached(method.cascade.action_nets)
    assert [len(trace.episodes) for trace in traces] == [2, 2]


def small(encoder, **settings):
    """A cascade of one iteration, whose moves are 4 crop pixels long."""
    torch.manual_seed(0)
    method = MADCL(crop=Crop(48, 1.2), encoder=encoder, hidden=16, moves=((2, 0.1),), **settings)
    method.schemes = [SCHEMES["68"]]
    method.setup()
    (agent,) = method.cascade.agents
    agent.anchor.points.uniform_(10, 38)
    torch.nn.init.normal_(agent.own_move.weight)
    return method


@pytest.mark.parametrize("encoder", ["dense", "patch"])
def test_the_regressor_starts_where_the_action_net_stops(encoder):
    method, images = small(encoder), torch.rand(2, 3, 48, 48)
    cascade, (agent,) = method.cascade, method.cascade.agents
    cascade.movers[0].q[-1].bias.data[RIGHT] = 1
    (moved,) = method.outputs(images).values()

    agent.anchor.points += torch.tensor([8.0, 0])
    (trace,) = cascade(cascade.look(images), act=False)
    assert torch.allclose(moved, trace.shapes[-1], atol=1e-4)


def test_the_regressors_start_from_no_label_and_from_no_exploring_move(monkeypatch):
    method, images = small("dense"), torch.rand(200, 3, 48, 48)
    cascade, (agent,) = method.cascade, method.cascade.agents
    truth = agent.anchor.points.expand(200, -1, -1) + 9
    batch = replace(batch_of(truth, SCHEMES["68"]), images=images)
    starts, actions = [], []
    remember, bellman_loss = agent.remember, cascade.movers[0].bellman_loss
    monkeypatch.setattr(agent, "remember", lambda *a: starts.append(a[1]) or remember(*a))
    monkeypatch.setattr(
        cascade.movers[0],
        "bellman_loss",
        lambda *a: actions.append(a[0].actions) or bellman_loss(*a),
    )

    for objective in (method.objective, method.tune_objective):
        objective(batch, torch.tensor(0.99))
    assert len(starts) == 2 and all((start == agent.anchor.points).all() for start in starts)
    assert 0.03 < (actions[0][0] != STOP).float().mean() < 0.15  # Greedy, it would always stop.


@given(st.integers(0, 99), st.booleans())
@settings(max_examples=10)
def test_the_patch_encoder_is_the_plain_function(seed, grey):
    torch.manual_seed(seed)
    crop = Crop(40, grey=grey)
    ours, plain = PatchEncoder(crop, 8).double(), PlainPatchEncoder(crop, 8)
    plain.load_state_dict(ours.state_dict())
    images = torch.rand(2, crop.channels, 40, 40)
    points = torch.rand(2, 9, 2) * 100 - 30  # Some patches lie partly or wholly outside.
    found = ours.observer(ours(images.double()))(points.double()).float()
    wanted = plain.read(plain(images), points)
    assert torch.allclose(found, wanted, atol=1e-5)

    (found.square().sum() + wanted.square().sum()).backward()
    for first, second in zip(ours.parameters(), plain.parameters(), strict=True):
        assert (first.grad - second.grad).norm() < 0.01 * second.grad.norm()


def test_only_the_faces_that_have_moved_are_encoded_again(monkeypatch):
    encoder, points = PatchEncoder(Crop(40), 8), 40 * torch.rand(3, 5, 2)
    view, patches, counts = encoder(torch.rand(3, 3, 40, 40)), encoder.patches, []
    monkeypatch.setattr(encoder, "patches", lambda v, p: counts.append(len(p)) or patches(v, p))
    observe, moved = encoder.observer(view), points + torch.tensor([0, 2.0, 0])[:, None, None]
    *_, last = [observe(shape) for shape in (points, points, moved, points, moved)]
    assert sum(counts) == 3 + 1
    assert torch.allclose(last, encoder.read(view, moved), atol=1e-6)


def test_the_greedy_and_the_exploring_walk_share_their_first_look(monkeypatch):
    method = MADCL(crop=Crop(32), agents=(), moves=((3, 0.1), (1, 0.05)))
    method.set_schemes([SCHEMES["68"]])
    method.setup()
    encoder, reads = method.cascade.agents[0].encoder, []
    read = encoder.read
    monkeypatch.setattr(encoder, "read", lambda *both: reads.append(1) or read(*both))
    method.cascade(method.cascade.look(torch.rand(2, 3, 32, 32)), epsilon=torch.tensor(0.5))
    greedy, exploring, regressors = 3 + 1, 2, 2
    assert len(reads) == greedy + exploring + regressors


def test_the_paper_recipe_learns(tmp_path):
    smaller = {
        "crop": {"size": 96},
        "moves": [[2, 0.1]],
        "hidden": 64,
        "width": 16,
        "batch_size": 4,
    }
    calm = {"rotation": 0.0, "displace": 0.0, "light": 0.0}
    longer = {
        "steps": 140,
        "action_steps": 3,
        "tune": 0.02,
        "augment": calm,
        "solver": {"rate": 0.003},
    }
    training = read_training(run(spec("madcl_paper", tmp_path, smaller | longer))[0].parents[1])
    losses = [loss for _, loss, _ in training.stages[0]["curve"]]
    assert min(losses[-2:]) < 0.6 * losses[0]


def test_a_dataset_without_3d_labels_names_those_that_have_them(w300, tmp_path):
    with pytest.raises(
        FacebenchError,
        match="have them: synthetic, 300w_lifted, 300w_lp, menpo3d",
    ):
        run(spec("madcl", tmp_path, dataset={"name": "300w"}))


def test_the_3d_agent_learns_the_3d_points_that_are_offered():
    method = MADCL()
    for offered, learnt in [(("68_3d", "68"), "68_3d"), (("68", "68_3d", "84"), "84")]:
        selected = method.select([SCHEMES[name] for name in offered])
        assert [scheme.name for scheme in selected] == ["68", learnt]
