"""Finding the statements that can be unrolled.

A stretch is a row of statements that changes nothing outside itself. It may read variables, and use
stacks and tensor arrays of its own. So an attempt at it can be given up at any point, and no harm
is done. It may also draw random numbers, because a generator can be wound back.
"""

import itertools
from collections.abc import Sequence

from dataflow.base import dtypes
from dataflow.compiler.statements import (
    Call,
    Drop,
    Forget,
    If,
    Own,
    Return,
    Statement,
    Try,
    Var,
    While,
    calls_in,
    walk,
)
from dataflow.compiler.unrolling.recording import uses_harmless_state
from dataflow.compiler.unrolling.steps import MOST_STEPS
from dataflow.compiler.unrolling.stretch import Stretch

FEWEST_CALLS = 40  # on arrays, outside any loop


def with_stretches(body: list[Statement], parameters: Sequence[Var]) -> list[Statement]:
    """A function's statements, with each promising stretch under a `Try`."""
    rows = _rows(_with_stores_made_late(body))
    reads_of_rows = [_read_by(row) for _, row in rows]
    last_row_to_read = {var: index for index, reads in enumerate(reads_of_rows) for var in reads}
    may_be_set, surely_set = {*parameters}, {*parameters}
    result: list[Statement] = []
    for index, (is_harmless, row) in enumerate(rows):
        targets = [var for each in row for part in walk(each) for var in part.targets]
        inputs = [var for var in reads_of_rows[index] if var in may_be_set]
        outputs = [var for var in dict.fromkeys(targets) if last_row_to_read.get(var, 0) > index]
        is_closed = surely_set.issuperset(inputs) and _can_cross(inputs, outputs, parameters)
        if is_harmless and is_closed and outputs and _is_promising(row):
            result.append(Try(Stretch(row, inputs, outputs), outputs, inputs, row))
        else:
            result += row
        may_be_set.update(targets)
        surely_set.update(_surely_set_by(row))
    return result


def _rows(body: list[Statement]) -> list[tuple[bool, list[Statement]]]:
    """The statements in rows, each with whether it changes nothing."""
    fits = {each: _changes_nothing(each) for each in body}
    for each, following in reversed(list(itertools.pairwise(body))):
        if isinstance(each, Own | Forget):  # a loop needs those that come before it
            fits[each] = fits[following]
    for earlier, each in itertools.pairwise(body):
        if isinstance(each, Drop):
            fits[each] = fits[earlier]
    return [(fit, list(row)) for fit, row in itertools.groupby(body, fits.__getitem__)]


def _with_stores_made_late(body: list[Statement]) -> list[Statement]:
    """Make each stack and tensor array just before its first use, so that it is in that stretch."""
    makers = {var: each for each in body if _only_makes_a_store(each) for var in each.targets}
    if not makers:
        return body
    result: dict[Statement, None] = {}
    for statement in body:
        if not _only_makes_a_store(statement):
            result.update((makers[var], None) for var in _read_by([statement]) if var in makers)
            result[statement] = None
    return list(result)


def _only_makes_a_store(call: Statement) -> bool:
    if not (isinstance(call, Call) and call.op.type in ("StackV2", "TensorArrayV3")):
        return False
    size = getattr(call.operands[0], "constant", None)
    return size is not None and not size.ndim and (size >= 0 or call.op.type == "StackV2")


def _changes_nothing(statement: Statement) -> bool:
    for op in (call.op for call in calls_in(statement)):
        has_state = op.definition.kind in ("stateful", "feed") and not uses_harmless_state(op)
        if has_state or not op.definition.builtin:
            return False
    return not isinstance(statement, Return)


def _can_cross(inputs: list[Var], outputs: list[Var], parameters: Sequence[Var]) -> bool:
    """Numbers go in and out, and strings out. So do the handles of variables, if not fed."""
    others = [var for var in inputs + outputs if var.tensor.dtype.numpy.hasobject]
    return all(
        var not in parameters and var.tensor.op.type == "VarHandleOp"
        for var in others
        if var in inputs or var.tensor.dtype is not dtypes.string
    )


def _read_by(row: list[Statement]) -> list[Var]:
    operands = (each for statement in row for part in walk(statement) for each in part.operands)
    return [var for var in dict.fromkeys(operands) if isinstance(var, Var)]


def _surely_set_by(block: list[Statement]) -> set[Var]:
    found: set[Var] = set()
    for each in block:
        found.update(each.targets)
        if isinstance(each, If):
            found |= _surely_set_by(each.blocks[0]) & _surely_set_by(each.blocks[1])
    return found


def _is_promising(row: list[Statement]) -> bool:
    """Whether it has many calls on arrays, or a loop with any. Scalars are quicker as they are."""
    counts = {each: sum(map(_gives_an_array, calls_in(each))) for each in row}
    has_loop = any(count and isinstance(each, While) for each, count in counts.items())
    return (has_loop or sum(counts.values()) >= FEWEST_CALLS) and sum(counts.values()) <= MOST_STEPS


def _gives_an_array(call: Call) -> bool:
    return any(tensor.shape.rank != 0 for tensor in call.op.outputs)
