"""Which ops make lasting use of the elements that a run takes off a queue or out of a reader."""

from collections.abc import Callable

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


def may_spend_too_soon(plan: Plan, found: dict[Operation, set[Operation]]) -> bool:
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
    for taker in filter(_takes, reachable(merges, needs)):
        sure = _surely_reached(plan, taker, needs) if plan.block_of[taker] is plan.top else set()
        if any(taker.as_built in found[op] and op not in sure for op in risky):
            return True
    return False


def _surely_reached(
    plan: Plan, taker: Operation, needs: Callable[[Operation], list[Operation]]
) -> set[Operation]:
    """The ops that depend on `taker` whichever way each cond goes, if each loop runs at all."""

    def holds(op: Operation) -> bool:
        if op.type == "Merge":
            return all(tensor.op in sure for tensor in op.inputs)
        senders = needs(op)
        if op.type == "Exit":  # what leaves has come round by the Merge before its Switch
            earlier = [x for switch in senders for merge in needs(switch)[:1] for x in needs(merge)]
            senders += [each for each in earlier if each.type == "NextIteration"]
        return op is taker or not sure.isdisjoint(senders)

    ops = plan.in_order()
    sure = set(ops)
    while True:
        count = len(sure)
        for op in ops:
            if op in sure and not holds(op):
                sure.remove(op)
        if len(sure) == count:
            return sure


def _takes(op: Operation) -> bool:
    return op.definition.blocks and bool(op.outputs)


def lasts(op: Operation, is_last: bool) -> bool:
    if op.definition.effect != "writes" or _takes(op):
        return False
    if any(tensor.dtype is dtypes.resource for tensor in op.inputs):
        return not op.type.startswith(_STORAGE_OF_ONE_RUN)
    return is_last  # a `py_func` in the middle of a pipeline only prepares the element
