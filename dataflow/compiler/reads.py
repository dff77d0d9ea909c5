"""One more pass, which only the compiler may use, because its code has just one order.

Each use of a variable is a read of its own. While those stay apart, so does all that is computed
from them, even if it is the same work twice.
"""

from typing import Any

from dataflow.engine.operation import Operation
from dataflow.engine.support.spending import lasts
from dataflow.engine.tensor import Tensor


class Reads(dict[Any, Operation]):
    """The reads of variables since the last op that could have changed one."""

    ops_seen = 0  # how many of the graph's ops, which are in program order, have been looked at


def share_reads(op: Operation) -> list[Tensor] | None:
    """The variable was read just now, and since then the run has neither changed it nor waited."""
    if op.type != "ReadVariableOp":
        return None
    reads, ops = op.graph.extension(Reads), op.graph.ops
    if any(map(_may_change_variables, ops[reads.ops_seen :])):
        reads.clear()
    reads.ops_seen = len(ops)
    first = reads.setdefault((op.inputs, frozenset(op.control_inputs), op.context), op)
    return None if first is op else first.outputs


def _may_change_variables(op: Operation) -> bool:
    return lasts(op, is_last=True) or op.definition.blocks or not op.definition.builtin
