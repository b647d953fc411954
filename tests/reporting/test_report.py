import html
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT, doc_block, noisy_predictions, spec
from reports import SYNTHETIC, compile_article, page_data, read_csv, record, write_table

import facebench
from facebench.config.spec import Budget
from facebench.engine.run import run
from facebench.formats.predictions import write_predictions
from facebench.records.store import collect, read_results
from facebench.reporting.report import Report
from facebench.tables.definitions import find_tables

AWKWARD = "a_b & <i>50%</i> $x^2$ \\end{tabular} [1] | * </script>"
TABLE = SYNTHETIC + "columns: [{title: Full}, {title: AUC, metric: auc}]\nevery_method: true\n"
CURVES = "curves: [Full]\n"
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*.*")}


def assert_fits(folder):
    log = compile_article(folder)
    assert "Overfull" not in log and "too large" not in log
    assert not any("resizebox" in path.read_text() for path in folder.rglob("*.tex"))


def test_a_name_stays_text_everywhere(tmp_path, cli):
    names, out = [AWKWARD, "=SUM(A1)", "_hidden"], tmp_path / "report"
    for seed, name in enumerate(names):
        noisy_predictions(tmp_path / "p.csv", 1 + seed, seed)
        cli("score", "p.csv", "--dataset", "synthetic", "--boxes", "detector", "--save", name)
    write_table(TABLE + CURVES)
    cli("report", "--tables", "tables", "--worst", "2")

    page = (out / "index.html").read_text()
    assert html.escape(AWKWARD) in page and "<i>" not in page and page.count("</script>") == 2
    assert 'src="http' not in page and page.count("data:image/jpeg") == 3
    data = page_data()
    assert [row["label"] for row in data["views"][data["start"]]["ranked"]] == names
    assert "_hidden (" in (out / "figures/mine-ced-Full.svg").read_text()
    in_csv = [AWKWARD, "'=SUM(A1)", "_hidden"]
    assert {row["method"] for row in read_csv(out / "summary.csv")} == set(in_csv)
    assert [row["row"] for row in read_csv(out / "tables/mine.csv")][::2] == in_csv
    assert r"a\_b \& \textless{}i\textgreater{}50\%" in (out / "tables/mine.tex").read_text()
    assert r"a_b \& \<i\>50%" in (out / "tables/mine.md").read_text()


@needs_latex
def test_every_committed_table_and_figure_fits_a_two_column_article(tmp_path):
    ignored = shutil.ignore_patterns("runs", "weights")
    assert_fits(shutil.copytree(ROOT / "results", tmp_path / "results", ignore=ignored))


@needs_latex
def test_a_wide_long_and_awkward_table_fits_too(tmp_path, cli):
    for index, name in enumerate([AWKWARD, "W" * 70, *(f"method {n} " * 4 for n in range(16))]):
        record(name, 2 + index)
    columns = ", ".join(f"{{title: 'Column {n} of many, & long'}}" for n in range(14))
    write_table(SYNTHETIC + f"title: '{AWKWARD}'\ncolumns: [{columns}]\nevery_method: true")
    cli("report", "--tables", "tables")
    assert "(continued)" in (tmp_path / "report/tables/mine.tex").read_text()
    assert_fits(tmp_path / "report")


def test_the_manuals_examples(w300, tmp_path, cli, capsys):
    text = doc_block("tables.md", "yaml")
    assert len(text.splitlines()) <= 15
    write_table(text)
    (tmp_path / "tiny.py").write_text(doc_block("adding-a-method.md", "python"))
    for line in doc_block("tables.md", "sh", 1).splitlines():
        words = [str(next(Path().glob(w))) if "*" in w else w for w in line.split()[1:]]
        cli(*words, *(["budget=smoke"] if words[0] == "reproduce" else []))
    cells = {(row["row"], row["column"]): row for row in read_csv("report/tables/mine.csv")}
    assert min(float(cells["Tiny", name]["value"]) for name in ("Full", "Params", "Latency")) > 0
    assert [cells["STAR", name]["published"] for name in ("Full", "Params")] == ["2.87", "13.4"]
    latex = (tmp_path / "report/tables/mine.tex").read_text()
    assert r"\cite{zhou2023star}" in latex and r"\textsc{Tiny} (ours)" in latex

    exec(doc_block("tables.md", "python"), {})
    assert "tiny" in capsys.readouterr().out and (tmp_path / "ced.pdf").stat().st_size > 1000


def test_the_frame_has_a_row_for_each_run_subset_and_normaliser():
    record("swift", 3, validation=5, parameters=7)
    record("swift", 4, seed=1)
    frame = facebench.results("runs", threshold=3.5).query("normalizer == 'inter_ocular'")
    full = frame[frame.subset == "full"].sort_values("seed")
    assert full.nme.tolist() == pytest.approx([3, 4]) and full.failure_rate.tolist() == [0, 100]
    assert full.model.nunique() == 1 and full.parameters.isna().tolist() == [False, True]
    assert frame[frame.subset == "validation"].nme.tolist() == pytest.approx([5])


def test_other_boxes_never_share_a_table_or_a_curve(tmp_path, cli):
    for boxes in ("detector", "ground_truth"):
        run(spec("mean_shape", tmp_path / "runs", boxes=boxes))
    write_table(TABLE)
    cli("report", "--tables", "tables")
    assert len(read_csv("report/tables/mine.csv")) == 2
    assert (tmp_path / "report/summary.md").read_text().count("## synthetic full") == 2
    assert all(row["notes"].startswith("synthetic") for row in read_csv("report/summary.csv"))
    assert {name.split(".")[0] for name in files_in("report/tables")} == {"mine", "mine_details"}


def test_a_replaced_test_image_is_another_test_and_tables_show_the_newer(w300, tmp_path, cli):
    write_table(TABLE.replace("synthetic", "300w"))
    job, ibug = spec("sdm", tmp_path / "runs", dataset={"name": "300w"}), w300.root / "ibug"
    job = replace(job, budget=Budget("smoke"))
    run(job)
    shutil.copy(ibug / "51_1.png", ibug / "50_1.png")
    newer = read_results(run(job))[0]
    faces = facebench.load_dataset("300w")
    write_predictions(tmp_path / "p.csv", faces.ids, faces.points["68"] + 0.2)
    cli("score", "p.csv", "--dataset", "300w", "--boxes", "detector", "--save", "outside")
    cli("report", "--tables", "tables")

    assert (tmp_path / "report/summary.md").read_text().count("## 300w full") == 2
    shown = {row["row"]: float(row["value"]) for row in read_csv("report/tables/mine.csv")[::2]}
    assert list(shown) == ["outside", "sdm"]
    assert shown["sdm"] == pytest.approx(newer[6].score.nme)


def test_a_damaged_record_does_not_sink_the_report(cli):
    (damaged,) = record("swift", 3).glob("evaluations/*/evaluation.json")
    record("swift", 4, seed=1)
    damaged.write_text('{"format": 1}')
    assert str(damaged) in cli("report").err
    assert {row["seed"] for row in read_csv("report/summary.csv")} == {"1"}


def test_a_report_removes_the_earlier_ones_files_and_no_others(tmp_path, cli):
    record("swift", 3)
    write_table(TABLE + CURVES)
    cli("report", "--tables", "tables")
    shutil.copy("report/tables/mine.tex", "report/tables/copy.tex")
    Path("report/tables/mine.md").write_text("edited")
    assert "tables/mine.md" in cli("report").err
    cli("report", "--out", "fresh")
    assert files_in("report") == files_in("fresh") | {"tables/copy.tex", "tables/mine.md"}

    assert "no report wrote tables/mine.md" in cli("report", "--tables", "tables", status=1).err
    assert Path("report/tables/mine.md").read_text() == "edited"


def test_a_report_from_before_there_were_manifests_is_removed_too(cli):
    record("swift", 3)
    earlier = ["figures/.drawn/old", "figures/old.pdf", "tables/old.csv", "tables/old.md"]
    kept = ["figures/photo.pdf", "tables/copy.tex", "tables/old.tex"]
    for name in (*earlier, *kept, "summary.csv"):
        Path("report", name).parent.mkdir(parents=True, exist_ok=True)
        Path("report", name).write_text("row,column,metric,source")
    Path("report/index.html").write_text("<title>facebench report</title>")
    os.utime("report/tables/old.tex", (2**32, 2**32))
    cli("report")
    cli("report", "--out", "fresh")
    assert files_in("report") == files_in("fresh") | set(kept)


def test_the_committed_report_is_that_of_the_committed_records():
    results, problems = collect([ROOT / "results"])
    assert results and not problems
    for training in (result.training for result in results):
        assert training.budget not in ("smoke", "demo") and training.dataset != "synthetic"
    report = Report(results, find_tables())
    files = report.text_files()
    for name, text in files.items():
        assert (ROOT / "results" / name).read_text(encoding="utf-8") == text, name
    assert {f"tables/{name}" for name in files_in(ROOT / "results/tables")} <= files.keys()
    drawn = {Path(name).stem for name in files_in(ROOT / "results/figures")}
    assert drawn == {drawing.name for drawing in report.drawings()}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_model_that_found_no_face_is_ranked_last(cli):
    for seed in (0, 1):
        record("blind", 1, seed=seed, test={"missed": 150})
    record("swift", 3)
    write_table(TABLE + CURVES + "plots: [error_map]")
    cli("report", "--tables", "tables")
    cells = read_csv("report/tables/mine.csv")[::2]
    assert [(cell["row"], cell["found"]) for cell in cells] == [
        ("swift", "100.0"),
        ("blind", "0.0"),
    ]
