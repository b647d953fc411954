"""One job of a sweep: reuse, resume or train, then evaluate."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from facebench.errors import FacebenchError
from facebench.files import digest, slug, write_text
from facebench.inference.trained import TrainedPredictor
from facebench.jobs.evaluate import evaluate
from facebench.jobs.loader import Loader
from facebench.jobs.outcomes import is_done
from facebench.jobs.prepare import prepare
from facebench.jobs.spec import RunSpec, TestSpec
from facebench.jobs.train import train
from facebench.pipeline.cache import cached_crops
from facebench.records.training import write_training
from facebench.records.weights import WEIGHTS_FILE
from facebench.registry import load_plugins
from facebench.training.runtime import Runtime

log = logging.getLogger(__name__)


def failure_file(spec: RunSpec) -> Path:
    """Where a job's traceback is kept, until the same job succeeds."""
    key = digest(repr((spec.method, spec.dataset, spec.budget, spec.boxes, spec.scheme, spec.seed)))
    return spec.runs / "failures" / f"{slug(spec.method['name'])}-seed{spec.seed}-{key[:8]}.txt"


def failure_line(spec: RunSpec, cause: object) -> str:
    first_line = str(cause).partition("\n")[0]
    return f"{spec.method['name']}, seed {spec.seed}, failed: {first_line}"


def record_failure(spec: RunSpec, error: Exception) -> Path:
    write_text(
        failure_file(spec), f"{error}\n\n{''.join(traceback.format_exception(error))}\n{spec}\n"
    )
    return failure_file(spec)


def run(spec: RunSpec, number: int = 0) -> list[Path]:
    """Do what is missing of job `number` of a sweep. Return its evaluations' folders."""
    try:
        folders = _run(spec, number)
    except Exception as error:
        record_failure(spec, error)
        raise
    failure_file(spec).unlink(missing_ok=True)
    return folders


def _run(spec: RunSpec, number: int) -> list[Path]:
    load_plugins(spec.plugins)
    loader = Loader()
    job = prepare(spec, loader)
    wanted = spec.tests or [TestSpec(spec.dataset, spec.boxes)]
    tests = [loader.test(test, spec.budget.test_faces) for test in wanted]
    with _alone(job.folder):
        missing = [test for test in tests if not is_done(test.folder(job.folder))]
        if not missing:
            log.info("reusing %s", job.folder)
        else:
            runtime = Runtime.start(spec.device, spec.precision, spec.threads, number)
            if not (job.folder / WEIGHTS_FILE).exists():
                for test in missing:  # So that a bad test image shows before an hour of training.
                    cached_crops(test.faces, test.moved_boxes, job.method.crop)
                log.info("training %s on %s", job.folder, runtime.describe()["name"])
                train(job, runtime)
            model = TrainedPredictor(job.folder, device=str(runtime.device))
            if model.training.id != job.training.id:
                raise FacebenchError(f"{job.folder / WEIGHTS_FILE}: it belongs to another run")
            write_training(job.folder, model.training)
            for test in missing:
                evaluate(model, test, job.folder)
    return [test.folder(job.folder) for test in tests]


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """Hold a run's lock. The system frees it if the process is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("waiting for the other process that is working on %s", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
