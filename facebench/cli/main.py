"""The `facebench` command: runs a handler, and prints its errors as short messages."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from facebench.cli.arguments import HYDRA_COMMAND, read_arguments
from facebench.errors import FacebenchError, FacebenchWarning
from facebench.plugins import load_plugins


def _dispatch(arguments: list[str]) -> None:
    if arguments[:1] == [HYDRA_COMMAND]:
        from facebench.cli.hydra_app import launch
        from facebench.cli.hydra_config import parse

        parse(arguments[1:])
        return launch(arguments[1:])
    options = read_arguments(arguments)
    load_plugins(options.plugin)
    module, function = options.handler.split(":")
    getattr(import_module(f"facebench.cli.{module}"), function)(options)
    return None


def _show_warning(message: Warning | str, *_where: object, **_more: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", FacebenchWarning)
            warnings.showwarning = _show_warning
            _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return 141
    except (FacebenchError, OSError) as error:
        print(f"facebench: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("facebench: out of memory; the input is too large for this machine", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("facebench: interrupted; the same command resumes a training", file=sys.stderr)
        return 130
    return 0
