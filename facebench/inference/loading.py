"""Opens any kind of model."""

from pathlib import Path

from facebench.errors import FacebenchError, choose, require
from facebench.inference.aligner import Aligner, CropAligner
from facebench.inference.detection import DEFAULT_DETECTOR
from facebench.inference.exported import OnnxAligner
from facebench.inference.shipped import SHIPPED, shipped_file
from facebench.inference.variant import SECOND_PASS, WithSecondPass
from facebench.records.weights import WEIGHTS_FILE
from facebench.registry import DETECTORS


def model_path(model: Path | str) -> Path:
    """The file or folder that is meant. A run folder that has a shipped model's name wins."""
    path = Path(model).expanduser()
    if str(model) in SHIPPED and not (path / WEIGHTS_FILE).exists():
        return shipped_file(str(model))
    if not path.exists():
        raise FacebenchError(
            f"{path}: no such file; a model is a run folder, a weights file, an ONNX file, "
            f"or the name {', '.join(SHIPPED)}"
        )
    return path


def load_model(
    model: Path | str,
    variant: str | None = None,
    scheme: str | int | None = None,
    device: str = "auto",
    *,
    second_pass: bool = True,
    detector: str = DEFAULT_DETECTOR,
) -> Aligner:
    """Open `swift`, a run folder, a weights file or an `.onnx` file.

    The first and the last need no torch. `second_pass` and `detector` apply to calls on an image.
    On a dataset there is one pass, but for the variant `second_pass`.
    """
    path, scheme = model_path(model), None if scheme is None else str(scheme)
    own_variant, _, last_part = (variant or "").rpartition("+")
    as_variant = last_part == SECOND_PASS
    if as_variant:
        require(second_pass, f"the variant {variant} cannot do without the second pass")
        variant = own_variant or None

    aligner: Aligner
    if path.suffix.lower() == ".onnx":
        aligner = OnnxAligner(path, variant, scheme, device)
    else:
        from facebench.inference.trained import restore

        aligner = restore(path, variant, scheme, device)
    if as_variant:
        if not isinstance(aligner, CropAligner):
            raise FacebenchError(f"{aligner.training.method} crops for itself: no {SECOND_PASS}")
        aligner = WithSecondPass(aligner)
    aligner.second_pass = second_pass
    if detector != DEFAULT_DETECTOR:  # Listing the names loads the installed plug-ins.
        aligner.detector_name = choose("detector", detector, DETECTORS.names())
    return aligner
