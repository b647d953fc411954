import json
import subprocess
import sys

import pytest
from helpers import command, run_process

from facebench.records.store import collect

PLUGIN = '''
import facebench
from facebench.methods.mean_shape import MeanShapeMethod


@facebench.register_method("shifted")
class Shifted(MeanShapeMethod):
    """The mean shape, moved."""

    by: float = 0.0

    def fit(self, trainer):
        assert self.by >= 0, "negative shift"
        super().fit(trainer)
        self.shape = self.shape + self.by


@facebench.register_dataset("few")
class Few(facebench.Dataset):
    def read(self, split, boxes):
        faces = facebench.load_dataset("synthetic", split).few(5)
        for face, points, image in zip(faces.ids, faces.points["68"], faces.images):
            yield facebench.Face(face, {"68": points}, image)


@facebench.register_metric("worst_point")
def worst_point(scored):
    return scored.errors.max()
'''


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "extra/conf/method").mkdir(parents=True)
    (tmp_path / "extra/conf/method/shifted.yaml").write_text("by: 0.5")
    (tmp_path / "extra/my_plugin.py").write_text(PLUGIN)
    return "extra/my_plugin.py"


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_plugins_work_under_every_launcher_and_a_failure_stops_no_other_job(
    tmp_path, plugin, launcher
):
    sweep = ["method=shifted", "dataset=few", "method.by=-1,0.5,1", f"hydra/launcher={launcher}"]
    done = run_process("run", "-m", f"plugins=[{plugin}]", *sweep)
    assert (
        done.returncode == 1 and "negative shift" in done.stderr and "Traceback" not in done.stderr
    )
    results = collect([tmp_path / "runs"])[0]
    assert {result.variant_name for result in results} == {"default", "by=1.0"}
    assert all(result.score.metrics["worst_point"] > result.score.nme for result in results)
    (failure,) = tmp_path.glob("runs/failures/*")
    assert "AssertionError: negative shift" in failure.read_text()


def test_an_installed_plugin_is_found_by_its_entry_point(tmp_path, plugin):
    info = tmp_path / "extra/my_plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: my-plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[facebench.plugins]\nmine = my_plugin\n")
    installed = {"PYTHONPATH": str(tmp_path / "extra")}
    listed = run_process("list", **installed).stdout
    assert all(
        text in listed for text in ("The mean shape, moved. (plug-in)", "few", "worst_point")
    )
    assert run_process("run", "method=shifted", "dataset=few", **installed).returncode == 0
    # A record never loads the plug-in that made it.
    assert "--plugin FILE" in run_process("evaluate", next(tmp_path.glob("runs/shifted*"))).stderr


def test_two_sweeps_at_once_train_each_run_once(tmp_path):
    words = command("run", "-m", "method=swift", "dataset=synthetic", "budget=smoke", "seed=0,1,2")
    both = [subprocess.Popen(words, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    shown = "".join(process.communicate()[0] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert shown.count("training runs") == shown.count("reusing") == 3
    results, problems = collect([tmp_path / "runs"])
    assert len(results) == 3 * 12 and not problems


def test_the_demo_prints_its_table_and_where_the_curve_is(cli, tmp_path):
    shown = cli("demo", "--budget", "smoke", "--out", "my demo").out
    assert "pruned" not in shown
    assert all(name in shown for name in ("mean_shape", "mcnet", "madcl", "synthetic"))
    assert (tmp_path / shown.partition("CED curve: ")[2].splitlines()[0]).is_file()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("method=mcnett", "choose from: mean_shape"),
        ("boxes=tight", "choose from: detector, ground_truth"),
        ("method.stepz=3", "stepz"),
        ("method.steps=many", "valid integer"),
        ("device=tpu", "choose from: auto, cpu"),
        ("plugins=[nowhere.py]", "nowhere.py: no such file"),
        ("seed=0,1", "multirun"),
    ],
)
def test_a_wrong_override_gives_a_short_message(cli, word, message):
    error = cli("run", "dataset=synthetic", "budget=smoke", word, status=1).err
    assert message in error and "Traceback" not in error


def test_light_commands_import_neither_torch_nor_hydra():
    code = (
        "import sys, json; from facebench.cli.main import main; main(['list']);"
        "print(json.dumps([*sys.modules]))"
    )
    modules = json.loads(
        subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1]
    )
    assert not {"torch", "hydra", "matplotlib"} & set(modules)
