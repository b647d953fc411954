"""Which records fill a table's cells."""

from pathlib import Path

import pytest
from reports import SYNTHETIC, evaluate, record, write_table

import facebench
from facebench.config.recipes import built_in_recipe
from facebench.config.settings import at_budget
from facebench.notes import Note
from facebench.records.latency import Latency, write_latency
from facebench.records.store import collect
from facebench.registry import METHODS
from facebench.reporting.details import cells_frame, paired_grids
from facebench.reporting.report import Report
from facebench.tables.definitions import find_tables
from facebench.tables.reasons import read_failures, without_folders

PAPER = """
columns: [{title: NME}]
rows: [{label: Swift, method: swift, published: Theirs, free: [mix, init_from]}]
published: {source: a paper, columns: [NME], rows: [{name: Theirs, values: [5.0]}]}
"""
EVERY_METHOD = "columns: [{title: NME}]\nevery_method: true"
MIX = {"mix": ({"dataset": "cofw", "weight": 1, "faces": 9},), "changes": {"mix": "cofw*1"}}


def report(text):
    write_table(SYNTHETIC + text)
    tables, runs = find_tables(["tables/mine.yaml"]), [Path("runs")]
    return Report(collect(runs)[0], tables, wanted=["mine"], failures=read_failures(runs))


def table(text):
    return report(text).tables[0]


def ours(text):
    frame = cells_frame(table(text).filled)
    return frame[frame.source != "quoted"].round(4).to_dict("records")


def shown(text):
    """The paper's table, with bold between stars and marks after a caret."""
    rows = []
    for row in table(text).main.rows:
        texts = [f"*{cell.text}*" if cell.bold else cell.text for cell in row]
        rows.append([f"{t}^{c.marks}" if c.marks else t for t, c in zip(texts, row, strict=True)])
    return rows


def test_seeds_are_averaged_and_set_against_the_published_figure():
    record("swift", 3, seed=0)
    record("swift", 4, seed=1)
    (cell,) = ours(PAPER)
    assert (cell["value"], cell["sd"], cell["seeds"]) == (3.5, 0.7071, 2)
    assert (cell["difference"], cell["train_faces"]) == (-1.5, 380)
    assert shown(PAPER) == [["Theirs^†", "5.00"], ["Swift", "*3.50*"]]


def test_two_precisions_are_not_seeds_and_do_not_double_the_row():
    stages = ({"steps": 1, "batch_size": 1, "curve": []},)
    record("swift", 3, seed=0, stages=stages, hardware={"precision": "float32"})
    record("swift", 4, seed=1, stages=stages, hardware={"precision": "bfloat16"})
    assert [(c["row"], c["value"], c["seeds"]) for c in ours(PAPER)] == [("Swift", 4, 1)]
    labels = [label for label, _ in report(PAPER).rankings[0].entries]
    assert labels == ["swift, bfloat16", "swift, float32"]


def test_a_result_of_other_code_fills_no_row():
    evaluate(record("swift", 4), 1, other_code="abcdef")
    record("edited", 2, test={"other_code": "abcdef"})
    assert [cell["value"] for cell in ours(PAPER) + ours(EVERY_METHOD)] == [4, 4]


@pytest.mark.parametrize(
    "other", [{"dataset": "cofw"}, MIX, {"parent": "abc", "changes": {"init_from": "abc"}}]
)
def test_other_training_data_never_fills_a_papers_row(other):
    record("swift", 2, **other)
    (cell,) = ours(PAPER)
    assert cell["source"] == "not run" and "was trained on" in cell["notes"]
    (cell,) = ours(EVERY_METHOD)
    assert cell["value"] == 2 and cell["row"] != "swift"
    record("swift", 4)
    assert [cell["value"] for cell in ours(PAPER) + ours(EVERY_METHOD)] == [4, 4]


@pytest.mark.parametrize("older", ["pipeline", "version", "settings"])
def test_an_older_recipe_fills_its_row_marked_until_a_newer_one_exists(older):
    settings = at_budget(built_in_recipe("swift").settings, "cpu") | {"hidden": 1}
    fields = {older: settings if older == "settings" else 0}
    record("swift", 2, **fields)
    assert "older recipe" in table(PAPER).main.caption
    record("swift", 4)
    record("swift", 2, seed=1, **fields)
    assert [(cell["value"], cell["notes"]) for cell in ours(PAPER)] == [(4, "synthetic")]


@pytest.mark.parametrize(("samples", "said"), [(50_000, True), (2_000_000, False)])
def test_a_row_says_what_share_of_its_authors_schedule_it_had(samples, said):
    record("mdm", 4, samples=samples)
    (cell,) = ours("columns: [{title: N}]\nrows: [{label: A, method: mdm}]")
    assert ("2.5% of its authors' schedule" in cell["notes"]) == said
    assert ("schedule" in cell["notes"]) == said


def test_an_ablation_of_an_older_recipe_is_not_paired_with_the_current_one():
    text = """columns: [{title: N}]
rows: [{label: A, method: swift}, {label: B, method: swift, settings: {read: 2}, against: A}]"""
    record("swift", 3, pipeline=0)
    record("swift", 4, {"read": 2}, pipeline=0)
    assert paired_grids(table(text).filled)
    record("swift", 2)
    assert not paired_grids(table(text).filled)


def test_a_rows_remark_marks_its_label_though_it_alone_fills_a_column():
    record("swift", 3, pipeline=0, parameters=2_000_000)
    record("mine", 4)
    text = """columns: [{title: N}, {title: P, metric: parameters}]
rows: [{label: A, method: swift}, {label: B, method: mine}]"""
    assert shown(text)[0] == ["A^a", "*3.00*", "2.0"]


def test_a_plug_ins_newest_code_is_its_current_recipe():
    record("mine", 2, code="old")
    record("mine", 3, {"width": 8}, code="old")
    record("mine", 4, code="new")
    rows = "rows: [{label: A, method: mine}, {label: B, method: mine, settings: {width: 8}}]"
    found = [
        (c["value"], "older recipe" in c["notes"]) for c in ours("columns: [{title: N}]\n" + rows)
    ]
    assert found == [(4, False), (3, True)]


def test_validation_and_never_the_test_orders_one_methods_settings():
    for hidden, test, validation in ((1, 2, 9), (2, 4, 7), (3, 3, 8)):
        record("swift", test, {"hidden": hidden}, validation)
    assert [cell["row"] for cell in ours(EVERY_METHOD)] == ["swift (hidden=2)"]
    free = "columns: [{title: N}]\nrows: [{label: S, method: swift, free: [hidden]}]"
    expected = [["S (hidden=2)", "4.00"], ["S (hidden=3)", "3.00"], ["S (hidden=1)", "2.00"]]
    assert shown(free) == shown(free + "\nevery_method: true") == expected
    for ranking in report(free).rankings:
        assert [label[-2] for label, _ in ranking.entries] == ["2", "3", "1"]


def test_budgets_have_a_line_each():
    record("mine", 4)
    record("mine", 3, budget="full")
    assert [cell["row"] for cell in ours(EVERY_METHOD)] == ["mine, full budget", "mine, cpu budget"]


def test_a_pretrained_model_that_may_have_seen_the_test_is_marked_and_never_bold():
    unseen = dict.fromkeys(["faces", "samples", "seconds", "seed"])
    seen = {"notes": [Note("may_have_seen_test")]}
    record("shipped", 1, kind="pretrained", dataset="", budget="", test=seen, **unseen)
    record("swift", 3)
    record("sdm", 4)
    rows = shown(EVERY_METHOD)
    assert [row[1] for row in rows] == ["1.00^a", "*3.00*", "4.00"]
    assert "test images" in table(EVERY_METHOD).main.marks["a"]


@pytest.mark.parametrize(
    ("test", "words"),
    [({"few": 5}, "10/150 test faces"), ({"missed": 15}, "90.0% of the faces found")],
)
def test_part_of_the_faces_is_said_and_is_not_set_against_the_published_figure(test, words):
    record("swift", 3, test=test)
    assert words in table(PAPER).main.caption
    assert shown(PAPER)[1] == ["Swift", "3.00^a"]
    assert cells_frame(table(PAPER).filled).difference.isna().all()


def test_thresholds_and_costs():
    run = record("swift", [2, 9], parameters=2_500_000, multiply_adds=120_000_000)
    write_latency(run, Latency(0.5, 0.6, 1, "ONNX", "a processor", "synthetic"))
    record("sdm", 20)
    text = """columns:
      - {title: AUC, metric: auc, threshold: 4}
      - {title: FR, metric: failure_rate, threshold: 8}
      - {title: All, metric: failure_rate}
      - {title: P, metric: parameters}
      - {title: M, metric: multiply_adds}
      - {title: L, metric: latency}
      - {title: T, metric: training_time}
every_method: true"""
    header = ["AUC@4", "FR@8", "All@10", "P (M)", "M (M)", "L (ms)", "T (min)"]
    assert table(text).main.header[1:] == header
    best, other = shown(text)
    assert best == ["swift", "*25.00*", "*50.00*", "*0.00*", "2.5", "120", "0.50", "1.5"]
    assert set(other[4:7]) == {"\N{EN DASH}"}
    assert "Not measured (sdm): latency; run facebench latency RUN" in table(text).not_run


def test_borrowed_rows_follow_the_protocol_and_not_the_title():
    record("swift", 3)
    text = """columns:
      - &ibug {title: Full, dataset: 300w, boxes: ground_truth, subset: challenging}
      - {<<: *ibug, title: Pupil, normalizer: inter_pupil}
      - {title: Common}
rows: [{label: S, method: swift}]
quote: {later_records: [STAR, SPIGA], mcnet_2: [LBF]}"""
    assert [row[:3] for row in shown(text)[:3]] == [
        ["STAR^†a", "*4.32*", "4.32^b"],
        ["SPIGA^†", "4.66", "4.66^b"],
        ["LBF^†", "11.98^c", "11.98"],
    ]
    assert {row[3] for row in shown(text)[:3]} == {"\N{EN DASH}"}


def test_an_empty_cell_says_why_and_what_to_do(cli):
    record("sdm", 4)
    assert ours(PAPER)[0]["notes"].endswith("run facebench reproduce mine.yaml")
    cli("run", "method=swift", "dataset=synthetic", "budget=smoke", "method.steps=-1", status=1)
    assert "a run failed (" in ours(PAPER)[0]["notes"]
    assert "failures/swift-seed0" in cli("report", "--tables", "tables").out


@pytest.mark.parametrize(
    ("message", "shared"),
    [
        ("No such file: '/home/a user/faces/1.png'", "No such file: '.../1.png'"),
        ("/a/x: trained again in ~/b/y", ".../x: trained again in .../y"),
        (r"C:\Users\a user\w.pt is damaged", ".../w.pt is damaged"),
        (r"no \\server\share\w.pt", "no .../w.pt"),
        ("2905/3148 faces; a / b; see docs/datasets.md", None),
    ],
)
def test_absolute_paths_are_cut_to_their_last_names(message, shared):
    assert without_folders(message) == (shared or message)


def test_a_report_names_no_folder_of_a_failed_run_or_a_damaged_record(cli, tmp_path):
    @facebench.register_method("lost")
    class Lost(METHODS.get("mean_shape")):
        def fit(self, trainer):
            (tmp_path / "absent.txt").read_text()

    record("sdm", 4)
    (record("swift", 4) / "training.json").write_text("{")
    write_table(SYNTHETIC + "columns: [{title: NME}]\nrows: [{label: Lost, method: lost}]")
    shown = cli("reproduce", "tables/mine.yaml", "budget=smoke", "--out", "made", status=1)
    assert str(tmp_path) in shown.err
    cli("report", tmp_path / "runs", "--tables", "tables")
    assert ".../training.json" in Path("report/index.html").read_text()
    for out in (Path("made"), Path("report")):
        assert ".../absent.txt" in (out / "tables/mine.md").read_text()
        for file in filter(Path.is_file, out.rglob("*")):
            assert str(tmp_path).encode() not in file.read_bytes()


def test_unnamed_rows_are_only_among_the_details():
    (made,) = Report([], find_tables(["madcl_2"]), wanted=["madcl_2"]).tables
    assert [row[0].text for row in made.main.rows] == ["MADCL (w/o CM)", "MADCL"]
    assert "Row 4 has 5.13" in made.text_files()["tables/madcl_2_details.md"]
