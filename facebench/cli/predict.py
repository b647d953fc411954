"""`predict`: on images, folders and videos, or on a dataset's test faces."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from facebench.cli.inputs import Input, drawn_files, find_inputs
from facebench.errors import FacebenchError, require, some
from facebench.formats.images import ImageFile
from facebench.formats.predictions import write_csv, write_predictions
from facebench.geometry import Array
from facebench.inference.aligner import Aligner
from facebench.inference.loading import load_model, model_path
from facebench.inference.tracking import Tracker
from facebench.inference.video import Video, writing_clip
from facebench.pipeline import drawing

Found = dict[str, Array]
"""Each face's (points, 2), by its id."""
FACES_ON_A_SHEET = 48


def predict(options: Namespace) -> None:
    either = bool(options.inputs) != bool(options.dataset)
    require(either, "give either images, folders and videos, or --dataset")
    inputs = find_inputs(options.inputs) if options.inputs else []
    _check_options(options, inputs)
    model = load_model(
        options.model,
        options.variant,
        options.scheme,
        options.device,
        second_pass=options.second_pass,
        detector=options.detector,
    )
    unread: list[Path] = []
    found = _on_files(model, inputs, options, unread) if inputs else _on_dataset(model, options)
    if found or not unread:
        _write(found, model, options.output)
    if unread:
        raise FacebenchError(f"{len(unread)} of {len(inputs)} files were not read: {some(unread)}")


def _check_options(options: Namespace, inputs: list[Input]) -> None:
    """Refuse now what would fail, or do harm, once the work is done."""
    one_image = len(inputs) == 1 and not inputs[0].is_video
    if options.box or options.draw_moves:
        require(one_image, "--box and --draw-moves go with one image")
    written = [path for path in (options.output, options.draw_moves) if path]
    if options.draw:
        written += drawn_files(inputs, options.draw) if inputs else [options.draw]
    given = {model_path(options.model).resolve(), *(one.path.resolve() for one in inputs)}
    for path in written:
        require(path.resolve() not in given, f"{path}: it is an input, and would be overwritten")
    if not options.output:
        return
    _rehearse_output(options.output, faces=1 if one_image else 2)
    for one in inputs:
        labels = one.path.with_suffix(".pts")
        if labels.exists() and labels.resolve() == (options.output / f"{one.name}.pts").resolve():
            raise FacebenchError(f"{options.output}: it would replace the labels {labels}")


def _rehearse_output(output: Path, faces: int) -> None:
    with TemporaryDirectory() as folder:
        trial = Path(folder, f"trial{output.suffix}")
        try:
            write_predictions(trial, [str(n) for n in range(faces)], np.zeros((faces, 2, 2)))
        except FacebenchError as error:
            raise FacebenchError(str(error).replace(str(trial), str(output))) from None


def _write(found: Found, model: Aligner, output: Path | None) -> None:
    points = np.reshape(list(found.values()), (len(found), model.scheme.points, 2))
    if output is None:
        write_csv(sys.stdout, list(found), points)
    elif found or output.suffix.lower() != ".pts":
        write_predictions(output, list(found), points)
    else:
        _tell(f"{output} was not written, since a .pts file cannot be empty")


def _on_files(model: Aligner, inputs: list[Input], options: Namespace, unread: list[Path]) -> Found:
    """Of several files, one that cannot be read is named and added to `unread`."""
    if not options.box:
        _ = model.detector  # A missing detector is said once, and not for each file.
    found: Found = {}
    for one in tqdm(inputs, unit="file", leave=False, disable=len(inputs) == 1 or None):
        draw = one.drawn_to(options.draw) if options.draw else None
        try:
            if one.is_video:
                faces = _on_video(model, one, draw, unread)
            else:
                faces = _on_image(model, one, draw, options)
        except FacebenchError as error:
            if len(inputs) == 1:
                raise
            _tell(str(error))
            unread.append(one.path)
            continue
        if not faces:
            _tell(f"{one.path}: no face found")
        repeated = faces.keys() & found.keys()
        require(not repeated, f"{one.path}: another file has the id {some(repeated)}; rename one")
        found |= faces
    return found


def _on_image(model: Aligner, one: Input, draw: Path | None, options: Namespace) -> Found:
    image = ImageFile(one.path).read()[0]
    if options.box:
        boxes = np.array(options.box)
        points = model(image, boxes)
    else:
        boxes, points = model.find(image)
    ids = [one.name]
    if len(boxes) != 1:
        ids = [f"{one.name}#{number}" for number in range(1, len(boxes) + 1)]
    if draw:
        drawing.save_picture(draw, drawing.annotated(image, dict(enumerate(points, 1)), boxes))
    if options.draw_moves and len(boxes):
        from facebench.methods.madcl.picture import moves_picture

        picture = moves_picture(getattr(model, "method", None), image, boxes[0])
        drawing.save_picture(options.draw_moves, picture)
    return _without_missed(ids, points)


def _on_video(model: Aligner, one: Input, draw: Path | None, unread: list[Path]) -> Found:
    video, tracker, found = Video(one.path), Tracker(model), {}
    with ExitStack() as stack:
        add_frame = stack.enter_context(writing_clip(draw, video.rate)) if draw else None
        frames = tqdm(video, one.name, video.length, leave=False, unit="frame", disable=None)
        for index, image in enumerate(frames):
            faces = tracker(image)
            for number, points in faces.items():
                found[f"{one.name}/{index:06}#{number}"] = points
            if add_frame:
                add_frame(drawing.annotated(image, faces))
    if video.ended_early:
        _tell(f"{one.path}: only {video.frames_read} of its {video.length} frames can be decoded")
        unread.append(one.path)
    return found


def _on_dataset(model: Aligner, options: Namespace) -> Found:
    from facebench.cli.models import asked_test
    from facebench.engine.evaluate import align_test

    test = asked_test(options, model.training)
    if options.output and options.output.suffix == "":
        inside = options.output.resolve().is_relative_to(test.dataset.folder.resolve())
        require(
            not inside, f"{options.output}: .pts files there could replace the dataset's labels"
        )
    faces, points = test.faces, align_test(model, test)[model.output]
    _tell(f"{len(faces)} faces of {test.dataset.name}, from {test.boxes} boxes")
    found = _without_missed(faces.ids, points)
    rows = [row for row, face in enumerate(faces.ids) if face in found]
    if options.draw and rows:
        tiles = []
        for row in rows[:: -(-len(rows) // FACES_ON_A_SHEET)]:
            image, shapes = faces.images[row].read()[0], [(points[row], drawing.ORANGE)]
            tiles.append(drawing.tile(image, faces.boxes[row], shapes, faces.ids[row]))
        drawing.save_picture(options.draw, drawing.sheet(tiles))
    return found


def _without_missed(ids: Iterable[str], points: Array) -> Found:
    found, missed = {}, []
    for face, shape in zip(ids, points, strict=True):
        if np.isfinite(shape).all():
            found[face] = shape
        else:
            missed.append(face)
    if missed:
        _tell(f"no points for {some(missed)}")
    return found


def _tell(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
