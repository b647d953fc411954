"""Reading with limits and clear errors; writing whole or not at all."""

import errno
import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from facebench.errors import FacebenchError

MIB = 2**20
FORMAT = 2
"""The version of everything that facebench stores."""
NO_ROOM = {
    errno.EFBIG: "the file-size limit (see ulimit -f) was reached",
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
}


@contextmanager
def reading(path: Path | str, kind: str, limit: int | None = None) -> Iterator[None]:
    """Turn whatever a parser raises into an error that names the file.

    A file of more than `limit` bytes is refused before it is opened.
    """
    try:
        if limit is not None and Path(path).stat().st_size > limit:
            raise FacebenchError(f"{path}: larger than the limit of {limit // MIB} MiB for {kind}")
        yield
    except FacebenchError:
        raise
    except FileNotFoundError:
        raise FacebenchError(f"{path}: no such file") from None
    except MemoryError:
        raise FacebenchError(f"{path}: this machine ran out of memory while reading it") from None
    except UnicodeDecodeError:
        raise FacebenchError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise FacebenchError(f"{path}: cannot be read as {kind}: {cause}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML mapping."""
    with reading(path, "YAML", limit=MIB):
        content = yaml.safe_load(path.read_text(encoding="utf-8-sig"))
    if not isinstance(content, dict):
        raise FacebenchError(f"{path}: expected 'name: value' entries")
    return content


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except Exception as error:
        code = _lack_of_room(error, partial)
        if code is None:
            raise
        raise OSError(code, NO_ROOM[code], str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def _lack_of_room(error: Exception, partial: Path) -> int | None:
    """Which of `NO_ROOM` stopped a writer. Some libraries hide it, so one more byte is tried."""
    for code in NO_ROOM:
        if os.strerror(code) in str(error):
            return code
    try:
        with partial.open("ab") as file:
            file.write(b"\0")
    except OSError as cause:
        return cause.errno if cause.errno in NO_ROOM else None
    return None


def write_text(path: Path, text: str) -> None:
    with writing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False) + "\n")


def digest(*parts: Any) -> str:
    """Hash bytes and JSON values into 16 hex digits, the same on every machine."""
    state = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        state.update(len(data).to_bytes(8))
        state.update(data)
    return state.hexdigest()[:16]


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    if not folder.is_dir():
        return []
    with os.scandir(folder) as found:
        shown = [entry for entry in found if not entry.name.startswith((".", "__MACOSX"))]
    return sorted(shown, key=lambda entry: entry.name)


def entries(folder: Path) -> list[Path]:
    """List a folder in name order, without hidden files and the litter of macOS archives."""
    return [folder / entry.name for entry in _listing(folder)]


def walk(folder: Path) -> Iterator[Path]:
    """Yield the files below a folder, in name order."""
    for entry in _listing(folder):
        if entry.is_dir():
            yield from walk(folder / entry.name)
        else:
            yield folder / entry.name


def locate(folder: Path, relative: str) -> Path:
    """Return `folder/relative` in whichever letter case the disk has it."""
    for part in relative.split("/"):
        exact = folder / part
        alike = (p for p in entries(folder) if p.name.lower() == part.lower())
        folder = exact if exact.exists() else next(alike, exact)
    return folder


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from running a CSV cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def slug(text: str) -> str:
    """Text as a safe part of a file's name."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:60]


def versioned(content: dict[str, Any], where: object) -> dict[str, Any]:
    """Refuse stored content of a newer format. Return it without its format number."""
    if content["format"] > FORMAT:
        raise FacebenchError(
            f"{where}: its format is {content['format']}, newer than this facebench's {FORMAT}; "
            "upgrade facebench"
        )
    return {key: value for key, value in content.items() if key != "format"}
