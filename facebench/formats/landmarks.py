"""Reads a file of landmarks with the reader of its format, within the limits."""

from collections.abc import Callable, Iterator
from pathlib import Path

from facebench.errors import FacebenchError
from facebench.files import MIB, reading
from facebench.formats.csv_points import read_csv
from facebench.formats.dlib_xml import read_xml
from facebench.formats.entry import Entry, NoPointsError, OtherKindError
from facebench.formats.images import IMAGE_SUFFIXES
from facebench.formats.json_points import read_json
from facebench.formats.npz import read_npz
from facebench.formats.pts import read_pts

MAX_BYTES = 512 * MIB
MAX_JSON_BYTES = 256 * MIB
"""Python's parser needs up to ten times a file's size."""
MAX_POINTS = 20_000_000


def _read_one_pts(path: Path) -> Iterator[Entry]:
    yield Entry(path.name, read_pts(path))


READERS: dict[str, Callable[[Path], Iterator[Entry]]] = {
    ".pts": _read_one_pts,
    ".json": read_json,
    ".xml": read_xml,
    ".csv": read_csv,
    ".tsv": read_csv,
    ".npz": read_npz,
}
_PICKLE = "a Python pickle, which can run code and is never loaded"
OTHER_KINDS = {
    **dict.fromkeys((".pkl", ".pickle", ".p", ".joblib"), _PICKLE),
    **dict.fromkeys((".pt", ".pth"), "a PyTorch file, which can run code and is never loaded"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a spreadsheet, which must be saved as CSV"),
    **dict.fromkeys((".zip", ".gz", ".tar", ".7z", ".rar"), "an archive, which must be unpacked"),
    **dict.fromkeys((".h5", ".hdf5"), "an HDF5 file"),
    **dict.fromkeys((".safetensors", ".onnx"), "a model, which `facebench evaluate` scores"),
    **dict.fromkeys(IMAGE_SUFFIXES, "an image"),
    ".npy": "a NumPy array without ids; save it by np.savez(FILE, ids=ids, points=array)",
    ".mat": "a MATLAB file",
    ".parquet": "a Parquet table",
    ".jsonl": "JSON Lines",
    ".ljson": "menpo's LJSON, which only the dataset menpo3d reads",
}


def read_entries(path: Path) -> list[Entry]:
    """The faces in a file, in its own origin. An unknown extension is taken for CSV."""
    suffix, entries, points = path.suffix.lower(), [], 0
    with reading(path, "landmarks", MAX_JSON_BYTES if suffix == ".json" else MAX_BYTES):
        if suffix in OTHER_KINDS:
            raise OtherKindError(path, OTHER_KINDS[suffix])
        if path.is_file() and path.stat().st_size == 0:
            raise NoPointsError(path)
        for entry in READERS.get(suffix, read_csv)(path):
            entries.append(entry)
            points += len(entry.points)
            if points > MAX_POINTS:
                raise FacebenchError(f"{path}: more than the limit of {MAX_POINTS:,} points")
    if not entries:
        raise NoPointsError(path)
    return entries
