"""MATLAB files: version 5 through SciPy, and images inside version 7.3, which is HDF5."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facebench.files import MIB, reading
from facebench.formats.images import MAX_PIXELS, ImageSource, as_rgb, file_digest
from facebench.geometry import Array


def read_variables(path: Path, *names: str) -> list[Any]:
    """Read variables of a version 5 file. Structs become dicts, and cell arrays lists."""
    from scipy.io import loadmat

    with reading(path, "a MATLAB file", limit=256 * MIB), path.open("rb") as file:
        content = loadmat(file, simplify_cells=True, variable_names=names)
        return [content[name] for name in names]


@dataclass(frozen=True)
class CellImage(ImageSource):
    """One image of a cell array in a version 7.3 file. `row` is 0-based."""

    path: Path
    variable: str
    row: int

    def __str__(self) -> str:
        return f"{self.path}, image {self.row + 1}"

    def decode(self, shrink: int = 1) -> tuple[Array, int]:
        import h5py

        with reading(str(self), "an image"), h5py.File(self.path, "r") as file:
            cells = file[self.variable]
            stored = file[cells[np.unravel_index(self.row, cells.shape)]]
            if stored.dtype != np.uint8 or stored.size > 3 * MAX_PIXELS:
                raise ValueError(f"it is {stored.shape} of {stored.dtype}")
            return as_rgb(stored[()].T), 1  # HDF5 holds MATLAB's axes in reverse.

    def digest(self) -> str:
        return f"{file_digest(self.path)}-{self.variable}-{self.row}"
