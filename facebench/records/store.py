"""Folders of runs: finding their records, and settling which of them count."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from facebench.datasets.base import open_dataset
from facebench.datasets.faces import VALIDATION
from facebench.errors import FacebenchError, some
from facebench.files import entries
from facebench.records.evaluation import (
    EVALUATION_FILE,
    EVALUATIONS,
    Result,
    loaded_metric_code,
    read_evaluation,
    with_score,
)
from facebench.records.training import TRAINING_FILE, Training, read_training
from facebench.registry import DATASETS


def find_runs(folder: Path) -> Iterator[Path]:
    """The run folders at or below a folder."""
    if not folder.is_dir():
        raise FacebenchError(f"{folder}: no such folder")
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders.sort()
        if TRAINING_FILE in files or EVALUATIONS in folders:
            folders.clear()
            yield Path(parent)


def find_trainings(folders: Iterable[Path]) -> Iterator[tuple[Path, Training]]:
    """Each run's folder and record, without reading its evaluations. Skips a damaged record."""
    for folder in folders:
        for run in find_runs(folder):
            with suppress(FacebenchError):
                yield run, read_training(run)


def run_folder(runs: Path, training: Training) -> Path:
    """The folder in `runs` that holds this very training, or the one that will."""
    if not (runs / training.name).exists():
        for run in sorted(runs.glob(f"{training.name_without_id}*")):
            with suppress(FacebenchError):
                if read_training(run).same_run(training):
                    return run
    return runs / training.name


def evaluations_of(run: Path) -> list[Path]:
    return [path for path in entries(run / EVALUATIONS) if (path / EVALUATION_FILE).exists()]


def is_done(evaluation: Path) -> bool:
    """Whether an evaluation is there, whole, and made with the metrics that are now loaded."""
    try:
        first, *_ = read_evaluation(evaluation, read_training(evaluation.parent.parent))
    except FacebenchError:
        return False
    return first.metric_code.items() >= loaded_metric_code().items()


def collect(folders: Iterable[Path]) -> tuple[list[Result], list[str]]:
    """All results at or below some folders, and a message for each thing that was left out."""
    runs = [run for folder in folders for run in find_runs(folder)]
    return read_results(evaluation for run in runs for evaluation in evaluations_of(run))


def recorded_test(path: Path) -> list[Result]:
    """The primary variant's results in one test of a run.

    `path` is an evaluation's folder or its predictions.npz. It may also be a run's folder, which
    means the newest test of its own weights on its own dataset and boxes, or else its only test.
    """
    folder = path.parent if path.is_file() else path
    is_evaluation = (folder / EVALUATION_FILE).exists()
    results, problems = read_results([folder] if is_evaluation else evaluations_of(folder))
    results = [result for result in results if result.output == 0]
    if not is_evaluation:
        tests = [r for r in results if r.score.protocol.subset != VALIDATION and not r.other_code]
        tests = [result for result in tests if result.primary] or tests
        own = [result for result in tests if _is_own_test(result)]
        if not own and len({result.folder for result in tests}) > 1:
            choices = some(dict.fromkeys(result.folder for result in tests))
            raise FacebenchError(f"{path} has several tests; name one of {choices}")
        results = own or tests
    if not results:
        raise FacebenchError("\n".join([f"{path}: it holds no test's record", *problems]))
    newest = max(results, key=lambda result: result.created).folder
    return [result for result in results if result.folder == newest]


def own_test_sets(training: Training) -> set[str]:
    """Its dataset's name, and that of the test set which a dataset with added labels shares."""
    name = training.dataset_name
    if name not in DATASETS.built_in:
        return {name}
    return {name, open_dataset(name).labels(training.schemes[0].name)[0]}


def _is_own_test(result: Result) -> bool:
    protocol, training = result.score.protocol, result.training
    same = protocol.dataset in own_test_sets(training) and protocol.boxes == training.boxes
    return same and not protocol.displacement


def read_results(evaluations: Iterable[Path]) -> tuple[list[Result], list[str]]:
    """Read evaluation folders. Return each result once, and a message for each thing left out.

    The order of the folders never decides what counts.
    """
    trainings: dict[Path, Training] = {}
    results: list[Result] = []
    problems: list[str] = []
    for folder in evaluations:
        run = folder.parent.parent
        try:
            if run not in trainings:
                trainings[run] = read_training(run)
            results += read_evaluation(folder, trainings[run])
        except FacebenchError as error:
            problems.append(str(error))
    results = _newest_trainings(results, problems)
    results = _newest_evaluations(results)
    results = _current_metrics(results, problems)
    return results, list(dict.fromkeys(problems))


def _newest_trainings(results: list[Result], problems: list[str]) -> list[Result]:
    """One run may have been trained twice, as on two machines. Their records never mix."""
    newest: dict[object, Result] = {}
    for result in sorted(results, key=lambda result: result.training.created):
        newest[result.training.family, result.training.seed] = result
    kept = []
    for result in results:
        winner = newest[result.training.family, result.training.seed]
        if result.training.kind != "trained" or result.training.created == winner.training.created:
            kept.append(result)
        else:
            older, newer = result.folder.parent.parent, winner.folder.parent.parent
            problems.append(f"{older}: the same run was trained again in {newer}")
    return kept


def _newest_evaluations(results: list[Result]) -> list[Result]:
    """Of one model's evaluations under one protocol: the newest of the run's own weights."""
    alike = defaultdict(list)
    for result in results:
        alike[result.model, result.training.seed, result.variant, result.score.protocol].append(
            result
        )

    def preference(result: Result) -> tuple[bool, str, bool]:
        whole = not any(note.kind in ("half_precision", "exported") for note in result.score.notes)
        return whole, result.created, result.latency is not None

    return [max(group, key=preference) for group in alike.values()]


def _current_metrics(results: list[Result], problems: list[str]) -> list[Result]:
    """Keep a plug-in metric only where its code was the loaded one, or else the newest."""
    current: dict[str, str] = {}
    for result in sorted(results, key=lambda result: result.created):
        current |= result.metric_code
    current |= loaded_metric_code()
    kept = []
    for result in results:
        stale = [name for name, code in result.metric_code.items() if code != current[name]]
        if stale:
            metrics = {k: v for k, v in result.score.metrics.items() if k not in stale}
            result = with_score(result, metrics=metrics)
            problems.append(
                f"{', '.join(stale)} of {result.training.name}: the metric's code has changed "
                "since; evaluate the run again"
            )
        kept.append(result)
    return kept


def with_inputs(results: Sequence[Result]) -> list[Result]:
    """Give predictions made elsewhere the protocol of the newest run on the same labels and boxes.

    They were scored without images, so their protocol lacks that one part.
    """
    if all(result.score.protocol.inputs for result in results):
        return list(results)
    whole = {}
    for result in sorted(results, key=lambda result: result.created):
        if result.score.protocol.inputs:
            whole[replace(result.score.protocol, inputs="")] = result.score.protocol
    completed = []
    for result in results:
        if result.score.protocol in whole:
            result = with_score(result, protocol=whole[result.score.protocol])
        completed.append(result)
    return completed
