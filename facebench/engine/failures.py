"""What a failed job leaves behind, in `runs/failures/`."""

import traceback
from contextlib import suppress
from pathlib import Path

from facebench.config.spec import RunSpec
from facebench.files import digest, slug, write_text


def failure_file(spec: RunSpec) -> Path:
    """Where a job's traceback is kept, until the same job succeeds."""
    job = (spec.method, spec.dataset, spec.budget, spec.boxes, spec.scheme, spec.seed)
    key = digest(repr((job, spec.validation, spec.mix, spec.init_from)))
    return spec.runs / "failures" / f"{slug(spec.method['name'])}-seed{spec.seed}-{key[:8]}.txt"


def failure_line(spec: RunSpec, cause: object) -> str:
    first_line = str(cause).partition("\n")[0]
    return f"{spec.method['name']}, seed {spec.seed}, failed: {first_line}"


def record_failure(spec: RunSpec, error: Exception) -> Path:
    text = f"{error}\n\n{''.join(traceback.format_exception(error))}\n{spec}\n"
    with suppress(OSError):  # A full or read-only disk must not hide the first error.
        write_text(failure_file(spec), text)
    return failure_file(spec)
