"""The commands and their arguments. Each names its handler, which is imported only if it runs."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from facebench.cli.options import catalogue, data, models, reports, sweeps

HYDRA_COMMAND = "run"


def _parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "facebench", description="A face-alignment benchmark: every number carries its protocol."
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str) -> Callable[..., Any]:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.add_argument(
            "--plugin", action="append", default=[], metavar="FILE", help="load a plug-in"
        )
        sub.set_defaults(handler=handler, parser=sub)
        return sub.add_argument

    for area in (sweeps, reports, models, data, catalogue):
        area.declare(command)
    return top


def read_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    words = list(arguments)
    # Joined, since argparse would take a box that starts left of the image for an option.
    while "--box" in words[:-1]:
        at = words.index("--box")
        words[at : at + 2] = [f"--box={words[at + 1]}"]
    # Only a command's own parser can take files and overrides that follow an option.
    own: argparse.ArgumentParser = _parser().parse_known_args(words)[0].parser
    return own.parse_intermixed_args(words[1:])
