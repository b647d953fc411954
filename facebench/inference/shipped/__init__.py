"""The models that come with the package. README.md beside this file gives their terms."""

from pathlib import Path

SHIPPED = {
    "swift": "68 points, fast on one core. Trained on 300-W: for non-commercial research only.",
}


def shipped_file(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.onnx")
