"""Replays a training step as a CUDA graph, but only where that gives the same training.

A graph repeats the device's work and none of the Python around it. So two consecutive steps are
watched first. They must issue the same operators with the same scalars on the same memory, never
wait for the device, and leave Python's own state alone. The watching works on a CPU too.
"""

import itertools
import logging
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from facebench.errors import FacebenchError

log = logging.getLogger(__name__)
WATCHED_STEPS = (2, 3)
"""The first step differs from the rest: it makes the optimisers' state."""
TO_HOST = ("cpu", "numpy", "tolist", "__array__")
FACTORIES = ("arange", "empty", "eye", "full", "linspace", "ones", "zeros")
RANDOM_FACTORIES = ("rand", "randint", "randn", "randperm")
WAITING_OPERATORS = ("_linalg_check_errors", "_linalg_eigh", "_linalg_svd")
INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")


class _Operators(TorchDispatchMode):
    """Lists a step's operators with their arguments, and notes the first that involves the host."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device = device
        self.calls: list[tuple[str, list[Any]]] = []
        self.obstacle: str | None = None
        self.made: set[int] = set()
        self.kept: list[Tensor] = []

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = func.overloadpacket.__name__
        if func.namespace == "profiler":
            return func(*args, **(kwargs or {}))
        leaves = tree_leaves((args, kwargs))
        self.calls.append((name, [self._describe(leaf) for leaf in leaves]))
        result = func(*args, **(kwargs or {}))
        inputs = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        outputs = [leaf for leaf in tree_leaves(result) if isinstance(leaf, Tensor)]
        self.made |= {*map(_memory, outputs)} - {*map(_memory, inputs)}
        on_host = any(tensor.device.type != self.device.type for tensor in (*inputs, *outputs))
        if self.obstacle is None and (on_host or name == "lift_fresh"):
            self.obstacle = f"it passes values between the host and the device ({name})"
        if self.obstacle is None and _waits(func, name, args):
            self.obstacle = f"it waits for values from the device ({name})"
        return result

    def _describe(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return repr(value)
        if _memory(value) in self.made:
            return value.shape, value.dtype
        self.kept.append(value)  # Alive, so that nothing else takes its address.
        return value.shape, value.dtype, _memory(value), value.storage_offset()


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _waits(func: Any, name: str, args: Any) -> bool:
    if name in INDEXING:
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    depends_on_values = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    return name in WAITING_OPERATORS or bool(depends_on_values.intersection(func.tags))


class _HostCalls(TorchFunctionMode):
    """Notes the uses of the host that issue no operator when the device is a CPU itself."""

    obstacle: str | None = None

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in TO_HOST:
            self.obstacle = f"it waits for values from the device ({name})"
        elif name in (*FACTORIES, *RANDOM_FACTORIES) and kwargs.get("device") is None:
            self.obstacle = f"it makes a tensor on the host (torch.{name} with no device)"
        return func(*args, **kwargs)


def _python_state(owners: Sequence[Any]) -> dict[str, Any]:
    """The random generators and the plain values that a step's code could keep."""
    state: dict[str, Any] = {
        "the state of random": random.getstate(),
        "the state of numpy.random": repr(np.random.get_state()),
    }
    for number, owner in enumerate(owners):
        for name, value in _variables(owner):
            if (snapshot := _snapshot(value)) is not None:
                state[f"'{name}'#{number}"] = snapshot
    return state


def _variables(owner: Any) -> Iterator[tuple[str, Any]]:
    """An object's attributes and its module's globals, and what a function closes over."""
    owner = getattr(owner, "__self__", owner)
    yield from getattr(owner, "__dict__", {}).items()
    if not owner.__module__.startswith("torch.") and owner.__module__ in sys.modules:
        yield from vars(sys.modules[owner.__module__]).items()
    for index, cell in enumerate(getattr(owner, "__closure__", None) or ()):
        with suppress(ValueError):  # An empty cell.
            yield owner.__code__.co_freevars[index], cell.cell_contents


def _snapshot(value: Any) -> Any:
    if isinstance(value, int | float | np.number | itertools.count):
        return repr(value)
    if isinstance(value, list):
        return len(value), [item for item in value[:100] if isinstance(item, int | float)]
    if isinstance(value, random.Random):
        return value.getstate()
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        return repr(value.get_state())
    return None


class ReplayedStep:
    """Calls `step`, and on a GPU replays it from the fourth call unless it meets an `obstacle`.

    `owners` are the objects and functions whose Python state the step might change.
    """

    def __init__(
        self,
        step: Callable[[], None],
        device: torch.device,
        owners: Sequence[Any] = (),
        obstacle: str | None = None,
    ) -> None:
        self.step, self.device, self.owners, self.obstacle = step, device, owners, obstacle
        self.calls = 0
        self.earlier: _Operators | None = None
        self.graph: torch.cuda.CUDAGraph | None = None
        self.stream = torch.cuda.Stream() if device.type == "cuda" else None

    @property
    def decided(self) -> bool:
        return self.obstacle is not None or self.calls >= WATCHED_STEPS[-1]

    def __call__(self) -> None:
        if not self.decided:
            self.calls += 1
            with self._side_stream():
                if self.calls in WATCHED_STEPS:
                    self.obstacle = self._watch()
                else:
                    self.step()
            if self.obstacle and self.stream is not None:
                log.info("no CUDA graph for this stage, since %s", self.obstacle)
        elif self.obstacle or self.stream is None:
            self.step()
        else:
            if self.graph is None:
                self.graph = self._capture()
            self.graph.replay()

    @contextmanager
    def _side_stream(self) -> Iterator[None]:
        """The steps before a capture must run on the stream that it will use."""
        if self.stream is None:
            yield
            return
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            yield
        torch.cuda.current_stream().wait_stream(self.stream)

    def _capture(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=self.stream):
                self.step()
        except RuntimeError as error:
            raise FacebenchError(f"no CUDA graph; give cuda_graph=false\n{error}") from error
        return graph

    def _watch(self) -> str | None:
        """Run the step. Return why it cannot be replayed, if anything shows that so far."""
        before = _python_state(self.owners)
        operators, host_calls = _Operators(self.device), _HostCalls()
        with host_calls, operators:
            self.step()
        if host_calls.obstacle or operators.obstacle:
            return host_calls.obstacle or operators.obstacle
        for name, value in _python_state(self.owners).items():
            if before.get(name) != value:
                return f"it changes {name.partition('#')[0]} in Python"
        if self.earlier is None:
            self.earlier = operators
            return None
        earlier, self.earlier = self.earlier, None
        for first, second in itertools.zip_longest(earlier.calls, operators.calls):
            if first != second:
                return f"its operators or their arguments change ({(second or first)[0]})"
        return None
