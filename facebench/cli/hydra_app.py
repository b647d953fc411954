"""The Hydra application behind `run` and `reproduce`."""

import gc
import json
import logging
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from facebench.cli.hydra_config import RUN_CONFIG, is_override, quoted, short_errors, to_spec
from facebench.config.spec import RunSpec
from facebench.engine.failures import failure_file, failure_line
from facebench.errors import FacebenchError
from facebench.files import write_json
from facebench.records.store import read_results
from facebench.reporting.sweep import sweep_summary, validation_error
from facebench.reporting.terminal import console_table

log = logging.getLogger(__name__)
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


class JobError(FacebenchError):
    """A job of a sweep failed, and has left a failure record."""


class SweepFolder(Callback):
    """Tells the process that starts a sweep where its jobs will list their evaluations."""

    latest: Path | None = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        SweepFolder.latest = Path(config.hydra.sweep.dir)


def sweep_job(spec: RunSpec, visible_gpus: str | None) -> float:
    """Return the validation error, for a sweeper. Hydra raises the first failure at the end."""
    state = HydraConfig.get()
    if state.launcher._target_.endswith("LocalLauncher") and not state.launcher.gpus_per_node:
        # submitit hides every GPU from a local job that has not asked for one.
        os.environ.pop(VISIBLE_GPUS, None)
        if visible_gpus is not None:
            os.environ[VISIBLE_GPUS] = visible_gpus
    from facebench.engine.run import run

    try:
        folders = run(spec)
    except Exception as error:
        message = f"{failure_line(spec, error)} (see {failure_file(spec)})"
    else:
        listing = Path(state.sweep.dir, "jobs", f"{state.job.num}.json")
        write_json(listing, [str(folder) for folder in folders])
        error_figure = validation_error(read_results(folders)[0])
        if error_figure is None and "optuna" in state.sweeper._target_:
            raise JobError("a search needs validation faces, so validation cannot be 0")
        return math.nan if error_figure is None else error_figure
    # Raised out here, the error holds no frame of the job, and so none of its tensors.
    gc.collect()
    log.error(message)
    raise JobError(message)


def launch(arguments: Sequence[str], config_name: str = RUN_CONFIG, show: bool = True) -> None:
    """Run the application as if `arguments` were the whole command line. `parse` them first."""
    refused: list[FacebenchError] = []
    visible_gpus = os.environ.get(VISIBLE_GPUS)

    def task(config: DictConfig) -> float | None:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            return sweep_job(to_spec(config), visible_gpus)
        from facebench.engine.run import run

        try:
            print(f"\n{console_table(read_results(run(to_spec(config)))[0])}")
        except FacebenchError as error:
            refused.append(error)  # Raised through Hydra, it would get a heading of Hydra's.
        return None

    # Hydra refuses an option, such as -m, that stands between two overrides.
    options = [word for word in arguments if not is_override(word)]
    overrides = [quoted(word) for word in arguments if is_override(word)]
    outer, sys.argv = sys.argv, ["facebench run", *options, *overrides]
    level, SweepFolder.latest = logging.root.level, None
    try:
        with short_errors():
            hydra.main(None, config_name, version_base="1.3")(task)()
    finally:
        sys.argv = outer
        logging.root.setLevel(level)  # Hydra lowers it, and the PDF writer would then chatter.
        if show and SweepFolder.latest is not None:
            _show_sweep(SweepFolder.latest)
    if refused:
        raise refused[0]


def _show_sweep(folder: Path) -> None:
    listings = sorted(folder.glob("jobs/*.json"), key=lambda path: int(path.stem))
    evaluations = [Path(name) for path in listings for name in json.loads(path.read_bytes())]
    if evaluations:
        print(f"\n{sweep_summary(read_results(evaluations)[0])}")
