"""The steps of unrolled code, and the places in memory that they read and write."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dataflow.base.values import Value

MOST_STEPS = 40_000
LARGEST_ARRAY = 4 << 20  # bytes; with larger ones, the time is all in the arithmetic


class CannotUnroll(Exception):
    """What the code does depends on the numbers in its arrays, or is too much to write down."""


@dataclass(eq=False, slots=True)
class Buffer:
    """So many bytes, which hold one result. Batching may make it a part of a larger buffer."""

    size: int
    outer: Buffer | None = None
    start: int = 0  # where it lies in the outer one


class Place(NamedTuple):
    """An array that has no memory yet. Strides are the bytes from one element to the next."""

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def like(cls, value: Value) -> Place:
        """A new place, laid out as this array is. The layout decides the order of a later sum."""
        before, after = reach(value)
        if not value.size or before + after > LARGEST_ARRAY:
            raise CannotUnroll
        return cls(Buffer(before + after), before, value.shape, value.strides, value.dtype)

    @property
    def layout(self) -> tuple[Any, ...]:
        return self.shape, self.strides, self.dtype

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def located(self) -> tuple[Buffer, int]:
        """The largest buffer that it is in, and its offset there."""
        buffer, offset = self.buffer, self.offset
        while outer := buffer.outer:
            if outer.outer:  # skip a link, so that the way is shorter next time
                buffer.outer, buffer.start = outer.outer, buffer.start + outer.start
            buffer, offset = outer.outer or outer, offset + buffer.start
        return buffer, offset

    def within(self, memory: Value, address: int) -> Value:
        return np.ndarray(self.shape, self.dtype, memory, address, self.strides)


def address_of(value: Value) -> int:
    return int(value.__array_interface__["data"][0])


def reach(value: Value) -> tuple[int, int]:
    """How many bytes an array covers before its first element, and how many from there on."""
    if value.flags.forc:
        return 0, value.nbytes
    spans = [(size - 1) * stride for size, stride in zip(value.shape, value.strides, strict=True)]
    return -sum(x for x in spans if x < 0), sum(x for x in spans if x > 0) + value.itemsize


@dataclass(eq=False, slots=True)
class Step:
    """`function(*inputs, *outputs)`. An input is a `Place`, or a value that never changes."""

    function: Callable[..., Any]
    inputs: list[Any]
    outputs: list[Place]
    # Steps of one kind do the same to each element of small vectors, and could be done as one.
    kind: Hashable = None

    @property
    def copies_all_of_a_buffer(self) -> bool:
        """Whether it is a copy, and not just of one part of a concatenation."""
        return self.function is copy and self.outputs[0].bytes == self.outputs[0].buffer.size

    def places(self) -> list[Place]:
        return [each for each in (*self.inputs, *self.outputs) if type(each) is Place]


def copy(source: Value, target: Value) -> None:
    """The function of a step that copies, and broadcasts if need be."""
    target[...] = source


@dataclass(slots=True)
class Whole:
    """A step that calls a kernel as it is, and copies the results to their places."""

    kernel: Callable[..., Any]
    input_count: int

    def __call__(self, *arrays: Value) -> None:
        results = listed(self.kernel(*arrays[: self.input_count]))
        for result, target in zip(results, arrays[self.input_count :]):  # noqa: B905 - for speed
            if result.shape != target.shape or result.strides != target.strides:
                raise CannotUnroll
            target[...] = result


def listed(result: Any) -> Sequence[Value]:
    """What a kernel gave, as a list of outputs."""
    return result if type(result) in (list, tuple) else () if result is None else (result,)


def needed(steps: list[Step], results: Sequence[Any]) -> list[Step]:
    """The steps that lead to the results, and those that may raise an error."""
    wanted = {each.buffer for each in results if type(each) is Place}
    kept = []
    for step in reversed(steps):
        if type(step.function) is Whole or step.outputs[0].buffer in wanted:
            wanted.update(place.buffer for place in step.places())
            kept.append(step)
    return kept[::-1]
