import re

import pytest
from helpers import ROOT
from reports import SYNTHETIC, record, write_table

from facebench.registry import METHODS
from facebench.tables.published import audit, read_published

TABLE = SYNTHETIC + "columns: [{title: Full}]\nrows: [{label: S, method: swift}]\ncurves: [Full]\n"


def test_the_audit_is_computed():
    findings = audit(read_published("madcl_1"))
    names = [finding.split()[0] for finding in findings]
    assert names == ["SDM", "3DDFA", "MDM", "SBR", "R-DSSD", "SDM,"]
    assert findings[0].endswith("its subsets give 7.50.")
    assert findings[-1].startswith("SDM, ESR, LBF, CFSS, TCDCN have the same")
    assert audit(read_published("madcl_2")) == ["Row 4 has 5.13 for Full; its subsets give 5.05."]
    assert audit(read_published("mcnet_2")) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{title: Full", "{normalizer: eyes, title: Full", "choose from: inter_ocular"),
        ("{title: Full", "{threshold: 0, title: Full", "threshold must be positive"),
        ("curves", "cruves", "cruves: no such entry"),
        ("[Full]", "[Ful]", "unknown column 'Ful'"),
        ("[Full]", "[{column: Full, rows: [T]}]", "unknown row 'T'"),
        ("swift}", "swift, cite: 'a}b'}", "not a citation key"),
        ("swift}", "swift, published: P}", "unknown published row 'P'"),
        ("curves: [Full]", "quote: {later_records: [STARR]}", "choose from: STAR"),
        ("curves: [Full]", "quote: {later_records: [STAR]}", "no figure for any column"),
        ("Full}]", "Common}, {title: Challenging}, {title: Full}]\npublished: later", "not of syn"),
    ],
)
def test_a_fault_in_a_table_is_named(cli, old, new, message):
    record("swift", 3)
    write_table(TABLE.replace(old, new))
    error = cli("report", "--tables", "tables", status=1).err
    assert "mine" in error and message in error


def test_the_framework_names_no_method():
    names = re.compile(rf"\b({'|'.join(METHODS.built_in.keys() - {'mean_shape'})})\b", re.I)
    for folder in ("tables", "reporting"):
        for path in (ROOT / "facebench" / folder).glob("*.py"):
            assert not names.search(path.read_text(encoding="utf-8")), path
