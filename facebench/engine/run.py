"""One job of a sweep: reuse, resume or train, then evaluate."""

import logging
import uuid
from pathlib import Path

from facebench.config.spec import RunSpec, TestSpec
from facebench.engine.evaluate import evaluate
from facebench.engine.failures import failure_file, record_failure
from facebench.engine.loader import Loader, Test
from facebench.engine.overlap import refuse_overlap
from facebench.engine.prepare import Job, prepare
from facebench.engine.train import pictures_seen, train
from facebench.errors import FacebenchError, choose, require
from facebench.inference.trained import restore
from facebench.locks import locked
from facebench.methods.base import Method
from facebench.pipeline.cache import cached_crops
from facebench.plugins import load_plugins
from facebench.records.evaluation import EVALUATIONS
from facebench.records.latency import LATENCY_FILE
from facebench.records.store import is_done
from facebench.records.training import TRAINING_FILE, write_training
from facebench.records.weights import WEIGHTS_FILE
from facebench.registry import CALLBACKS
from facebench.training.devices import claim_device
from facebench.training.runtime import Runtime

log = logging.getLogger(__name__)


def run(spec: RunSpec) -> list[Path]:
    """Do what is missing of a run. Return the folders of its tests, then of its validation."""
    try:
        folders = _run(spec)
    except Exception as error:
        record_failure(spec, error)
        raise
    if failure_file(spec).exists():
        failure_file(spec).unlink(missing_ok=True)
    return folders


def _run(spec: RunSpec) -> list[Path]:
    load_plugins(spec.plugins)
    for name in spec.callbacks:
        choose("callback", name, CALLBACKS.names())
    loader = Loader()
    job = prepare(spec, loader)
    tests = _tests(job, loader)
    # Looked at before the lock, so that a finished run serves from a read-only folder.
    if _is_finished(job, tests):
        log.info("reusing %s", job.folder)
    else:
        with locked(job.folder / ".lock", lambda: log.info("waiting for %s", job.folder)):
            if _is_finished(job, tests):
                log.info("reusing %s", job.folder)
            else:
                with claim_device(spec.device) as device:
                    _complete(job, tests, device)
    return [test.folder(job.folder) for test in tests if is_done(test.folder(job.folder))]


def _tests(job: Job, loader: Loader) -> list[Test]:
    spec, tests = job.spec, []
    require(spec.test or job.data is not None, "test=false leaves this method nothing to do")
    if spec.test:
        wanted = spec.tests or [TestSpec(spec.dataset, spec.boxes)]
        tests = [loader.test(test, spec.budget.test_faces) for test in wanted]
    # A record whose weights are gone is not trained again for the sake of its validation alone.
    archived = (job.folder / TRAINING_FILE).exists() and not (job.folder / WEIGHTS_FILE).exists()
    only_validation_missing = tests and all(is_done(test.folder(job.folder)) for test in tests)
    if job.data and job.data.validation and not (archived and only_validation_missing):
        tests.append(job.data.validation)
    return tests


def _is_finished(job: Job, tests: list[Test]) -> bool:
    if not tests:
        return (job.folder / WEIGHTS_FILE).exists() and (job.folder / TRAINING_FILE).exists()
    return all(is_done(test.folder(job.folder)) for test in tests)


def _complete(job: Job, tests: list[Test], device: str) -> None:
    spec = job.spec
    runtime = Runtime.start(device, spec.precision, spec.threads, spec.cuda_graph)
    if not (job.folder / WEIGHTS_FILE).exists():
        for test in tests:  # So that a bad test image shows before an hour of training.
            refuse_overlap(job.training, pictures_seen(job), test)
            if isinstance(job.method, Method):
                cached_crops(test.faces, test.moved_boxes, job.method.crop)
        _set_aside_old_record(job.folder)
        log.info("training %s on %s", job.folder, runtime.describe()["name"])
        train(job, runtime)
    aligner = restore(job.folder, device=device)
    if not aligner.training.same_run(job.training):
        raise FacebenchError(f"{job.folder / WEIGHTS_FILE}: it belongs to another run")
    write_training(job.folder, aligner.training)
    for test in tests:
        if not is_done(test.folder(job.folder)):
            evaluate(aligner, test, job.folder)


def _set_aside_old_record(folder: Path) -> None:
    """Figures of weights that are gone must not pass for those of the new ones."""
    kept = folder / f"replaced-{uuid.uuid4().hex[:8]}"
    for name in (EVALUATIONS, LATENCY_FILE, TRAINING_FILE):
        if (folder / name).exists():
            kept.mkdir(exist_ok=True)
            (folder / name).rename(kept / name)
