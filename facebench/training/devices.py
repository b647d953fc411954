"""Which device a job uses."""

import getpass
import itertools
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from facebench.errors import FacebenchError, FacebenchWarning, choose
from facebench.files import digest


def usable_gpus() -> tuple[list[str], str]:
    """The GPUs that this build of torch can compute on, and why any other cannot be used."""
    count = torch.cuda.device_count()  # It also counts those that CUDA cannot start on.
    if count and not torch.cuda.is_available():
        return [], f"CUDA {torch.version.cuda} cannot start; the driver may be too old for it"
    usable, reason = [], ""
    for index in range(count):
        capability = torch.cuda.get_device_capability(index)
        if torch.version.hip or _has_kernels_for(capability):
            usable.append(f"cuda:{index}")
        else:
            reason = (
                f"torch {torch.__version__} has no kernels for {torch.cuda.get_device_name(index)} "
                f"(compute capability {capability[0]}.{capability[1]})"
            )
    return usable, reason


def _has_kernels_for(capability: tuple[int, int]) -> bool:
    """Binaries (sm) serve later GPUs of their generation, and PTX (compute) all later ones."""
    for kind, major, minor in re.findall(
        r"(sm|compute)_(\d+)(\d)", str(torch.cuda.get_arch_list())
    ):
        same_generation = int(major) == capability[0]
        if (int(major), int(minor)) <= capability and (same_generation or kind == "compute"):
            return True
    return False


def candidates(name: str) -> list[str]:
    """The devices that `auto`, `cpu`, `cuda` or `cuda:N` may mean here."""
    if name == "cpu":
        return ["cpu"]
    gpus, reason = usable_gpus()
    if name in ("auto", "cuda") and gpus:
        return gpus
    if name == "auto":
        if reason:
            warnings.warn(f"using the CPU: {reason}", FacebenchWarning, stacklevel=2)
        return ["cpu"]
    if name.startswith("cuda") and not gpus:
        raise FacebenchError(f"device '{name}' was asked for, but {reason or 'torch finds no GPU'}")
    return [choose("device", name, ["auto", "cpu", *gpus])]


def find_device(name: str = "auto") -> torch.device:
    return torch.device(candidates(name)[0])


@contextmanager
def claim_device(name: str) -> Iterator[str]:
    """Take the candidate that the fewest of this user's jobs are on, for as long as the block."""
    devices = candidates(name)
    if len(devices) == 1:
        yield devices[0]
        return
    folder = Path(tempfile.gettempdir(), f"facebench-{getpass.getuser()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    for place in itertools.count():
        for device in devices:
            lock = FileLock(folder / f"{digest(visible, device, place)}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield device
            finally:
                lock.release()
            return
