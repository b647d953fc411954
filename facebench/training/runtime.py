"""The machine's side of training: device, precision, threads and CUDA graphs."""

import ctypes
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from facebench.errors import FacebenchError, choose

DEFAULT_THREADS = torch.get_num_threads()


def find_device(name: str = "auto", job: int = 0) -> torch.device:
    """`auto` is a GPU if there is one. The jobs of a sweep take the GPUs in turn."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name in ("auto", "cuda") and gpus:
        return torch.device(gpus[job % len(gpus)])
    if name.startswith("cuda") and not gpus:
        raise FacebenchError(f"device '{name}' was asked for, but torch finds no GPU")
    choose("device", name, ["auto", "cpu", *gpus])
    return torch.device("cpu" if name == "auto" else name)


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    bfloat16: bool

    @classmethod
    def start(
        cls, device: str = "auto", precision: str = "auto", threads: int | None = None, job: int = 0
    ) -> Self:
        """Set up this process. `auto` precision is bfloat16 where the hardware computes in it."""
        choose("precision", precision, ["auto", "float32", "bfloat16"])
        found = find_device(device, job)
        torch.set_num_threads(threads or DEFAULT_THREADS)
        if found.type == "cuda":
            torch.cuda.set_device(found)
            torch.backends.cudnn.benchmark = True
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            _keep_freed_memory()
            native = torch.cpu._is_avx512_bf16_supported()
        return cls(found, precision == "bfloat16" or (precision == "auto" and native))

    def autocast(self) -> torch.autocast:
        # No cache: a weight first cast under `no_grad` would be reused without its gradient.
        return torch.autocast(self.device.type, torch.bfloat16, self.bfloat16, cache_enabled=False)

    def describe(self) -> dict[str, Any]:
        on_gpu = self.device.type == "cuda"
        return {
            "device": self.device.type,
            "name": torch.cuda.get_device_name(self.device) if on_gpu else processor_name(),
            "threads": torch.get_num_threads(),
            "precision": "bfloat16" if self.bfloat16 else "float32",
        }

    def random_state(self) -> torch.Tensor:
        return torch.cuda.get_rng_state() if self.device.type == "cuda" else torch.get_rng_state()

    def set_random_state(self, state: torch.Tensor) -> None:
        (torch.cuda.set_rng_state if self.device.type == "cuda" else torch.set_rng_state)(state)

    def replayed(self, step: Callable[[], None]) -> Callable[[], None]:
        """On a GPU, run `step` a few times and from then on replay it as one CUDA graph."""
        return _GraphedStep(step) if self.device.type == "cuda" else step


class _GraphedStep:
    WARM_UP = 3

    def __init__(self, step: Callable[[], None]) -> None:
        self.step, self.calls = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self) -> None:
        self.calls += 1
        if self.calls <= self.WARM_UP:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.step()
            torch.cuda.current_stream().wait_stream(self.stream)
            return
        if self.calls == self.WARM_UP + 1:
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.step()
        self.graph.replay()


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def _keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the kernel, which zeroes them again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**30)
