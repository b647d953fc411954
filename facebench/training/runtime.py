"""The machine's side of training: device, precision and threads."""

import ctypes
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import torch

from facebench.errors import choose
from facebench.training.devices import find_device

DEFAULT_THREADS = torch.get_num_threads()


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    bfloat16: bool
    graphs: Literal["off", "on", "check"] = "off"
    """With `check`, each step is judged as for a CUDA graph on any device."""

    @classmethod
    def start(
        cls,
        device: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
        cuda_graph: bool = True,
    ) -> Self:
        """Set up this process. `auto` precision is bfloat16 where the hardware computes in it."""
        choose("precision", precision, ["auto", "float32", "bfloat16"])
        found = find_device(device)
        torch.set_num_threads(threads or DEFAULT_THREADS)
        if found.type == "cuda":
            torch.cuda.set_device(found)
            torch.backends.cudnn.benchmark = True
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            _keep_freed_memory()
            native = torch.cpu._is_avx512_bf16_supported()
        return cls(
            device=found,
            bfloat16=precision == "bfloat16" or (precision == "auto" and native),
            graphs="on" if cuda_graph and found.type == "cuda" else "off",
        )

    @property
    def precision(self) -> str:
        return "bfloat16" if self.bfloat16 else "float32"

    def autocast(self) -> torch.autocast:
        # No cache: a weight first cast under `no_grad` would be reused without its gradient.
        return torch.autocast(self.device.type, torch.bfloat16, self.bfloat16, cache_enabled=False)

    def describe(self) -> dict[str, Any]:
        on_gpu = self.device.type == "cuda"
        return {
            "device": self.device.type,
            "name": torch.cuda.get_device_name(self.device) if on_gpu else processor_name(),
            "threads": torch.get_num_threads(),
            "precision": self.precision,
        }

    def random_state(self) -> torch.Tensor:
        return torch.cuda.get_rng_state() if self.device.type == "cuda" else torch.get_rng_state()

    def set_random_state(self, state: torch.Tensor) -> None:
        (torch.cuda.set_rng_state if self.device.type == "cuda" else torch.set_rng_state)(state)


def processor_name() -> str:
    """With its vector instructions, since virtual machines give many generations one name."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    name = next(names, platform.processor() or platform.machine())
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


def _keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the kernel, which zeroes them again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**30)
