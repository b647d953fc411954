from pathlib import Path

import pytest
from helpers import noisy_predictions
from reports import SYNTHETIC, record, write_table

import facebench
from facebench.notes import TRAINING, Note
from facebench.records.store import collect
from facebench.reporting.colors import method_color
from facebench.reporting.report import Report
from facebench.tables.definitions import find_tables

TABLE = """
columns: [{title: Full}]
rows:
  - {label: A, method: swift}
  - {label: Ablated, method: swift, settings: {hidden: 1}}
  - {label: B, method: sdm}
curves: [Full, {column: Full, rows: [Ablated, A], colors: {Ablated: red}, range: [1, 6]}]
"""


def curves(figure):
    (axes,) = figure.axes
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    return dict(zip(labels, (line.get_color() for line in axes.lines), strict=True))


def test_a_table_chooses_its_curves_and_ablations_stay_out_of_the_others():
    record("swift", 3)
    record("swift", 2, {"hidden": 1})
    record("sdm", 4, notes=(Note("outside_data", TRAINING, {"what": "pre-trained"}),))
    write_table(SYNTHETIC + TABLE)
    usual, chosen = Report(collect([Path("runs")])[0], find_tables(["tables/mine.yaml"])).drawings()
    swift, sdm = method_color("swift"), method_color("sdm")
    assert curves(usual.figure()) == {"A (3.00)": swift, "B (4.00)": sdm} and swift != sdm
    assert usual.caption.endswith("inter-ocular; synthetic; B: pre-trained")
    assert curves(chosen.figure()) == {"Ablated (2.00)": "red", "A (3.00)": swift}
    assert chosen.figure().axes[0].get_xlim() == (1, 6)


def test_plot_ced_takes_seeds_together_and_counts_missed_faces():
    runs = [record("swift", 3), record("swift", 5, seed=1), record("sdm", 2, test={"missed": 30})]
    (runs[2],) = runs[2].glob("evaluations/*/predictions.npz")
    figure = facebench.plot_ced(runs, colors={"sdm": "k"}, range=(0, 4))
    assert curves(figure) == {"swift (4.00)": method_color("swift"), "sdm (2.00)": "k"}
    assert [line.get_ydata()[-1] for line in figure.axes[0].lines] == [50, 80]
    assert figure.get_figwidth() == 3.25


def test_outside_predictions_join_runs_on_the_same_boxes(tmp_path, cli):
    run = record("swift", 3)
    noisy_predictions(tmp_path / "theirs.csv")
    assert "--boxes" in cli("ced", run, "theirs.csv", status=1).err
    assert "boxes (" in cli("ced", run, "theirs.csv", "--boxes", "ground_truth", status=1).err
    cli("ced", f"Mine={run}", "theirs.csv", "--boxes", "detector", "--out", "ced.svg")
    picture = (tmp_path / "ced.svg").read_text()
    assert "Mine (3.00)" in picture and "theirs (" in picture
    cli("ced", "theirs.csv", "--dataset", "synthetic")
    assert (tmp_path / "ced.pdf").read_bytes().startswith(b"%PDF")


def test_faces_are_chosen_by_the_first_methods_errors(tmp_path, cli):
    ids = facebench.load_dataset("synthetic", images=False).ids
    runs = [record("swift", [1 + n / 100 for n in range(len(ids))]), record("sdm", 7)]
    for words, rows in (
        (["--worst", 2], {148, 149}),
        (["--percentiles", 0, 100], {0, 149}),
        (["--ids", ids[5]], {5}),
    ):
        cli("faces", *runs, *words, "--out", "faces.svg")
        picture = (tmp_path / "faces.svg").read_text()
        assert {row for row, face in enumerate(ids) if f"<!-- {face} -->" in picture} == rows
        assert picture.count("<!-- 7.0 -->") == len(rows)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ced --out ced.txt", "choose from: .pdf"),
        ("ced --range 5 1", "the lower one first"),
        ("ced --subset hard", "choose from: "),
        ("ced --color swift=blurple", "not a colour"),
        ("ced absent.csv", "absent.csv: no such file"),
        ("faces --ids nobody", "no face nobody"),
        ("faces --worst 25", "from 1 to 24"),
        ("faces --percentiles 101", "from 0 to 100"),
    ],
)
def test_a_wrong_word_is_named(tmp_path, cli, words, message):
    command, *rest = words.split()
    assert message in cli(command, record("swift", 3), *rest, status=1).err
    assert not list(tmp_path.glob("*.pdf"))
