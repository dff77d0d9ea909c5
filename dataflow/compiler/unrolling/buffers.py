"""Giving the steps real memory. A buffer's memory is used again after the last step that needs it.

The memory that was freed last is used first, because it is most likely in the processor's cache.
"""

import collections
import itertools
import operator
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dataflow.base.values import Value
from dataflow.compiler.unrolling.kept import MOST_BYTES
from dataflow.compiler.unrolling.steps import (
    Buffer,
    CannotUnroll,
    Place,
    Step,
    address_of,
    copy,
    reach,
)
from dataflow.engine.resources import Run

CACHE_LINE = 64  # bytes
BYTES_BETWEEN_POLLS = 8 << 20
BYTES_IN_A_STEP = 400  # roughly, for Python's own objects


def addresses(steps: list[Step], results: Sequence[Place]) -> tuple[dict[Buffer, int], int]:
    """Where each buffer begins in one piece of memory, and how large that piece must be."""
    touched = [dict.fromkeys(place.located()[0] for place in step.places()) for step in steps]
    last_use = {buffer: index for index, buffers in enumerate(touched) for buffer in buffers}
    last_use.update((place.located()[0], len(steps)) for place in results)
    found: dict[Buffer, int] = {}
    free: dict[int, list[int]] = collections.defaultdict(list)  # addresses, by size
    top = 0
    for index, (step, buffers) in enumerate(zip(steps, touched, strict=True)):
        dying = [buffer for buffer in buffers if last_use[buffer] == index]
        is_elementwise = isinstance(step.function, np.ufunc) and not step.function.signature
        if is_elementwise and (spare := _to_overwrite(step, dying, found)):
            dying.remove(spare)
            free[spare.size].append(found[spare])  # just in time for the result to take it
        for buffer in buffers:
            if buffer not in found:
                if not free[buffer.size]:
                    free[buffer.size].append(top)
                    top += buffer.size + -buffer.size % CACHE_LINE
                found[buffer] = free[buffer.size].pop()
        for buffer in dying:
            free[buffer.size].append(found[buffer])
    return found, top


def _to_overwrite(step: Step, dying: list[Buffer], found: dict[Buffer, int]) -> Buffer | None:
    """A dying input's buffer that can take the result, each element in the place of its own."""
    (out,) = step.outputs
    target, offset = out.located()
    for buffer in dying if target not in found else ():
        users = [x for x in step.inputs if type(x) is Place and x.located()[0] is buffer]
        alike = [x.located()[1] == offset and x.layout == out.layout for x in users]
        if buffer.size == target.size and users and all(alike):
            return buffer
    return None


class _Memory:
    """Gives the real array for each place."""

    def __init__(self, starts: dict[Buffer, int], size: int) -> None:
        self.starts, self.bytes = starts, np.empty(size + CACHE_LINE, np.uint8)
        self.first = -address_of(self.bytes) % CACHE_LINE
        self.arrays: dict[Any, Value] = {}

    def array(self, place: Any) -> Any:
        if type(place) is not Place:
            return place  # it is a fixed value
        if place.dtype.hasobject:  # strings are Python objects, and cannot share raw memory
            return self.arrays.setdefault(place, np.empty(place.shape, object))
        buffer, offset = place.located()
        address = self.first + self.starts[buffer] + offset
        if (key := (address, place.layout)) not in self.arrays:
            self.arrays[key] = place.within(self.bytes, address)
        return self.arrays[key]

    def call(self, step: Step) -> tuple[Any, ...]:
        """The step's function, and then its arguments."""
        arrays = list(map(self.array, step.inputs + step.outputs))
        if step.function is copy:  # the same, with no call of a Python function
            return operator.setitem, arrays[1], ..., arrays[0]
        return step.function, *arrays


def _rounds(steps: list[Step]) -> Iterator[list[Step]]:
    """The steps in short rows, between which a timeout or Ctrl-C can be noticed."""
    start = work = 0
    for end, step in enumerate(steps, 1):
        work += 10_000 + sum(place.buffer.size for place in step.places())  # a call is work too
        if work > BYTES_BETWEEN_POLLS or end == len(steps):
            yield steps[start:end]
            start, work = end, 0


class Unrolled:
    """Steps that are ready to be done again and again. They take their inputs from `inbox`."""

    def __init__(
        self, steps: list[Step], inbox: list[Value], results: Sequence[Any], fixed_bytes: int
    ) -> None:
        starts, size = addresses(steps, [each for each in results if type(each) is Place])
        self.bytes = size + fixed_bytes + BYTES_IN_A_STEP * len(steps)
        self.bytes += sum(each.nbytes for each in results if type(each) is np.ndarray)
        if self.bytes > MOST_BYTES:
            raise CannotUnroll
        memory = _Memory(starts, size)
        self.rounds = [list(map(memory.call, row)) for row in _rounds(steps)]
        self.results = [(memory.array(each), type(each) is Place) for each in results]
        self.inbox, self.lock = inbox, threading.Lock()

    def __call__(self, run: Run, inputs: Sequence[Value]) -> list[Value] | None:
        """The results, or None if another thread is using the memory."""
        if not self.lock.acquire(blocking=False):
            return None
        try:
            self.inbox[:] = inputs
            for calls in self.rounds:
                list(itertools.starmap(operator.call, calls))  # a `for` loop is a twentieth slower
                if run.alarms:
                    run.check()
            return [_copy_out(value) if changes else value for value, changes in self.results]
        finally:
            self.inbox.clear()
            self.lock.release()


def _copy_out(value: Value) -> Value:
    """A result in memory of its own, with the same layout."""
    if value.flags.forc:
        return value.copy("K") if value.ndim or value.dtype.hasobject else value[()]
    before, after = reach(value)
    result = Place.like(value).within(np.empty(before + after, np.uint8), before)
    result[...] = value
    return result
