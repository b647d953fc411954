"""A report's folder. A new report replaces the earlier one whole, and touches nothing else."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from facebench.config.settings import validated
from facebench.errors import FacebenchError, some
from facebench.files import MIB, digest, entries, reading, write_text, writing
from facebench.locks import locked
from facebench.reporting.figures import FORMATS, Drawing

MANIFEST = ".report.json"
"""Each file that the report wrote: a hash of its content, and for a figure the drawing's key."""
PAGE_TITLE = b"<title>facebench report</title>"
REPORT_FILE = re.compile(r"(tables/|figures/)?[^/\\]+")


class ReportFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.written = self._read_manifest()

    def _read_manifest(self) -> dict[str, dict[str, str]]:
        path = self.path / MANIFEST
        if not path.exists():
            return {name: {"hash": self._hash(name)} for name in _unlisted_report(self.path)}
        with reading(path, "a report's list of files", 16 * MIB):
            listed = validated(dict[str, dict[str, str]], json.loads(path.read_bytes()), path)
        return {name: entry for name, entry in listed.items() if REPORT_FILE.fullmatch(name)}

    def _hash(self, name: str) -> str:
        path = self.path / name
        return digest(path.read_bytes()) if path.is_file() else ""

    def _is_unchanged(self, name: str) -> bool:
        return self._hash(name) == self.written[name].get("hash")

    def figure_files(self, drawing: Drawing) -> dict[str, bytes]:
        """A figure whose values are unchanged is not drawn again."""
        names, key = {kind: _figure_file(drawing, kind) for kind in FORMATS}, drawing.key
        if all(
            self.written.get(name, {}).get("drawing") == key and self._is_unchanged(name)
            for name in names.values()
        ):
            return {name: (self.path / name).read_bytes() for name in names.values()}
        return {names[kind]: content for kind, content in drawing.encoded().items()}

    def replace(self, files: Mapping[str, bytes], drawings: Sequence[Drawing]) -> list[str]:
        """Return the earlier report's files that were kept because someone has edited them."""
        with locked(self.path / ".drawn" / "lock"):
            self.written = self._read_manifest()
            self._refuse_to_overwrite(files)
            stale = [name for name in self.written if name not in files and self._hash(name)]
            edited = [name for name in stale if not self._is_unchanged(name)]
            for name in set(stale) - set(edited):
                (self.path / name).unlink()
            manifest = {name: {"hash": digest(content)} for name, content in files.items()}
            for drawing in drawings:
                for kind in FORMATS:
                    manifest[_figure_file(drawing, kind)]["drawing"] = drawing.key
            # The list comes first, so that an interrupted report leaves no file unaccounted for.
            write_text(self.path / MANIFEST, json.dumps(manifest, indent=1, sort_keys=True) + "\n")
            for name, content in files.items():
                with writing(self.path / name) as partial:
                    partial.write_bytes(content)
        return edited

    def _refuse_to_overwrite(self, files: Mapping[str, bytes]) -> None:
        if _has_page(self.path) and not (self.path / MANIFEST).exists():
            return
        foreign = [n for n in files if n not in self.written and (self.path / n).exists()]
        if foreign:
            raise FacebenchError(
                f"{self.path}: no report wrote {some(foreign)}; move it, or give another --out"
            )


def _figure_file(drawing: Drawing, kind: str) -> str:
    return f"figures/{drawing.name}.{kind}"


def _has_page(folder: Path) -> bool:
    page = folder / "index.html"
    return page.is_file() and PAGE_TITLE in page.read_bytes()[:1000]


def _unlisted_report(folder: Path) -> list[str]:
    """The files of a report from before there were manifests, as far as they can be told.

    It kept a stamp for each figure, and wrote a table as CSV, Markdown and LaTeX together. It
    wrote its page last, so a file that is newer than the page has been edited.
    """
    if not _has_page(folder):
        return []
    names = []
    for stamp in entries(folder / "figures" / ".drawn"):
        names += [f"figures/{stamp.name}.{kind}" for kind in FORMATS]
    for path in entries(folder / "tables"):
        is_whole = all(path.with_suffix(kind).is_file() for kind in (".md", ".tex"))
        if (
            path.suffix == ".csv"
            and is_whole
            and path.read_bytes().startswith(b"row,column,metric,")
        ):
            ends = (".csv", ".md", ".tex", "_paired.tex", "_by_normalizer.tex")
            names += [f"tables/{path.stem}{end}" for end in ends]
    written = (folder / "index.html").stat().st_mtime
    present = [name for name in names if (folder / name).is_file()]
    return [name for name in present if (folder / name).stat().st_mtime <= written]
