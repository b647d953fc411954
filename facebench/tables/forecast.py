"""A plan as text: what will be done, and roughly how long it will take."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from facebench.evaluation.text import aligned
from facebench.records.store import find_trainings
from facebench.tables.plan import Plan


def forecast(plan: Plan) -> str:
    """Times come from earlier runs of a method at the same budget, else from the budget."""
    untrained = [run for run in plan.runs.values() if run.missing and not run.trained]
    earlier = _earlier_minutes(plan.record_folders if untrained else ())
    rows, total = [], 0.0
    for run in plan.runs.values():
        training, budget = run.job.training, run.job.spec.budget
        state, when = "evaluate" if run.missing else "done", ""
        if run in untrained:
            minutes = median(earlier.get((training.method, budget.name), [budget.minutes]))
            state, when, total = "train", f"{minutes:.1f} min", total + minutes
        name, seed = f"{training.method} {training.ablation}", f"seed {training.seed}"
        rows.append([state, name, training.dataset, training.boxes, budget.name, seed, when])
    summary = f"Plan: {len(rows)} runs, {len(untrained)} to train, roughly {total:.0f} min in all."
    skipped = [f"not run: {reason}" for reason in dict.fromkeys(plan.reasons.values())]
    return "\n".join([summary, aligned(rows, 6), *skipped])


def _earlier_minutes(folders: Iterable[Path]) -> dict[tuple[str, str], list[float]]:
    """The recorded training times, by method and budget."""
    minutes = defaultdict(list)
    for _, training in find_trainings(folders):
        minutes[training.method, training.budget].append((training.seconds or 0) / 60)
    return minutes
