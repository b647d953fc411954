import html
import json
import os
import re
import shutil
import subprocess

import pytest
from reports import record

READER = """<script>
const names = () => [...document.querySelectorAll("#leaderboard label")].map((l) => l.textContent);
const curves = () => [...document.querySelectorAll("#ced polyline")].map((l) => l.textContent);
const seen = { opened: names(), curves: curves() };
document.querySelectorAll("#leaderboard button")[2].click();
seen.byFailures = names();
document.querySelector("#leaderboard input").click();
document.querySelector("#further input").click();
seen.switched = curves();
const form = document.querySelector("#choices");
form.elements.normalizer.value = "box size";
form.dispatchEvent(new Event("change"));
seen.caption = document.querySelector("#caption").textContent;
document.title = JSON.stringify(seen);
</script>"""
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_leaderboard_sorts_switches_curves_and_changes_its_protocol(tmp_path, cli):
    record("swift", [1, 1, 1, 11])
    record("swift", 2, {"hidden": 1})
    record("<b>", 5)
    cli("report")
    page = tmp_path / "report/index.html"
    page.write_text(page.read_text(encoding="utf-8") + READER, encoding="utf-8")
    command = ["chromium", *FLAGS.split(), f"--user-data-dir={tmp_path}/browser", page.as_uri()]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", shown)[1]))
    assert seen["opened"] == seen["curves"] == ["swift", "<b>"]
    assert seen["byFailures"] == ["<b>", "swift"]
    assert seen["switched"] == ["swift", "swift (hidden=1)"]
    assert "synthetic full, 150 faces, 68 points, detector boxes, box size" in seen["caption"]
