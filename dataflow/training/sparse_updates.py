"""Training only the rows of a table that a step looked up, as for word embeddings.

The gradient of a lookup is `IndexedSlices`. Each step here is the usual one, on those rows alone.
"""

import threading
from collections.abc import Callable
from typing import Any

from dataflow import ops
from dataflow.base.values import Value
from dataflow.engine.op_table import OPS, OpDef, define_op
from dataflow.engine.tensor import Tensor
from dataflow.ops.arrays.gathering import check_indices
from dataflow.ops.arrays.indexed_slices import IndexedSlices
from dataflow.state.variable_ops import VariableState, scatter_update, variable_shape
from dataflow.training import apply_ops

_ONE_AT_A_TIME = threading.Lock()


class _SomeRows:
    """Stands in for a variable's cell, and shows a kernel only some of its rows."""

    def __init__(self, cell: VariableState, indices: Value) -> None:
        check_indices(indices, len(cell.read()))
        self.cell, self.indices = cell, indices

    def take(self) -> Value:
        return self.cell.read().take(self.indices, 0)

    def put(self, rows: Value) -> None:
        scatter_update.kernel(self.cell, self.indices, rows)

    def update(self, change: Callable[[Value, Value], Value], grad: Value) -> Value:
        self.put(change(self.take(), grad))
        return self.cell.read()


def _define_sparse(dense: OpDef) -> None:
    """Define `SparseApply...`: the same step, with `indices` after `grad`, each at most once."""
    ports = dense.signature.inputs
    cells = sum(port.type == "resource" for port in ports)
    at = [port.name for port in ports].index("grad") + 1

    def kernel(*inputs: Any, op: Any) -> Value:
        with _ONE_AT_A_TIME:
            views = [_SomeRows(cell, inputs[at]) for cell in inputs[:cells]]
            return dense.kernel(*views, *inputs[cells:at], *inputs[at + 1 :], **dense.keywords(op))

    signature = dense.signature.text.replace("grad: T", "grad: T, indices: Tindices")
    define_op(
        f"Sparse{signature}, Tindices: index",
        shape=variable_shape,
        attrs=dense.attr_defaults,
        effect="writes",
        no_gradient=dense.no_gradient,
        doc=f"Does {dense.type} on the given rows of a variable, and leaves the others.",
    )(kernel)


def _summed(rows: IndexedSlices) -> list[Tensor]:
    """The values and the indices of the same gradient, with each index once."""
    indices, places = ops.unique(rows.indices)
    return [ops.unsorted_segment_sum(rows.values, places, ops.size(indices)), indices]


def apply_to(dense: OpDef, *inputs: Tensor | IndexedSlices, **attrs: Any) -> Tensor:
    """Build an Apply op or, if its gradient is `IndexedSlices`, its sparse form."""
    flat = [x for each in inputs for x in ([each] if isinstance(each, Tensor) else _summed(each))]
    return OPS[dense.type if len(flat) == len(inputs) else f"Sparse{dense.type}"](*flat, **attrs)


for _dense in (
    apply_ops.with_momentum,
    apply_ops.adagrad,
    apply_ops.adadelta,
    apply_ops.rms_prop,
    apply_ops.centered_rms_prop,
):
    _define_sparse(_dense)
