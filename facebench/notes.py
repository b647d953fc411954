"""Notes: what must be said beside a number. They are data, and only `describe` makes words."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Final, Literal

TRAINING: Final = "training"
TEST: Final = "test"

WORDS = {
    "text": "{text}",
    "synthetic": "synthetic",
    "reduced_copy": "reduced copy",
    "partial": "{count}/{official} {about} faces",
    "unlabelled": "unlabelled points left out",
    "model_labelled": "model-labelled {what}",
    "approximate_labels": "approximate {what}",
    "outside_data": "{what}",
    "also_trained_on": "also trained on {faces} faces of {dataset}",
    "fine_tuned": "fine-tuned from {method} after {samples:,} samples of {dataset}",
    "may_have_seen_test": "may have been trained on these test images",
    "half_precision": "half-precision weights",
    "8-bit": "8-bit weights",
    "exported": "ONNX export",
    "other_code": "run with other plug-in code than trained it",
    "predicted_elsewhere": "predicted elsewhere",
    "short_schedule": "{percent:g}% of its authors' schedule",
    "older_recipe": "older recipe",
}


@dataclass(frozen=True)
class Note:
    """`kind` is a key of `WORDS`, and `values` fill its gaps."""

    kind: str
    about: Literal["training", "test"] = "test"
    values: dict[str, Any] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        words = WORDS.get(self.kind, self.kind).format(about=self.about, **self.values)
        if self.values.get("held_out"):
            return f"{words}, and {self.values['held_out']} held out"
        if self.about == TRAINING and self.kind in ("model_labelled", "approximate_labels"):
            return f"trained with {words}"
        if self.about == TRAINING and self.kind == "reduced_copy":
            return f"trained on a {words}"
        return words


def describe(notes: Iterable[Note]) -> str:
    """Some notes as one line, with nothing said twice.

    Where the notes count the test faces of a whole set and of its subsets, the whole set speaks.
    """
    notes = list(dict.fromkeys(notes))
    counts = [note for note in notes if (note.kind, note.about) == ("partial", TEST)]
    counts.sort(key=lambda note: note.values["official"])
    said_of_test = [(note.kind, note.values) for note in notes if note.about == TEST]
    words = []
    for note in notes:
        repeated = note.about == TRAINING and (note.kind, note.values) in said_of_test
        if not repeated and note not in counts[:-1]:
            words.append(str(note))
    return "; ".join(words)
