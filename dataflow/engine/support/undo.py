"""A cond or a loop that fails while it is built leaves nothing behind.

Half a loop is no valid graph, and in a notebook the graph lives on after the error. Success costs
little. Only after a failure are the graph's records searched for whatever refers to the new ops.
"""

import itertools
import threading
from typing import Any

from dataflow.base.interrupts import Steps, block
from dataflow.engine.graph import Graph
from dataflow.engine.operation import Operation
from dataflow.engine.support.operations import senders


@block
def all_or_nothing(graph: Graph) -> Steps[None]:
    """If the `with` block raises, take what it added out of the graph and its collections."""
    ops, names, rewirings = len(graph.ops), len(graph.name_counts), len(graph.rewirings)
    collected = {key: len(graph.get_collection_ref(key)) for key in graph.get_all_collection_keys()}
    if (yield) is None:
        return
    with graph.lock:
        gone = set(graph.ops[ops:])
        rewired = [op for op in graph.rewirings[rewirings:] if op not in gone]
        awaited = [sender for op in rewired for sender in senders(op)]
        # The new ops must stay if another thread's, or an earlier op, may rely on them.
        if any(op.thread != threading.get_ident() for op in gone) or gone.intersection(awaited):
            return
        del graph.ops[ops:]
        graph.rewirings[rewirings:] = rewired
        for key in graph.get_all_collection_keys():
            del graph.get_collection_ref(key)[collected.get(key, 0) :]
        counts = graph.name_counts
        while len(counts) > names:  # once "add_3" is free, the next "add" must try 3 again
            name, _, number = counts.popitem()[0].rpartition("_")
            if name in counts and number.isdecimal():
                counts[name] = min(counts[name], int(number) or 1)
        graph.revision += 1
        _forget(graph, gone)


def _forget(graph: Graph, gone: set[Operation]) -> None:
    """Remove every mention of these ops."""
    # The user may still hold one of them, and is then told what became of it.
    limbo = Graph()
    limbo.description = "a cond, a loop or a gradient that failed while it was built"
    contexts = {each for op in gone if op.context for each in op.context.lineage()}
    conds = [vars(context).get("cond") for context in contexts]
    for op in gone:
        op.graph = limbo
        graph.by_name.pop(op.name, None)
        for tensor in op.inputs:
            tensor.op.users.pop(op, None)
    owners: list[Any] = [graph.labels, graph.unfeedable, *contexts, *conds]
    for owner in (*owners, *graph.extensions.values()):
        for record in (owner, *getattr(owner, "__dict__", {}).values()):
            _sweep(record, gone)


def _sweep(record: Any, gone: set[Operation]) -> None:
    """Drop from a list, a set or a dict whatever belongs to the ops that are gone."""

    def is_gone(item: Any) -> bool:
        if isinstance(item, tuple):
            return any(map(is_gone, item))
        item = getattr(item, "merge", item) if not hasattr(item, "op") else item  # a loop variable
        op = item if isinstance(item, Operation) else getattr(item, "op", None)
        return isinstance(op, Operation) and op in gone

    if isinstance(record, list):
        record[:] = itertools.filterfalse(is_gone, record)
    elif isinstance(record, set):
        record.difference_update([item for item in record if is_gone(item)])
    elif isinstance(record, dict):
        for key, _ in [pair for pair in record.items() if is_gone(pair)]:
            del record[key]
