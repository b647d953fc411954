from dataclasses import dataclass

import pytest

from facebench import Crop, FacebenchError, NetworkMethod, Solver, by_budget, register_method
from facebench.config.settings import Component, at_budget, build, defaults
from facebench.config.spec import BUDGETS
from facebench.engine.prepare import make_method
from facebench.methods.mcnet import MCNet
from facebench.registry import METHODS


class Base(Component):
    steps: int = by_budget(smoke=1, cpu=2, full=3)
    crop: Crop = Crop()


class Child(Base):
    crop = Crop(size=32)
    width: int = 4


def test_plain_assignment_changes_an_inherited_default():
    assert (Child().crop.size, Base().crop.size) == (32, 64)


def test_settings_follow_the_budget():
    assert [at_budget(defaults(Child), budget)["steps"] for budget in BUDGETS] == [1, 1, 2, 3]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"widht": 1}, "steps, crop, width"),
        ({"width": "wide"}, "integer"),
        ({"crop": {"size": 2}}, "from 8"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(FacebenchError, match=message):
        build(Child, settings)


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("name", METHODS.built_in)
def test_a_built_in_recipe_builds_at_every_budget(name, budget):
    method, settings = make_method({"name": name}, budget)
    assert method.crop.size == settings["crop"]["size"]


def test_a_built_in_class_has_its_recipe_as_its_defaults():
    assert MCNet().crop == Crop(50, 1.2, grey=True, keep_aspect=False)
    assert (MCNet().steps, MCNet().solver.kind, MCNet().augment.jpeg) == (5000, "muon", 0.3)


def test_a_subclass_of_a_built_in_method_keeps_the_rest_of_its_recipe():
    @register_method("longer")
    class Longer(MCNet):
        center_steps = 7

    _, settings = make_method({"name": "longer"}, "smoke")
    assert settings == make_method({"name": "mcnet"}, "smoke")[1] | {"center_steps": 7}


@dataclass(frozen=True)
class OwnSolver(Solver):
    gamma: float = 0.5


class OwnSolverMixin:
    solver = OwnSolver(rate=0.3)


@pytest.mark.parametrize("through_mixin", [False, True])
def test_an_unannotated_solver_keeps_its_class_and_its_own_settings(through_mixin):
    class Assigned(NetworkMethod):
        solver = OwnSolver(rate=0.3)

    class Mixed(OwnSolverMixin, NetworkMethod):
        pass

    register_method("mine")(Mixed if through_mixin else Assigned)
    method, settings = make_method({"name": "mine", "solver": {"gamma": 0.7}}, "cpu")
    assert method.solver == OwnSolver(rate=0.3, gamma=0.7)
    assert settings["solver"]["gamma"] == 0.7


def test_a_list_can_replace_a_setting_that_depends_on_the_budget(cli):
    shown = cli("run", "--cfg", "job", "method=hourglass", "method.widths=[16,32]").out
    assert "  widths:\n  - 16\n  - 32\n" in shown


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["budget.test_faces=0"], "must be positive"),
        (["method=swift", "method.widths=[]"], "widths needs two"),
        (["method=hourglass", "method.widths=[]"], "widths needs two"),
        (["method=sdm", "method.cells=[]"], "cells needs"),
        (["+method.solver.groups.bakbone.lr_factor=0.1"], "no part named ['bakbone']"),
    ],
)
def test_a_setting_out_of_range_is_named(cli, words, message):
    assert message in cli("run", "dataset=synthetic", "budget=smoke", *words, status=1).err


def test_a_wrong_name_lists_the_right_ones_and_a_name_is_taken_once():
    with pytest.raises(FacebenchError, match=r"unknown method 'mcnett'.*mcnet, mcnet_paper"):
        METHODS.get("mcnett")
    with pytest.raises(FacebenchError, match="already"):
        METHODS.register("mcnet")(Child)
