import copy
import itertools

import numpy as np
import pytest
import torch
from helpers import batch_of, spec

from facebench import Crop
from facebench.engine.run import run
from facebench.inference.trained import restore
from facebench.methods import mcnet
from facebench.methods.mcnet import MultiCenter, cluster_weights, landmark_losses
from facebench.records.weights import read_weights
from facebench.schemes import SCHEMES
from facebench.training.trainer import Trainer


@pytest.mark.parametrize(("points", "count"), [(68, 2_700_584), (29, 2_620_634)])
def test_the_parameter_count(points, count):
    model = MultiCenter(Crop(50, grey=True), points)
    for variant in ("basic", "combined"):
        parameters = [*model.shared.parameters(), *model.heads[variant].parameters()]
        assert sum(parameter.numel() for parameter in parameters) == count


def test_the_weights_of_equation_3():
    weights = cluster_weights(range(11), 68, eta=125)
    assert weights[[0, 11]].tolist() == pytest.approx([5.9358, 0.04749], rel=2e-4)
    assert weights.sum() == pytest.approx(68)


def test_the_loss_is_normalised_by_the_pupil_distance():
    truth = torch.zeros(1, 29, 2)
    truth[0, 17, 0] = 10
    found = [
        landmark_losses(
            truth + torch.tensor([3, 4]), batch_of(truth, SCHEMES["29"]), SCHEMES["29"], s
        )[0, 0]
        for s in (True, False)
    ]
    assert found == pytest.approx([25 / 200, 0.5])


def test_each_landmark_of_combined_comes_from_its_own_clusters_head(tmp_path, monkeypatch):
    centers, assemble = [], mcnet.assemble
    monkeypatch.setattr(
        mcnet,
        "assemble",
        lambda heads, c: centers.append(heads) or assemble(heads, c),
    )
    model = restore(run(spec("mcnet", tmp_path))[0].parents[1], device="cpu").method.model
    features = torch.randn(3, 1024)
    combined = model.heads["combined"](features).view(3, 68, 2)
    for own, cluster in enumerate(SCHEMES["68"].regions.values()):
        for index, center in enumerate(centers[-3]):  # The two controls' follow.
            same = torch.allclose(
                center.cpu()(features).view(3, 68, 2)[:, cluster], combined[:, cluster], 0, 1e-5
            )
            assert same == (index == own)


def test_fine_tuning_freezes_the_shared_layers_and_scales_each_rows_step(trained):
    before, after = (read_weights(trained("mcnet", center_steps=steps)).arrays for steps in (0, 1))
    assert all(np.array_equal(before[name], after[name]) for name in before if "heads" not in name)

    def step(variant):
        change = after[f"heads.{variant}.weight"] - before["heads.basic.weight"]
        return np.linalg.norm(change.reshape(68, -1), axis=1)

    own = np.zeros(68)
    for cluster in SCHEMES["68"].regions.values():
        own[list(cluster)] = cluster_weights(cluster, 68, 125).max()
    assert step("combined") / step("control_same_rate") == pytest.approx(own, rel=0.01)
    assert step("control_matched_step") / step("control_same_rate") == pytest.approx(
        own.mean(), rel=0.01
    )


@pytest.mark.parametrize("interrupted", [False, True])
def test_the_paper_recipe_keeps_what_was_best_on_validation(interrupted, tmp_path, monkeypatch):
    """The first of two validations is the best for `basic`. Of the clusters, the first is best
    when half tuned, the second when untuned, and the others at the end.
    """
    first, second, third, *_ = (list(cluster) for cluster in SCHEMES["68"].regions.values())
    seen, original_run = {}, Trainer.run

    def scripted(trainer, network, stage):
        calls = itertools.count(2 if (stage.name, 1) in seen else 1)

        def errors():
            call = next(calls)
            if interrupted and call == 2 and (stage.name, "killed") not in seen:
                seen[stage.name, "killed"] = True
                raise KeyboardInterrupt
            seen[stage.name, call] = copy.deepcopy(stage.trains)
            table = np.full((1, 68), call if stage.name == "training" else 5 - call, float)
            if stage.name == "centers":
                table[:, first], table[:, second] = call, 9
            return dict.fromkeys(["combined", "basic", *mcnet.CONTROLS], table)

        trainer.validation_errors = errors
        original_run(trainer, network, stage)
        trainer.validation_errors = lambda: dict.fromkeys(
            ["combined", *mcnet.CONTROLS], np.full((1, 68), 6.0)
        )

    monkeypatch.setattr(Trainer, "run", scripted)
    short = {"steps": 40, "center_steps": 40, "batch_size": 2, "crop": {"size": 16}}
    job = spec("mcnet_paper", tmp_path, short, checkpoint_seconds=0)
    for _ in range(2 if interrupted else 0):
        with pytest.raises(KeyboardInterrupt):
            run(job)
    heads = restore(run(job)[0].parents[1], device="cpu").method.model.heads

    def same_rows(head, other, cluster):
        return torch.equal(*(h.weight.view(68, -1)[cluster] for h in (head, other)))

    assert same_rows(heads["basic"], seen["training", 1].heads["basic"], first)
    assert not same_rows(heads["basic"], seen["training", 2].heads["basic"], first)
    for variant, layers in (("combined", (0, 2)), ("control_matched_step", (8, 8))):
        assert same_rows(heads[variant], seen["centers", 1][layers[0]], first)
        assert same_rows(heads[variant], heads["basic"], second)
        assert same_rows(heads[variant], seen["centers", 2][layers[1]], third)
        assert not same_rows(heads[variant], seen["centers", 1][layers[1]], third)
