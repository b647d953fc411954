"""A plan as text: what will be done, and roughly how long it will take."""

from collections import defaultdict
from statistics import median

from facebench.evaluation.text import aligned
from facebench.records.store import find_trainings
from facebench.tables.plan import Plan


def forecast(plan: Plan) -> str:
    """Times come from earlier runs of a method at the same budget, else from the budget."""
    untrained = [run for run in plan.runs.values() if run.needs_training]
    earlier = _earlier_minutes(plan) if untrained else {}
    rows, total = [], 0.0
    for run in plan.runs.values():
        training, budget = run.job.training, run.job.spec.budget
        if run in untrained:
            minutes = median(earlier.get((training.method, budget.name), [budget.minutes]))
            total += minutes
            state, time = "train", f"{minutes:.1f} min"
        else:
            state, time = "evaluate" if run.missing else "done", ""
        name = f"{training.method} {training.ablation}"
        seed = "" if training.seed is None else f"seed {training.seed}"
        rows.append([state, name, training.dataset, training.boxes, training.budget, seed, time])
    summary = f"Plan: {len(rows)} runs, {len(untrained)} to train, roughly {total:.0f} min in all."
    return "\n".join([summary, aligned(rows, 6), *_not_run(plan)])


def _not_run(plan: Plan) -> list[str]:
    tables: dict[str, dict[str, None]] = defaultdict(dict)
    for (table, _, _), reason in plan.reasons.items():
        tables[reason][table] = None
    return [f"not run, in {', '.join(names)}: {reason}" for reason, names in tables.items()]


def _earlier_minutes(plan: Plan) -> dict[tuple[str, str], list[float]]:
    """The recorded training times, by method and budget."""
    minutes = defaultdict(list)
    for _, training in find_trainings(plan.record_folders):
        minutes[training.method, training.budget].append((training.seconds or 0) / 60)
    return minutes
