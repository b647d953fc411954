"""Which code and libraries made a record, and when."""

import platform
import subprocess
import sys
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from shutil import which

LIBRARIES = ("torch", "numpy", "scipy", "cv2", "PIL", "hydra", "onnxruntime")


def provenance() -> dict[str, str]:
    """The time, the commit if this is a checkout, and the versions of the libraries in use."""
    libraries = {
        name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules
    }
    return {
        "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "commit": _commit(),
        "facebench": version("facebench"),
        "python": platform.python_version(),
    } | libraries


@cache
def _commit() -> str:
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists() or not which("git"):
        return ""
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
