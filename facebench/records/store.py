"""Folders of runs: finding their records, and copying the compact part."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from facebench.errors import FacebenchError
from facebench.evaluation.scores import Score
from facebench.files import entries, writing
from facebench.geometry import Array
from facebench.records.evaluation import ERRORS_FILE, EVALUATION_FILE, EVALUATIONS, read_evaluation
from facebench.records.latency import LATENCY_FILE, Latency, read_latency
from facebench.records.training import DEFAULT_VARIANT, TRAINING_FILE, Training, read_training


@dataclass(frozen=True, eq=False)
class Result:
    """One score of one variant of one run. `outcome` is its place in the evaluation's record."""

    training: Training
    variant: str
    primary: bool
    score: Score
    mean_shape: Array
    folder: Path
    outcome: int
    created: str
    latency: Latency | None

    @property
    def variant_name(self) -> str:
        """The variant, with the settings that make it an ablation."""
        parts = [self.variant] * (self.variant != DEFAULT_VARIANT) + [self.training.ablation]
        return ", ".join(filter(None, parts)) or DEFAULT_VARIANT

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.score.notes, *self.training.notes)))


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
    for run in (run for folder in folders for run in find_runs(folder)):
        with suppress(FacebenchError):
            yield run, read_training(run)


def evaluations_of(run: Path) -> list[Path]:
    return [path for path in entries(run / EVALUATIONS) if (path / EVALUATION_FILE).exists()]


def results_of(training: Training, folder: Path) -> list[Result]:
    evaluation, latency = read_evaluation(folder), read_latency(folder.parent.parent)
    primary, created = evaluation.outcomes[0].variant, evaluation.provenance.get("created", "")
    return [
        Result(
            training,
            o.variant,
            o.variant == primary,
            score,
            o.mean_shape,
            folder,
            index,
            created,
            latency,
        )
        for index, o in enumerate(evaluation.outcomes)
        for score in o.scores
    ]


def joined(results: Sequence[Result]) -> list[Result]:
    """Give predictions made elsewhere the protocol of the newest run on the same labels and boxes.

    They were scored without images, so their protocol lacks that one part.
    """
    protocols = [r.score.protocol for r in sorted(results, key=lambda result: result.created)]
    whole = {replace(p, inputs=""): p for p in protocols if p.inputs}
    return [
        replace(r, score=replace(r.score, protocol=whole[r.score.protocol]))
        if r.score.protocol in whole
        else r
        for r in results
    ]


def read_results(evaluations: Iterable[Path]) -> tuple[list[Result], list[str]]:
    """Read evaluation folders. Return each result once, and a message for each damaged record."""
    trainings: dict[Path, Training] = {}
    results: dict[object, Result] = {}
    problems = []
    for folder in evaluations:
        run = folder.parent.parent
        try:
            if run not in trainings:
                trainings[run] = read_training(run)
            for result in results_of(trainings[run], folder):
                key = (result.training.family, result.training.seed, result.variant)
                results.setdefault((key, result.score.protocol), result)
        except FacebenchError as error:
            problems.append(str(error))
    return list(results.values()), list(dict.fromkeys(problems))


def collect(folders: Iterable[Path]) -> tuple[list[Result], list[str]]:
    """All results at or below some folders, and a message for each damaged record."""
    runs = [run for folder in folders for run in find_runs(folder)]
    return read_results(evaluation for run in runs for evaluation in evaluations_of(run))


def archive(run: Path, destination: Path) -> Path:
    """Copy a run's compact record: all that reports need, but no weights and no predictions."""
    copy = destination / read_training(run).name
    files = [run / TRAINING_FILE, *run.glob(LATENCY_FILE)]
    for folder in evaluations_of(run):
        read_evaluation(folder)
        files += [folder / ERRORS_FILE, folder / EVALUATION_FILE]
    for file in files:
        with writing(copy / file.relative_to(run)) as partial:
            partial.write_bytes(file.read_bytes())
    return copy
