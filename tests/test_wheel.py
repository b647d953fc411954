"""The wheel works in an empty folder, with nothing that an editable install brings along."""

import os
import shutil
import subprocess
import sys
import sysconfig

from helpers import ROOT, doc_block


def test_the_page_on_adding_a_method_can_be_followed_from_a_wheel(tmp_path):
    source, installed, empty = (tmp_path / name for name in ("source", "installed", "empty"))
    shutil.copytree(ROOT / "facebench", source / "facebench")
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", installed, source]
    subprocess.run(pip, check=True)
    empty.mkdir()
    (empty / "tiny.py").write_text(doc_block("adding-a-method.md", "python"))

    def facebench(*words):
        # -S skips the hooks in site-packages, among them the editable install's.
        path = os.pathsep.join([str(installed), sysconfig.get_path("purelib")])
        done = subprocess.run(
            [sys.executable, "-S", installed / "bin/facebench", *words],
            cwd=empty,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "tiny: conforms" in facebench("conform", "--plugin", "tiny.py", "tiny")
    facebench("run", "plugins=[tiny.py]", "method=tiny", "dataset=synthetic", "budget=smoke")
    facebench("report")
    assert "tiny" in (empty / "report/index.html").read_text(encoding="utf-8")
    shipped = ("datasets/lifter.json", "experiments/published/mcnet_1.yaml")
    assert all((installed / "facebench" / file).exists() for file in shipped)
