import csv
import html
import shutil
import subprocess
from dataclasses import replace

import pytest
from helpers import ROOT, noisy_predictions, spec

from facebench import load_dataset
from facebench.config.spec import Budget
from facebench.engine.run import run
from facebench.formats.predictions import write_predictions
from facebench.records.store import collect, read_results
from facebench.reporting.figures import table_figures
from facebench.reporting.report import text_files
from facebench.tables.cells import fill
from facebench.tables.definitions import find_tables
from facebench.tables.published import audit, read_published

AWKWARD = "a_b & <i>50%</i> $x^2$ \\end{tabular} [1] | *"
TABLE = """
title: Mine
protocol: {dataset: synthetic, normalizer: inter_ocular}
columns: [{title: Full}, {title: AUC, metric: auc}]
every_method: true
curves: [Full]
"""


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/mine.yaml").write_text(TABLE)
    return tmp_path / "tables/mine.yaml"


@pytest.fixture
def awkward(tmp_path, cli, mine):
    for seed, name in enumerate([AWKWARD, "=SUM(A1)", "_hidden"]):
        noisy_predictions(tmp_path / "p.csv", 1 + seed, seed)
        cli("score", "p.csv", "--dataset", "synthetic", "--boxes", "detector", "--save", name)
    cli("report", "--tables", "tables", "--worst", "3")
    return tmp_path / "report"


def test_a_name_stays_text_everywhere(awkward):
    page = (awkward / "index.html").read_text()
    assert html.escape(AWKWARD) in page and "<i>" not in page
    assert 'src="http' not in page and page.count("data:image/jpeg") == 3
    plot = (awkward / "figures/mine-ced-Full.svg").read_text()
    assert html.escape(AWKWARD) in plot and "_hidden: NME" in plot
    assert {row["method"] for row in read_csv(awkward / "summary.csv")} == {
        AWKWARD,
        "'=SUM(A1)",
        "_hidden",
    }
    assert [row["row"] for row in read_csv(awkward / "tables/mine.csv")][::2] == [
        AWKWARD,
        "'=SUM(A1)",
        "_hidden",
    ]
    assert r"a\_b \& \textless{}i\textgreater{}50\%" in (awkward / "tables/mine.tex").read_text()
    assert r"a_b \& \<i\>50%" in (awkward / "tables/mine.md").read_text()
    assert {path.suffix for path in awkward.glob("figures/mine-ced-Full.*")} == {
        ".pdf",
        ".png",
        ".svg",
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(awkward):
    inputs = "".join(f"\\input{{{path}}}\\clearpage" for path in awkward.rglob("*.tex"))
    document = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (awkward / "all.tex").write_text(document + inputs + r"\end{document}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"],
        cwd=awkward,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-1500:]


def test_only_seeds_are_averaged(tmp_path, mine):
    for seed, margin in ((0, 1.3), (1, 1.3), (0, 1.6)):
        run(spec("swift", tmp_path / "runs", {"crop": {"margin": margin}}, seed=seed))
    results = collect([tmp_path / "runs"])[0]
    files, _, _ = text_files(results, find_tables([str(mine)]), {})
    rows = {
        row["row"]: row
        for row in csv.DictReader(files["tables/mine.csv"].splitlines())
        if row["column"] == "Full"
    }
    assert {label: row["seeds"] for label, row in rows.items()} == {
        "swift (crop.margin=1.3)": "2",
        "swift (crop.margin=1.6)": "1",
    }
    full = [
        r
        for r in results
        if (r.score.protocol.subset, r.score.protocol.normalizer) == ("full", "inter_ocular")
    ]
    first, second = (r.score.nme for r in full if "1.3" in r.variant_name)
    both = rows["swift (crop.margin=1.3)"]
    assert float(both["value"]) == pytest.approx((first + second) / 2)
    assert float(both["sd"]) == pytest.approx(abs(first - second) / 2**0.5, abs=1e-5)


def test_other_boxes_never_share_a_table_or_a_curve(tmp_path, mine, cli):
    for boxes in ("detector", "ground_truth"):
        run(spec("mean_shape", tmp_path / "runs", boxes=boxes))
    cli("report", "--tables", "tables")
    assert len(read_csv(tmp_path / "report/tables/mine.csv")) == 2
    assert (tmp_path / "report/summary.md").read_text().count("## synthetic full") == 2
    assert all(
        row["notes"].startswith("synthetic") for row in read_csv(tmp_path / "report/summary.csv")
    )


def test_a_replaced_test_image_is_another_test_and_tables_show_the_newer(w300, tmp_path, mine, cli):
    mine.write_text(TABLE.replace("synthetic", "300w"))
    job, ibug = spec("sdm", tmp_path / "runs", dataset={"name": "300w"}), w300.root / "ibug"
    job = replace(job, budget=Budget("smoke"))
    run(job)
    shutil.copy(ibug / "51_1.png", ibug / "50_1.png")
    newer = read_results(run(job))[0]
    faces = load_dataset("300w")
    write_predictions(tmp_path / "p.csv", faces.ids, faces.points["68"] + 0.2)
    cli("score", "p.csv", "--dataset", "300w", "--boxes", "detector", "--save", "outside")
    cli("report", "--tables", "tables")

    assert (tmp_path / "report/summary.md").read_text().count("## 300w full") == 2
    shown = {
        row["row"]: float(row["value"])
        for row in read_csv(tmp_path / "report/tables/mine.csv")[::2]
    }
    assert list(shown) == ["outside", "sdm"]
    assert shown["sdm"] == pytest.approx(newer[6].score.nme)


def test_a_damaged_record_does_not_sink_the_report(tmp_path, cli):
    folders = [run(spec("mean_shape", tmp_path / "runs", seed=seed))[0] for seed in (0, 1)]
    (folders[0] / "evaluation.json").write_text('{"format": 1}')
    assert str(folders[0].relative_to(tmp_path)) in cli("report").err
    rows = read_csv(tmp_path / "report/summary.csv")
    assert {row["seed"] for row in rows if row["subset"] == "full"} == {"1"}


def test_the_audit_is_computed():
    findings = audit(read_published("madcl_1"))
    assert [finding.split()[0] for finding in findings] == [
        "SDM",
        "3DDFA",
        "MDM",
        "SBR",
        "R-DSSD",
        "SDM,",
    ]
    assert findings[0].endswith("its subsets give 7.50.")
    assert findings[-1].startswith("SDM, ESR, LBF, CFSS, TCDCN have the same")
    assert audit(read_published("madcl_2")) == ["Row 4 has 5.13 for Full; its subsets give 5.05."]
    assert audit(read_published("mcnet_2")) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("inter_ocular", "eyes", "choose from: inter_ocular"),
        ("curves", "cruves", "cruves: no such entry"),
        ("[Full]", "[Ful]", "unknown column 'Ful'"),
    ],
)
def test_a_fault_in_a_table_is_named(mine, cli, old, new, message):
    mine.write_text(TABLE.replace(old, new))
    error = cli("reproduce", mine, status=1).err
    assert "mine.yaml" in error and message in error


def test_the_committed_tables_are_those_of_the_committed_records():
    results, problems = collect([ROOT / "results"])
    assert results and not problems
    assert not any(
        r.training.budget in ("smoke", "demo") or r.training.dataset == "synthetic" for r in results
    )
    for name, text in text_files(results, find_tables(), {})[0].items():
        assert (ROOT / "results" / name).read_text(encoding="utf-8") == text, name


def test_a_figure_names_the_methods_that_a_note_is_about():
    results, _ = collect([ROOT / "results"])
    (table,) = find_tables(["leaderboard"])
    notes = table_figures(fill(table, results), 10)[0].arguments[2].split("; ")
    assert "reduced copy" in notes and "madcl: trained with model-labelled 3D points" in notes
