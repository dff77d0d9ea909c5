"""Which ops make lasting use of the elements that a run takes off a queue or out of a reader."""

from collections.abc import Collection

from dataflow.base import dtypes
from dataflow.base.traversal import reachable
from dataflow.engine.operation import Operation
from dataflow.engine.plan import Plan

_STORAGE_OF_ONE_RUN = ("Stack", "TensorArray", "TensorList")


def spenders(plan: Plan) -> dict[Operation, set[Operation]]:
    """For each op whose effect outlasts the run, the ops that take the elements which reach it."""
    found: dict[Operation, set[Operation]] = {}
    if not plan.top.may_block:
        return found
    users: dict[Operation, list[Operation]] = {op: [] for op in plan.ops}
    for op in plan.ops:
        for sender in plan.needs(op):
            users[sender].append(op)
    takers = list(filter(_takes, plan.ops))
    # One set serves all the ops that the same takers reach.
    reaching = {op: {op} for op in takers}
    todo = takers.copy()
    while todo:
        sender = todo.pop()
        if lasts(sender, is_last=not users[sender]):
            found[sender] = {taker.as_built for taker in reaching[sender]}
            continue  # what has been used here cannot be used again further on
        for op in users[sender]:
            if op not in reaching:
                reaching[op] = reaching[sender]
            elif not reaching[sender] <= reaching[op]:
                reaching[op] = reaching[op] | reaching[sender]
            else:
                continue
            todo.append(op)
    return found


def may_spend_too_soon(plan: Plan, found: Collection[Operation]) -> bool:
    """Whether compiled code could count an element as used, and then wait or loop with it unused.

    It takes each of the spenders in `found` to use all that could reach it. But a Merge passes on
    only one of its inputs, so the element may have gone another way, or be in a loop variable yet.
    """
    if not found:
        return False
    ops = plan.in_order()
    last_to_wait = max(place for place, op in enumerate(ops) if op.definition.blocks)
    early = set(ops[:last_to_wait])

    def needs(op: Operation) -> list[Operation]:
        return [sender for sender in plan.needs(op) if sender not in found]

    risky = [op for op in found if op in early or plan.block_of[op] is not plan.top]
    merges = [op for op in reachable(risky, needs) if op.type == "Merge"]
    return any(map(_takes, reachable(merges, needs)))


def _takes(op: Operation) -> bool:
    return op.definition.blocks and bool(op.outputs)


def lasts(op: Operation, is_last: bool) -> bool:
    if op.definition.effect != "writes" or _takes(op):
        return False
    if any(tensor.dtype is dtypes.resource for tensor in op.inputs):
        return not op.type.startswith(_STORAGE_OF_ONE_RUN)
    return is_last  # a `py_func` in the middle of a pipeline only prepares the element
