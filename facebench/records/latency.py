"""How long a trained model takes for one face: `latency.json` in its run's folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from facebench.config.settings import validated
from facebench.files import FORMAT, MIB, reading, versioned, write_json

LATENCY_FILE = "latency.json"


@dataclass(frozen=True)
class Latency:
    """From a decoded image and a box to points, on one core, over the faces of `test`."""

    median_ms: float
    mean_ms: float
    worst_ms: float
    runtime: str
    processor: str
    test: str


def write_latency(run: Path, latency: Latency) -> None:
    write_json(run / LATENCY_FILE, {"format": FORMAT} | asdict(latency))


def read_latency(run: Path) -> Latency | None:
    if not (path := run / LATENCY_FILE).exists():
        return None
    with reading(path, "a latency record", MIB):
        return validated(Latency, versioned(json.loads(path.read_bytes()), path), path)
