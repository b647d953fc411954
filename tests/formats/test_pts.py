import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facebench import FacebenchError
from facebench.formats.pts import format_pts, read_pts

FORMS = {
    "clean": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "bare": lambda text: text.partition("{\n")[2].replace("\n}\n", ""),
    "decimal commas": lambda text: text.replace(".", ","),
    "semicolons": lambda text: text.replace(".", ",").replace(" ", ";"),
    "commas": lambda text: text.replace(" ", ", "),
    "tight commas": lambda text: text.replace(" ", ","),
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "title": lambda text: "300-W labels, 2013\n" + text.upper(),
    "title and no braces": lambda text: "300-W labels\n" + text.replace("{", "").replace("}", ""),
}
coordinates = st.integers(-(10**7), 10**8).map(lambda n: n / 10**4)


@pytest.mark.parametrize("form", FORMS)
@given(points=st.lists(st.tuples(coordinates, coordinates), min_size=1, max_size=9))
def test_a_file_as_people_save_it_gives_the_same_points(tmp_path_factory, form, points):
    path = tmp_path_factory.getbasetemp() / "face.pts"
    path.write_bytes(FORMS[form](format_pts(np.array(points))).encode())
    assert read_pts(path) == pytest.approx(np.array(points))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no points"),
        (b"n_points: 3\n{\n1 2\n3 4\n", "2 points, but its header says 3"),
        (b"1 2\n3 4 5\n", "expected 'x y'"),
        (b"1,5,2,5\n", "expected 'x y'"),
        (b"1 2\n3 x\n", "'x'"),
        ("1 2".encode("utf-16"), "not UTF-8"),
        (b"1 2\n" * 300_000, "limit of 1 MiB"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "bad.pts").write_bytes(content)
    with pytest.raises(FacebenchError, match=rf"bad\.pts.*{message}"):
        read_pts(tmp_path / "bad.pts")
