"""Migrations from format 1, whose notes were words and whose identity was one stored hash."""

import re
from typing import Any

from facebench.files import digest
from facebench.notes import TEST, TRAINING

BUILT_IN = "mean_shape sdm cft mcnet mcnet_paper mdm madcl madcl_paper swift hourglass"
BENCHMARKS = "synthetic 300w 300w_lifted menpo3d cofw"
KINDS = {
    "synthetic": "synthetic",
    "reduced copy": "reduced_copy",
    "half-precision weights": "half_precision",
    "predicted elsewhere": "predicted_elsewhere",
}


def note(words: str, about: str = TEST) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if words in KINDS:
        kind = KINDS[words]
    elif count := re.fullmatch(r"(\d+)/(\d+) (?:training|test) faces", words):
        kind, values = "partial", {"count": int(count[1]), "official": int(count[2])}
    elif words.endswith("model-labelled 3D points"):
        kind, values = "model_labelled", {"what": "3D points"}
    else:
        kind, values = "text", {"text": words}
    return {"kind": kind, "about": about, "values": values}


def crop(old: dict[str, Any]) -> dict[str, Any]:
    """A crop rule that names no padding mirrored the image."""
    return {"padding": "mirror"} | old


def training(old: dict[str, Any]) -> dict[str, Any]:
    new = {key: value for key, value in old.items() if key not in ("family", "source")}
    new["id"] = digest(old["family"], old["seed"])[:12]
    new["pipeline"] = 1
    new["notes"] = [note(words, TRAINING) for words in old["notes"]]
    if old["samples"] is None:
        return new | {"kind": "predictions", "code": old["family"]}

    new["settings"] = old["settings"] | {"crop": crop(old["settings"]["crop"])}
    new["faces"] = old["faces"] - old["validation_faces"]  # Format 1 counted both.
    for entry in new["notes"]:
        if entry["kind"] == "partial":
            entry["values"] |= {"count": new["faces"], "held_out": old["validation_faces"]}
    if old["method"] not in BUILT_IN.split():
        new["code"] = old["source"]
    return new | {
        "normalizer": "inter_ocular",
        "validation": old["config"]["validation"],
        "precision": old["config"]["precision"],
        "official_data": old["dataset"] in BENCHMARKS.split(),
    }
