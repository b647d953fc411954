import shutil

import pytest
from helpers import doc_block, write_menpo, write_synthetic_cofw
from reports import SYNTHETIC, read_csv, write_table

from facebench import load_dataset
from facebench.formats.predictions import write_predictions
from facebench.registry import METHODS


def cells(path):
    return {(r["row"], r["column"]): r for r in read_csv(path) if r["source"] != "quoted"}


def test_absent_datasets_are_not_run_and_stand_ins_fill_their_cells(w300, cli, tmp_path):
    words = ["reproduce", "mcnet_1", "madcl_1", "madcl_2", "budget=smoke", "method.moves=[[1,0.1]]"]
    words += ["method.crop.size=32", "method.hidden=16", "method.width=4", "method.cells=[4]"]
    tables = tmp_path / "report/tables"
    assert "8 runs, 8 to train" in cli(*words).out
    first = cells(tables / "mcnet_1.csv")
    assert {key[1] for key, cell in first.items() if cell["source"] == "not run"} == {
        "COFW mean",
        "COFW failure",
    }
    assert "the dataset cofw is absent; put it" in (tables / "mcnet_1.md").read_text()
    assert not any(
        cell["difference"] for cell in first.values()
    )  # A few faces are not the paper's test.
    assert {cell["source"] for cell in cells(tables / "madcl_2.csv").values()} == {"not run"}
    assert {cell["train_dataset"] for cell in cells(tables / "madcl_1.csv").values()} == {
        "300w",
        "300w_lifted",
    }
    assert "inter-pupil rows only" in (tables / "madcl_1_details.md").read_text()

    again = cli(*words).out
    assert "0 to train" in again and "step " not in again

    write_synthetic_cofw(w300.root.with_name("cofw"))
    write_menpo(w300.root.with_name("menpo3d"), w300.truth)
    assert "6 to train" in cli(*words).out
    for name in ("mcnet_1", "madcl_2"):
        assert {cell["source"] for cell in cells(tables / f"{name}.csv").values()} == {"ours"}
    assert {cell["train_dataset"] for cell in cells(tables / "madcl_1.csv").values()} == {
        "300w",
        "menpo3d",
    }


def test_every_table_can_be_planned_and_slow_recipes_wait_to_be_asked_for(cli):
    plan = cli("reproduce", "dataset=synthetic", "--plan").out
    assert "only at budget=full or with --slow" in plan and "mcnet_paper" not in plan
    assert "mcnet_paper" in cli("reproduce", "mcnet_1", "dataset=synthetic", "--plan", "--slow").out


def test_archived_records_count_as_done_and_seeds_are_swept(cli, tmp_path):
    (tmp_path / "own.yaml").write_text(
        "columns: [{title: NME, dataset: synthetic, normalizer: box}]\n"
        "rows: [{label: S, method: swift}]"
    )
    cli("reproduce", "own.yaml", "budget=smoke", "seed=0,1")
    cli("archive", "runs", "--out", "kept")
    shutil.rmtree(tmp_path / "runs")
    assert (
        "3 runs, 1 to train"
        in cli("reproduce", "own.yaml", "--records", "kept", "budget=smoke", "seed=0,1,2").out
    )
    assert cells(tmp_path / "report/tables/own.csv")["S", "NME"]["seeds"] == "3"


def test_the_docs_method_joins_the_leaderboard_and_a_broken_one_sinks_nothing(
    cli, tmp_path, monkeypatch
):
    code = doc_block("adding-a-method.md", "python")
    assert len(code.splitlines()) <= 40
    (tmp_path / "tiny.py").write_text(code)
    (tmp_path / "broken.py").write_text(
        "import facebench\n@facebench.register_method('broken')\nclass Broken(facebench.Method):\n"
        "    def fit(self, trainer):\n        raise ZeroDivisionError('oops')\n"
    )
    monkeypatch.setattr(
        METHODS, "built_in", {name: METHODS.built_in[name] for name in ("mcnet", "madcl")}
    )
    plugins = ["--plugin", "broken.py", "--plugin", "tiny.py"]
    shown = cli("reproduce", "leaderboard", *plugins, "dataset=synthetic", "budget=smoke", status=1)

    table = cells(tmp_path / "report/tables/leaderboard.csv")
    assert (
        table["tiny", "Full"]["source"] == "ours" and "synthetic" in table["tiny", "Full"]["notes"]
    )
    assert "tiny (" in (tmp_path / "report/figures/leaderboard-ced-Full.svg").read_text()
    assert (
        "oops" in table["broken", "Full"]["notes"] and "broken, seed 0, failed: oops" in shown.err
    )
    (failure,) = tmp_path.glob("runs/failures/*")
    assert 'broken.py", line 5' in failure.read_text()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("mcnet_9", "mcnet_1, mcnet_2"),
        ("boxes=detector", "set by the tables"),
        ("method.stepz=1", "no method has"),
        ("sede=1", "sede"),
    ],
)
def test_a_wrong_word_is_named(cli, word, message):
    assert message in cli("reproduce", word, status=1).err


@pytest.mark.parametrize(
    ("entry", "hint"), [("subset: hard", "challenging"), ("metric: AUC", "auc")]
)
def test_a_misspelt_column_is_refused_before_any_training(cli, tmp_path, entry, hint):
    (tmp_path / "own.yaml").write_text(
        f"columns: [{{title: A, dataset: synthetic, normalizer: box, {entry}}}]\n"
        "rows: [{label: S, method: swift}]"
    )
    shown = cli("reproduce", "own.yaml", "budget=smoke", status=1).err
    assert "in the table own" in shown and hint in shown
    assert not (tmp_path / "runs").exists()


def test_a_refused_run_prints_its_cause_and_nothing_else(cli):
    shown = cli("run", "dataset=synthetic", "budget=smoke", "method.eta=-1", status=1)
    assert shown.err == "facebench: eta must be positive\n"


def test_saved_predictions_on_other_faces_do_not_displace_the_planned_runs(
    cli, tmp_path, monkeypatch
):
    faces = load_dataset("synthetic")
    write_predictions(tmp_path / "all.csv", faces.ids, faces.points["68"] + 0.1)
    cli("score", "all.csv", "--dataset", "synthetic", "--boxes", "detector", "--save", "Theirs")
    (tmp_path / "own.yaml").write_text(
        "columns: [{title: A, dataset: synthetic, normalizer: box}]\n"
        "rows: [{label: M, method: mean_shape}]\nevery_method: true"
    )
    monkeypatch.setattr(METHODS, "built_in", {"mean_shape": METHODS.built_in["mean_shape"]})
    assert "left out: Theirs on synthetic full" in cli("reproduce", "own.yaml", "budget=smoke").err
    assert cells(tmp_path / "report/tables/own.csv")["M", "A"]["source"] == "ours"

    assert "left out" not in cli("reproduce", "own.yaml", "budget=cpu").err
    table = cells(tmp_path / "report/tables/own.csv")
    assert table["M", "A"]["protocol"] == table["Theirs", "A"]["protocol"]


def test_report_shows_the_cells_that_reproduce_planned(cli, tmp_path):
    write_table(
        SYNTHETIC + "columns: [{title: NME}, {title: Minutes, metric: training_time}]\n"
        "rows: [{label: M, method: mean_shape, settings: {crop: {size: 20}}}]"
    )
    cli("run", "method=mean_shape", "dataset=synthetic", "budget=smoke")
    cli("reproduce", "tables/mine.yaml", "budget=smoke", "--out", "planned")
    cli("report", "--tables", "tables")
    planned = cells(tmp_path / "planned/tables/mine.csv")
    assert planned["M", "NME"]["source"] == "ours"
    assert cells(tmp_path / "report/tables/mine.csv") == planned


def test_no_run_is_planned_for_a_row_that_it_could_not_fill(cli):
    write_table(
        SYNTHETIC + "columns: [{title: NME}]\nrows: [{label: M, method: swift, published: P}]\n"
        "published: {source: a paper, columns: [NME], rows: [{name: P, values: [3]}]}"
    )
    mix = "mix=[{dataset:{name:synthetic}}]"
    plan = cli("reproduce", "tables/mine.yaml", "budget=smoke", mix, "--plan").out
    assert "0 runs" in plan and "other data than the paper's" in plan


def test_a_slow_method_that_is_done_fills_its_row(cli, tmp_path):
    rows = "rows: [{label: M, method: mean_shape}]\nslow: [mean_shape]"
    write_table(SYNTHETIC + "columns: [{title: NME}]\n" + rows)
    assert "0 runs" in cli("reproduce", "tables/mine.yaml").out
    assert "--slow" in cells(tmp_path / "report/tables/mine.csv")["M", "NME"]["notes"]
    cli("run", "method=mean_shape", "dataset=synthetic")
    assert "1 runs, 0 to train" in cli("reproduce", "tables/mine.yaml").out
    assert cells(tmp_path / "report/tables/mine.csv")["M", "NME"]["source"] == "ours"


def test_a_record_that_lacks_one_test_is_not_mixed_with_its_new_training(cli, tmp_path):
    table = "rows: [{label: M, method: mean_shape}]\nprotocol: {dataset: synthetic}\ncolumns: "
    (tmp_path / "own.yaml").write_text(table + "[{title: A}]")
    cli("reproduce", "own.yaml", "budget=smoke")
    cli("archive", "runs", "--out", "kept")
    shutil.rmtree(tmp_path / "runs")
    (tmp_path / "own.yaml").write_text(table + "[{title: A}, {title: B, displacement: 0.1}]")
    cli("reproduce", "own.yaml", "--records", "kept", "budget=smoke")
    assert [cell["source"] for cell in cells(tmp_path / "report/tables/own.csv").values()] == [
        "ours",
        "ours",
    ]
