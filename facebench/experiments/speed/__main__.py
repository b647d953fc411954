"""`python -m facebench.experiments.speed [NAME ...]`. Run it on an otherwise idle machine."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from facebench.engine.loader import Loader
from facebench.errors import FacebenchError, choose
from facebench.experiments.speed import cache, commands, inference, training
from facebench.experiments.speed.measure import Bench
from facebench.training.runtime import Runtime

BENCHMARKS = {
    function.__name__: function
    for function in (
        training.mcnet_training,
        training.madcl_encoders,
        inference.mcnet_inference,
        inference.swift_inference,
        inference.photographs,
        inference.video,
        inference.whole_process,
        cache.first_cache,
        commands.commands,
        commands.growth,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time each path beside its baseline.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--dataset", choices=("300w", "synthetic"), default="300w")
    parser.add_argument("--effort", type=float, default=1.0, help="scales steps and sizes")
    options = parser.parse_args()
    chosen = [
        BENCHMARKS[choose("benchmark", name, BENCHMARKS)] for name in options.names or BENCHMARKS
    ]
    machine, loader = Runtime.start().describe(), Loader()
    print(f"{machine['name']}, {machine['threads']} threads, on {options.dataset}\n")
    print("| Path | Ours | Baseline | Ratio | Share of the limit |\n|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        os.environ["FACEBENCH_CACHE"] = str(Path(scratch, "cache"))
        for benchmark in chosen:
            for row in benchmark(Bench(options.dataset, Path(scratch), options.effort, loader)):
                ratio = "" if row.ratio is None else f"{row.ratio:.3g}x"
                cells = [row.path, row.ours, row.baseline, ratio, row.limit]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except FacebenchError as error:
        sys.exit(str(error))
