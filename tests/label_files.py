"""Faces in the files of other tools. Each writer takes {image's name: (points, 2)}."""

import json
from functools import cache

import numpy as np
from PIL import Image

from facebench import load_dataset
from facebench.formats.pts import format_pts


@cache
def synthetic():
    return load_dataset("synthetic")


def shape(row):
    return synthetic().points["68"][row].round(2)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def put_image(path, row, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(synthetic().images[row].read()[0]).save(path, **options)


def put_faces(root, *names, suffix=".jpg"):
    """A different face for each name: an image and a .pts file."""
    for row, name in enumerate(names):
        put_image(root / f"{name}{suffix}", row)
        put(root / f"{name}.pts", format_pts(shape(row) + 1))


def coco(faces, key="keypoints", image=None, **more):
    pairs = list(faces.items() if isinstance(faces, dict) else faces)
    names = list(dict.fromkeys(name for name, _ in pairs))
    annotations = []
    for number, (name, points) in enumerate(pairs):
        triples = np.nan_to_num(np.c_[points, 2 * np.isfinite(points[:, 0])]).ravel().tolist()
        annotations.append({"id": number, "image_id": names.index(name), key: triples} | more)
    images = [{"id": n, "file_name": name} | (image or {}) for n, name in enumerate(names)]
    return json.dumps({"images": images, "annotations": annotations})


def dlib(faces):
    lines = ["<?xml version='1.0' encoding='ISO-8859-1'?>", "<dataset><name>x</name><images>"]
    for name, points in faces.items():
        parts = [f"<part name='{i}' x='{x}' y='{y}'/>" for i, (x, y) in enumerate(points) if x == x]
        box = f"<box top='2' left='1' width='10' height='20'>{''.join(sorted(parts))}</box>"
        lines.append(f"<image file='{name}'>{box}</image>")
    return "\n".join([*lines, "</images></dataset>"])


def table(faces, id_column="id", column="{axis}{i}", more=()):
    count = len(next(iter(faces.values())))
    names = [column.format(axis=a, i=i, n=2 * i + (a == "y")) for i in range(count) for a in "xy"]
    rows = [[id_column, *more, *names]]
    for name, points in faces.items():
        cells = ["" if np.isnan(value) else str(value) for value in points.ravel()]
        rows.append([name, *["5"] * len(more), *cells])
    return "\n".join(map(",".join, rows))


def records(faces):
    return json.dumps([{"id": 9, "image": n, "landmarks": p.tolist()} for n, p in faces.items()])


def openface(faces):
    others = [f"{axis}_{i}" for axis in "XYZ" for i in range(68)]
    return table(faces, "input", "{axis}_{i}", ["frame", *others, "eye_lmk_x_0", "eye_lmk_y_0"])


WRITERS = {
    "coco.json": coco,
    "wholebody.json": lambda faces: coco(faces, "face_kpts", keypoints=[1] * 51, face_valid=True),
    "records.json": records,
    "mapping.json": lambda faces: json.dumps({name: p.tolist() for name, p in faces.items()}),
    "dlib.xml": dlib,
    "plain.csv": table,
    "parts.csv": lambda faces: table(faces, "image_name", "part_{i}_{axis}"),
    "boxes.csv": lambda faces: table(faces, "File", "lm_{axis}{i}", ["x1", "y1", "x2", "y2"]),
    "pandas.csv": lambda faces: table(faces, "", "{n}"),
    "openface.csv": openface,
}
