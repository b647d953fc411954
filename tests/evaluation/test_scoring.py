import json
import re

import numpy as np
import pytest
from helpers import noisy_predictions, write_folder

from facebench import FacebenchError, compare, load_dataset, score
from facebench.engine.score import SlipWarning
from facebench.evaluation.matching import match_ids
from facebench.evaluation.scores import pick
from facebench.formats import npz
from facebench.formats.predictions import read_predictions, write_predictions
from facebench.records.store import recorded_test
from facebench.schemes import SCHEMES


def figures(path, **options):
    return [each.row() for each in score(path, "synthetic", **options).scores]


def by_line(change):
    return lambda text: "\n".join(change(text.splitlines())) + "\n"


def x_then_y(line):
    cells = line.split(",")
    return ",".join(cells[1::2] + cells[2::2] + cells[:1])


FORMS = {
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons with decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "title": lambda text: "Our predictions, final\n\n" + text,
    "capitals": str.upper,
    "rows reversed": by_line(lambda lines: lines[:1] + lines[:0:-1]),
    "columns reordered": by_line(lambda lines: map(x_then_y, lines)),
    "windows paths": lambda text: re.sub(r"test/(\d+)", r"C:\\data\\test\\\1.JPG", text),
    "stems": lambda text: text.replace("test/", ""),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_as_people_save_it_scores_the_same(tmp_path, form):
    noisy_predictions(clean := tmp_path / "clean.csv")
    (other := tmp_path / "prédictions 2.CSV").write_bytes(FORMS[form](clean.read_text()).encode())
    assert figures(other) == figures(clean)


@pytest.mark.parametrize("name", ["p.json", "p.npz", "folder"])
def test_every_format_scores_the_same(tmp_path, name):
    for path in (name, "p.csv"):
        noisy_predictions(tmp_path / path)
    assert [r["nme"] for r in figures(name)] == pytest.approx([r["nme"] for r in figures("p.csv")])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (by_line(lambda lines: lines[:3] + lines[4:]), "no prediction for test/0002"),
        (by_line(lambda lines: [*lines, lines[2]]), "more than one prediction for test/0001"),
        (lambda text: text.replace("test/0007", "train/0007"), "not test faces.*train/0007"),
        (lambda text: re.sub(r"(test/0003),[^,]*", r"\1,nan", text), "NaN.*test/0003"),
        (lambda text: re.sub(r"(test/0003),[^,]*", r"\1,", text), r"line 5 \(test/0003\)"),
        (lambda text: re.sub(r"(test/0003),[^,]*", r"\1", text), "test/0003.*136 cells"),
        (lambda text: re.sub(r"(test/0003),[^,]*", r'\1,"1,234"', text), "one decimal mark"),
        (by_line(lambda lines: (s.rsplit(",", 2)[0] for s in lines)), "test/0000 has 67"),
        (lambda text: text.replace(",y3,", ",x3,"), "lacks y3"),
        (by_line(lambda lines: lines[1:]), "no header"),
        (by_line(lambda lines: lines[:1]), "no points"),
    ],
)
def test_a_slip_in_a_csv_is_named(tmp_path, change, message):
    noisy_predictions(path := tmp_path / "p.csv")
    path.write_text(change(path.read_text()))
    with pytest.raises(FacebenchError, match=message):
        figures(path)


def test_a_repeated_json_key_is_not_hidden(tmp_path):
    ids, points = noisy_predictions(path := tmp_path / "p.json")
    path.write_text(f'{{"{ids[0]}": {json.dumps(points[0].tolist())}, {path.read_text()[1:]}')
    with pytest.raises(FacebenchError, match="more than one"):
        figures(path)


def test_a_pickle_is_never_loaded_and_a_huge_file_is_refused(tmp_path, monkeypatch):
    np.savez("p.npz", ids=np.array([{}], object), points=np.zeros((1, 68, 2)))
    with pytest.raises(FacebenchError, match="allow_pickle"):
        figures("p.npz")
    np.savez_compressed("p.npz", face=np.zeros(10**6))
    monkeypatch.setattr(npz, "MAX_UNPACKED", 2**20)
    with pytest.raises(FacebenchError, match="unpacks to more than"):
        figures("p.npz")


def test_whole_subsets_are_scored_alone(tmp_path):
    ids, points = noisy_predictions(tmp_path / "all.csv")
    write_predictions(tmp_path / "hard.csv", ids[100:], points[100:])
    assert figures("hard.csv") == [
        row for row in figures("all.csv") if row["subset"] == "challenging"
    ]


def test_an_ambiguous_stem_is_refused():
    with pytest.raises(FacebenchError, match="could be a/x, b/x"):
        match_ids(["x.png"], ["a/x", "b/x"])


def test_other_frames_are_refused():
    ids, points = noisy_predictions()
    for wrong, message in (
        (points[..., ::-1], "swapped"),
        (points / 128, "frame"),
        (points * 3, "frame"),
        (points[:, SCHEMES["68"].mirror], "mirrored"),
        (points * [-1, 1] + [127, 0], "mirrored"),
    ):
        with pytest.raises(FacebenchError, match=message):
            score(wrong, "synthetic", ids=ids)


def test_one_mirrored_prediction_is_one_failure():
    ids, points = noisy_predictions()
    points[7] = points[7, SCHEMES["68"].mirror]
    errors = score(points, "synthetic", ids=ids).get().errors
    assert np.flatnonzero(errors > 10).tolist() == [7]


def test_a_slip_of_one_pixel_is_refused_unless_the_origin_is_given():
    ids, points = noisy_predictions()
    with pytest.raises(FacebenchError, match=r"-1 pixel.*count from 1, give origin=1"):
        score(points + 1, "synthetic", ids=ids)
    right = score(points, "synthetic", ids=ids).get().nme
    assert score(points + 1, "synthetic", ids=ids, origin=1).get().nme == pytest.approx(right)
    with pytest.warns(SlipWarning, match="-1 pixel"):
        assert score(points + 1, "synthetic", ids=ids, origin=0).get().nme > 1.2 * right
    with pytest.warns(SlipWarning):  # No origin explains this, so it is the model's own error.
        assert score(points + 3, "synthetic", ids=ids).get().nme > 3 * right


def test_the_other_file_has_its_own_origin(tmp_path, cli):
    ids, points = noisy_predictions(tmp_path / "zero.csv")
    write_predictions(tmp_path / "one.csv", ids, points + 1)

    def against(first, second, *options, status=0):
        words = ["score", first, "--dataset", "synthetic", "--json", "--against", second]
        return cli(*words, *options, status=status)

    assert "give --against-origin 1" in against("zero.csv", "one.csv", status=1).err
    for shown in (
        against("one.csv", "zero.csv", "--origin", 1),
        against("zero.csv", "one.csv", "--against-origin", 1),
    ):
        assert json.loads(shown.out)[-1]["difference"] == pytest.approx(0, abs=1e-6)


def test_a_run_and_its_predictions_are_scored_and_compared_as_recorded(trained, cli):
    run, other = trained("mean_shape"), trained("sdm")
    recorded = recorded_test(run)
    wanted = pick([result.score for result in recorded])
    for path in (run, recorded[0].folder, recorded[0].folder / "predictions.npz"):
        again = score(path, "synthetic").get()
        assert (again.nme, again.protocol.boxes) == (pytest.approx(wanted.nme), "detector")
    theirs = score(other, "synthetic")
    difference = pytest.approx(wanted.nme - theirs.get().nme)
    assert compare(run, other).difference == compare(run, theirs).difference == difference
    assert "minus" in cli("score", run, "--dataset", "synthetic", "--against", other).out
    with pytest.raises(FacebenchError, match="no test on synthetic with provided boxes"):
        score(run, "synthetic", boxes="provided")


@pytest.mark.parametrize("dataset", ["300w", "300w_lifted"])
def test_a_run_means_its_own_test_whatever_was_evaluated_since(dataset, w300, cli, tmp_path):
    cli("run", "method=mean_shape", f"dataset={dataset}", "budget=smoke")
    (run,) = (tmp_path / "runs").glob("mean_shape-*")
    own = recorded_test(run)[0].folder
    for options in (["--variant", "second_pass"], ["--displacement", 0.1]):
        cli("evaluate", run, *options)
        assert recorded_test(run)[0].folder == own
        assert score(run, "300w").get().nme == score(own, "300w").get().nme


def test_a_run_tested_on_two_copies_is_scored_as_on_the_one_at_hand(cli, tmp_path):
    write_folder(tmp_path / "first", train=20, test=3)
    write_folder(tmp_path / "second", train=20, test=5)
    cli("run", "method=mean_shape", "dataset=folder", "dataset.root=first")
    (run,) = (tmp_path / "runs").glob("mean_shape-*")
    cli("evaluate", run, "--root", "second")
    for root, faces in (("first", 3), ("second", 5)):
        assert score(run, "folder", root=root).get().protocol.faces == faces


def test_ids_may_have_other_folders_and_the_nearest_path_wins():
    known = ["a/marks/1", "b/marks/1", "b/marks/2"]
    assert match_ids(["/x/b/frames/1.jpg", "y/a/1.png", "out/2"], known).tolist() == [1, 0, 2]
    assert match_ids(["p.jpg#2"], ["p#1", "p#2"]).tolist() == [1]


def test_the_faces_of_one_image_are_told_apart_by_their_places():
    truth = load_dataset("synthetic").points["68"][:2] + np.array([[[0, 0]], [[200, 0]]])
    points = (truth[::-1] + 3, truth)
    assert match_ids(["p.jpg", "p.jpg"], ["d/p#1", "d/p#2"], points).tolist() == [1, 0]
    with pytest.raises(FacebenchError, match="could be d/p#1, d/p#2"):
        match_ids(["p.jpg"], ["d/p#1", "d/p#2"], points)


def test_spiga_with_the_wrong_origin_or_frame(real, cli):
    words = ["score", real("predictions") / "spiga_300w.csv", "--dataset", "300w", "--root"]
    shown = cli(*words, real("300w-labels"), "--origin", "1")
    assert "3.423" in shown.out and "+1 pixel" in shown.err
    shifted = [(face, points + 1) for face, points in read_predictions(words[1])]
    with pytest.raises(FacebenchError, match="give origin=1"):
        score(dict(shifted), "300w", root=real("300w-labels"))
    resized = {face: 0.4 * points for face, points in shifted}
    with pytest.raises(FacebenchError, match="another image frame"):
        score(resized, "300w", root=real("300w-labels"))


def test_two_files_are_compared(tmp_path, cli):
    noisy_predictions(tmp_path / "a.csv", 1)
    noisy_predictions(tmp_path / "b.csv", 2)
    assert (
        "the first is better"
        in cli("score", "a.csv", "--dataset", "synthetic", "--against", "b.csv").out
    )
