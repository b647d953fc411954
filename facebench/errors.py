"""Errors that the user can mend. The command line prints them without a traceback."""

from collections.abc import Iterable


class FacebenchError(Exception):
    """Bad input or a bad setting. The message names the cause."""


class FacebenchWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


class MissingDataError(FacebenchError):
    """A dataset, or a part of it that was asked for, is not on this machine."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        """The cause without any path, for tables."""


def some(names: Iterable[object], limit: int = 5) -> str:
    """List the first few names for a message, and count the rest."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """Return `name` if it is among `choices`; else raise an error that lists them."""
    choices = list(choices)
    if name not in choices:
        raise FacebenchError(f"unknown {kind} '{name}'; choose from: {', '.join(choices)}")
    return name


def require(condition: bool, message: str) -> None:
    """Refuse a setting or an input that is out of range."""
    if not condition:
        raise FacebenchError(message)
