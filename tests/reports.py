"""Records made without training, and ways to look at a report of them."""

import csv
import itertools
import json
import re
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from facebench.config.recipes import built_in_recipe, merged
from facebench.config.settings import at_budget
from facebench.datasets.base import open_dataset
from facebench.evaluation.scores import score_faces
from facebench.files import digest
from facebench.records.evaluation import write_evaluation
from facebench.records.training import Training, write_training
from facebench.registry import METHODS

SYNTHETIC = "protocol: {dataset: synthetic}\n"
_seconds = itertools.count()


@cache
def _faces(split):
    dataset = open_dataset("synthetic")
    if split == "validation":
        return dataset, dataset.load("train").take(range(10)).as_validation()
    return dataset, dataset.load(split)


def evaluate(run, error, split="test", missed=0, notes=(), few=None, other_code=""):
    """Record predictions whose inter-ocular error on each face is `error` (a number or a list)."""
    dataset, faces = _faces(split)
    faces = replace(faces.few(few), notes=(*faces.notes, *notes))
    points = faces.points["68"].copy()
    distances = faces.schemes["68"].distance(points, "inter_ocular")
    points[..., 0] += (np.resize(error, len(faces)) / 100 * distances)[:, None]
    found = np.arange(len(faces)) >= missed
    points[~found] = np.nan
    scores = score_faces(points, dataset, faces, "68", "detector", found=found if missed else None)
    folder = run / "evaluations" / f"{split}-{digest(few, other_code)}"
    write_evaluation(folder, [("default", scores)], {"name": "synthetic"}, other_code)


def record(method, error, changes=None, validation=None, test=None, **fields):
    """A run in runs/, newer than all before it. `test` holds more arguments of `evaluate`."""
    settings, version = {}, 1
    if method in METHODS.built_in:
        recipe = built_in_recipe(method)
        settings, version = at_budget(recipe.settings, "cpu"), recipe.version
    minutes, seconds = divmod(next(_seconds), 60)
    training = Training(
        method=method,
        version=version,
        settings=merged(settings, changes or {}),
        changes=changes or {},
        budget="cpu",
        seed=0,
        dataset="synthetic",
        boxes="detector",
        schemes=(_faces("test")[1].schemes["68"],),
        faces=380,
        samples=1000,
        seconds=90.0,
        hardware={"name": "a processor", "precision": "float32"},
        provenance={"created": f"2030-01-01T00:{minutes:02}:{seconds:02}+00:00"},
    )
    training = replace(training, **fields).identified()
    run = Path("runs", training.name)
    write_training(run, training)
    evaluate(run, error, **(test or {}))
    if validation is not None:
        evaluate(run, validation, "validation")
    return run


def write_table(text, name="mine"):
    Path("tables").mkdir(exist_ok=True)
    Path("tables", f"{name}.yaml").write_text(text, encoding="utf-8")


def read_csv(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def page_data(report="report"):
    page = Path(report, "index.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])


def compile_article(folder):
    """Set all tables and PDF figures below a folder in two columns, and return LaTeX's log."""
    body = [
        rf"\input{{{path.relative_to(folder)}}}" for path in sorted(folder.glob("tables/*.tex"))
    ]
    body = [line + r"\clearpage" * (index % 8 == 7) for index, line in enumerate(body)]
    for path in sorted(folder.glob("figures/*.pdf")):
        picture = rf"\includegraphics[width=\linewidth]{{figures/{path.name}}}"
        body.append(rf"\begin{{figure}}[htp]{picture}\end{{figure}}")
    lines = [
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}",
        *body,
        r"\clearpage\input{summary.tex}\end{document}",
    ]
    (folder / "article.tex").write_text("\n".join(lines), encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "article.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = (folder / "article.log").read_text(encoding="latin-1")
    assert done.returncode == 0, log[-1500:]
    return log
