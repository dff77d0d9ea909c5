"""Like steps on small arrays become one step on a larger array.

Calling NumPy takes about half a microsecond, in which it could add some thousands of numbers. So
if three arrays lie side by side in memory, one call for all three is much quicker than three. We
are free to put them there, because no array has its memory yet.
"""

import itertools
from collections import OrderedDict, defaultdict
from typing import Any

from dataflow.compiler.unrolling.steps import Buffer, Place, Step, copy

LARGEST_BUFFER = 1 << 16  # bytes, so that a batch stays in the processor's cache
LOOK_AHEAD = 3  # steps of the same kind
MOST_BROUGHT_FORWARD = 2  # steps in a chain, to make one of those ready


def batched(steps: list[Step]) -> list[Step]:
    """The same work in fewer steps. A later step joins an earlier one, if its inputs allow."""
    batcher = _Batcher(steps)
    for step in steps:
        batcher.do(step)
    merged: list[Step] = []
    for step in batcher.result:
        if merged and (both := _one_copy(merged[-1], step)):
            merged[-1] = both
        else:
            merged.append(step)
    return merged


class _Batcher:
    def __init__(self, steps: list[Step]) -> None:
        self.result: list[Step] = []
        self.taken: set[Step] = set()  # into the result, or into a batch that is being made
        self.writers: dict[
            Buffer, Step
        ] = {}  # the last one of each buffer that is yet to be written
        self.waiting: dict[Any, OrderedDict[Step, None]] = defaultdict(OrderedDict)  # by kind
        for step in steps:
            self.writers.update((place.buffer, step) for place in step.outputs)
            if step.kind:
                self.waiting[step.kind][step] = None

    def do(self, step: Step, depth: int = MOST_BROUGHT_FORWARD) -> None:
        """Add a step whose inputs are written, together with all that can join it."""
        if step in self.taken:
            return
        members, batch = [self.take(step)], step
        while found := self.partner(batch, depth):
            other, batch = found
            members.append(self.take(other))
        self.result.append(batch)
        for member in members:
            for place in member.outputs:
                if self.writers[place.buffer] is member:
                    del self.writers[place.buffer]

    def take(self, step: Step) -> Step:
        self.taken.add(step)
        if step.kind:
            del self.waiting[step.kind][step]
        return step

    def partner(self, batch: Step, depth: int) -> tuple[Step, Step] | None:
        """A later step that can join the batch, and the batch with that step in it."""
        for other in list(itertools.islice(self.waiting[batch.kind], LOOK_AHEAD)):
            if self.is_near(other, depth, batch.kind):
                self.bring_inputs_forward(other)
                if both := _joined(batch, other) or _joined(other, batch):
                    return other, both
        return None

    def missing(self, step: Step) -> list[Step]:
        """The steps that have yet to write its inputs."""
        buffers = (each.buffer for each in step.inputs if type(each) is Place)
        return [self.writers[buffer] for buffer in buffers if buffer in self.writers]

    def is_near(self, step: Step, depth: int, kind: Any) -> bool:
        """Whether so few plain steps of other kinds would give it all its inputs."""
        for earlier in self.missing(step):
            plain = earlier.kind or earlier.copies_all_of_a_buffer
            if not (depth and plain) or earlier.kind == kind:
                return False
            if not self.is_near(earlier, depth - 1, kind):
                return False
        return True

    def bring_inputs_forward(self, step: Step) -> None:
        for earlier in self.missing(step):
            self.bring_inputs_forward(earlier)
            self.do(earlier, depth=0)


def _joined(first: Step, second: Step) -> Step | None:
    """One step for both, if each vector of the second lies after that of the first, or can.

    For `c = a + b` and `z = x + y`, memory must hold `a x`, `b y` and `c z`. Each pair is side
    by side already, or is at the end of one buffer and the start of another, which we then join.
    """
    joins: dict[Buffer, Buffer] = {}  # each value must be put at the end of its key
    wider = []
    pairs = zip([*first.inputs, *first.outputs], [*second.inputs, *second.outputs], strict=True)
    for left, right in pairs:
        if left is right and not left.shape:  # the same number
            wider.append(left)
            continue
        if not (type(left) is type(right) is Place and left.shape and right.shape):
            return None
        (one, start), (other, following) = left.located(), right.located()
        end = start + left.bytes
        if one is other:
            fits = end == following
        else:
            fits = end == one.size and not following and one.size + other.size <= LARGEST_BUFFER
            fits = fits and joins.setdefault(one, other) is other
        if not fits or left.dtype != right.dtype:
            return None
        length = left.shape[0] + right.shape[0]
        wider.append(Place(one, start, (length,), left.strides, left.dtype))
    if len({*joins, *joins.values()}) < 2 * len(joins):  # a buffer would have to be in two places
        return None
    for one, other in joins.items():
        other.outer, other.start = one, one.size
        one.size += other.size
    return Step(first.function, wider[:-1], wider[-1:], first.kind)


def _one_copy(first: Step, second: Step) -> Step | None:
    """Two copies from one buffer to another, as one copy of arrays that have one more axis."""
    if not (first.function is second.function is copy):
        return None
    source, target = map(_stacked, first.inputs + first.outputs, second.inputs + second.outputs)
    if source and target and source.shape == target.shape and source.buffer is not target.buffer:
        return Step(copy, [source], [target])
    return None


def _stacked(rows: Any, row: Any) -> Place | None:
    """The array that has `row` after `rows`, if all are evenly spaced. `rows` may be just one.

    In memory that holds `a . . b . . c`, the three make one array. With `a . . b . c` they do not.
    """
    if not (type(rows) is type(row) is Place):
        return None
    (buffer, start), (other, following) = rows.located(), row.located()
    shape, strides = rows.shape, rows.strides
    if shape == row.shape:
        shape, strides = (1, *shape), (following - start, *strides)
    if buffer is not other or (shape[1:], strides[1:]) != (row.shape, row.strides) or not shape:
        return None
    if start + shape[0] * strides[0] != following or rows.dtype != row.dtype:
        return None
    return Place(buffer, start, (shape[0] + 1, *row.shape), strides, row.dtype)
