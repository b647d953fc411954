"""What a sweep prints when it ends."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean, stdev

from facebench.datasets.faces import VALIDATION
from facebench.evaluation.scores import Protocol
from facebench.evaluation.text import aligned
from facebench.notes import describe
from facebench.records.evaluation import Result
from facebench.reporting.terminal import console_table


def _validations(results: Sequence[Result]) -> list[Result]:
    """Each run's one figure to choose by."""
    return [
        result
        for result in results
        if result.score.protocol.subset == VALIDATION
        and result.output == 0
        and result.own_normalizer
    ]


def validation_error(results: Sequence[Result]) -> float | None:
    return next((result.score.nme for result in _validations(results)), None)


def sweep_summary(results: Sequence[Result]) -> str:
    """The runs ranked by validation. Test figures follow only if no method's settings varied."""
    by_protocol: dict[Protocol, list[Result]] = defaultdict(list)
    for result in _validations(results):
        by_protocol[result.score.protocol].append(result)
    blocks = [_ranking(protocol, found) for protocol, found in by_protocol.items()]

    tests = [result for result in results if result.score.protocol.subset != VALIDATION]
    recipes = {(result.training.method, result.training.ablation) for result in tests}
    if len(recipes) > len({method for method, _ in recipes}):
        blocks.append("Choose by validation. The test figures are recorded, but not shown here.\n")
    elif tests:
        blocks.append(console_table(tests))
    return "\n".join(blocks)


def _ranking(protocol: Protocol, results: list[Result]) -> str:
    by_model: dict[object, list[Result]] = defaultdict(list)
    for result in results:
        by_model[result.model].append(result)
    rows = [["method", "settings", "run", "seeds", "NME (%)"]]
    for seeds in sorted(by_model.values(), key=lambda seeds: mean(r.score.nme for r in seeds)):
        errors, first = [result.score.nme for result in seeds], seeds[0]
        figure = f"{mean(errors):.3f}"
        if len(errors) > 1:
            figure += f" ± {stdev(errors):.3f}"
        settings = first.training.ablation or "the recipe"
        run = str(first.folder.parent.parent)
        rows.append([first.training.method, settings, run, str(len(seeds)), figure])
    notes = describe(results[0].score.notes)
    title = f"Ranked by validation: {protocol}" + (f"; {notes}" if notes else "")
    return f"{title}\n{aligned(rows, 3)}\n"
