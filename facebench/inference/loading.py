"""Opens any kind of model."""

from pathlib import Path

from facebench.inference.aligner import Aligner


def load_model(
    model: Path | str,
    variant: str | None = None,
    scheme: str | int | None = None,
    device: str = "auto",
) -> Aligner:
    """Open a run folder, a weights file, or an exported `.onnx` file, which needs no torch."""
    path, scheme = Path(model).expanduser(), None if scheme is None else str(scheme)
    if path.suffix.lower() == ".onnx":
        from facebench.inference.exported import OnnxAligner

        return OnnxAligner(path, variant, scheme)
    from facebench.inference.trained import restore

    return restore(path, variant, scheme, device)
