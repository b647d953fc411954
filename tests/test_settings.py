import pytest

from facebench import Crop, FacebenchError, by_budget
from facebench.files import read_yaml
from facebench.jobs.recipes import conf_folder, flatten, recipe
from facebench.registry import DATASETS, METHODS
from facebench.settings import BUDGETS, Component, at_budget, build, defaults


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
def test_a_built_in_recipe_lists_every_setting_so_that_hydra_can_override_it(name, budget):
    listed = at_budget(read_yaml(conf_folder() / "method" / f"{name}.yaml"), budget)
    assert flatten(listed) == flatten(at_budget(recipe(METHODS, name), budget))
    assert listed.pop("name") == name
    build(METHODS.get(name), listed)


@pytest.mark.parametrize("name", DATASETS.built_in)
def test_a_built_in_dataset_lists_every_setting(name):
    assert {"root": None} | read_yaml(conf_folder() / "dataset" / f"{name}.yaml") == recipe(
        DATASETS, name
    )


def test_a_wrong_name_lists_the_right_ones_and_a_name_is_taken_once():
    with pytest.raises(FacebenchError, match=r"unknown method 'mcnett'.*mcnet, mcnet_paper"):
        METHODS.get("mcnett")
    with pytest.raises(FacebenchError, match="already"):
        METHODS.register("mcnet")(Child)
