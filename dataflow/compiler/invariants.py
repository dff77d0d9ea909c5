"""Work that need not be done again, although no rewrite of the graph may remove it.

The passes of `dataflow.rewrites` must be right under every schedule, so they leave variables alone,
and they cannot move an op that may fail out of a loop that may not run. Compiled code has one
order, and can remember. So such an op stays in its place, and is skipped while its inputs are the
very arrays that it had last time. Values never change, so its result would be the same.
"""

import itertools
from typing import Any

from dataflow.compiler.statements import (
    Call,
    Forget,
    If,
    Once,
    Statement,
    Var,
    While,
    calls_in,
    walk,
)
from dataflow.rewrites.facts import is_pure


def skip_invariants(block: list[Statement]) -> None:
    """In each loop of a block, put the invariant calls under a `Once`."""
    result: list[Statement] = []
    for statement in block:
        for inner in statement.blocks:
            skip_invariants(inner)
        if isinstance(statement, While) and (calls := _invariant_calls(statement)):
            memos = _put_under_once(statement.blocks[0], {*calls})
            made = [var for call in calls for var in call.targets if var not in statement.results]
            result += [Forget(memos), statement, Forget(memos + made)]
        else:
            result.append(statement)
    block[:] = result


def _in_order(block: list[Statement]) -> list[Statement]:
    """The statements of a block and of its branches, but not those of its loops."""
    found: list[Statement] = []
    for each in block:
        found += _in_order(each.blocks[0] + each.blocks[1]) if isinstance(each, If) else [each]
    return found


def _invariant_calls(loop: While) -> list[Call]:
    """The pure calls that depend only on what is outside the loop, and on variables left alone."""
    varying: set[Any] = {var for part in walk(loop) for var in part.targets}
    writes = [call for call in calls_in(loop) if call.op.definition.effect == "writes"]
    written = {operand for call in writes for operand in call.operands}
    found: list[Call] = []
    for call in _in_order(loop.blocks[0]):
        if not isinstance(call, Call) or not varying.isdisjoint(call.operands):
            continue
        if is_pure(call.op) and call.operands:
            found.append(call)
            varying -= {*call.targets}
        elif call.op.type == "ReadVariableOp" and call.operands[0] not in written:
            varying -= {*call.targets}  # it still reads each time: another thread may assign
    # With scalars alone, asking whether anything has changed takes as long as the work.
    tensors = [tensor for call in found for tensor in (*call.op.inputs, *call.op.outputs)]
    return found if any(tensor.shape.rank != 0 for tensor in tensors) else []


def _put_under_once(block: list[Statement], calls: set[Statement]) -> list[Var]:
    """Give each row of these calls a `Once`. The result is the variables that those remember in."""
    memos: list[Var] = []
    result: list[Statement] = []
    for is_invariant, row in itertools.groupby(block, calls.__contains__):
        if is_invariant:
            result.append(once := _once(list(row)))
            memos += once.targets
            continue
        for statement in row:
            result.append(statement)
            for inner in statement.blocks if isinstance(statement, If) else ():
                memos += _put_under_once(inner, calls)
    block[:] = result
    return memos


def _once(calls: list[Statement]) -> Once:
    made = {var for call in calls for var in call.targets}
    given = [x for call in calls for x in call.operands if isinstance(x, Var) and x not in made]
    watched = [var for var in dict.fromkeys(given) if var.constant is None] or given[:1]
    return Once(watched, calls)
