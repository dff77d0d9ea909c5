"""The ops that read and change a variable, through its handle.

Values never change: an assignment points the variable's cell at a new value, and a read that
fired earlier keeps the old one. A scatter or a training step reuses the old array, but only if
nothing else can see it.
"""

from __future__ import annotations

import functools
import operator
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from dataflow.base.errors import FailedPreconditionError, InvalidArgumentError, OutOfRangeError
from dataflow.base.shapes import UNKNOWN, TensorShape
from dataflow.base.values import Value, to_fed_value
from dataflow.engine.op_table import OPS, OpDef, define_op, scalar_shape
from dataflow.engine.operation import Operation
from dataflow.engine.resources import Resource, Run, State, origin
from dataflow.engine.tensor import Tensor
from dataflow.ops.arrays.segments import combine_at
from dataflow.ops.arrays.slicing import spelled_index

_NO_GRADIENT = "an assignment changes state, and gradients follow only data"


class VariableState(Resource):
    """A variable's value in one session."""

    kind = "variable"

    def __init__(self, op: Operation, state: State) -> None:
        super().__init__(op)
        self.value: Value | None = None
        self.lock = threading.RLock()  # an update reads, computes and writes as one step

    def read(self) -> Value:
        value = self.value
        if value is None:
            with self.lock:  # perhaps it is only out, after a `take`
                if (value := self.value) is None:
                    raise self._uninitialized()
        return value

    def update(self, change: Callable[[Value, Value], Value], operand: Value) -> Value:
        """Replace the value with `change(value, operand)`, and give the new one."""
        with self.lock:
            self.value = new = change(self.read(), operand)
        return new

    def take(self) -> Value:
        """The value, to be changed in place. Other threads wait until `put` brings it back.

        It is a copy if a token, a view or a trace shares the array.
        """
        self.lock.acquire()
        held = [self.value]
        try:
            if held[0] is None:
                raise self._uninitialized()
            self.value = None  # so that no reader can come by it now
            return _unshared(held)
        except BaseException:
            self.put(held[0])
            raise

    def put(self, value: Value) -> None:
        self.value = value
        self.lock.release()

    def edit(self, change: Callable[[Value], None]) -> Value:
        """Change the array in place, and give it."""
        value = self.take()
        try:
            change(value)
        finally:
            self.put(value)
        return value

    def write(self, value: Value) -> None:
        with self.lock:
            self.value = value

    def _uninitialized(self) -> FailedPreconditionError:
        local = any(v.op is self.op for v in self.op.graph.get_collection("local_variables"))
        kind = "local" if local else "global"
        cause = f"Attempting to use uninitialized value: the {kind} variable {self.op}."
        fix = f"run flow.{kind}_variables_initializer() in this session first."
        error = FailedPreconditionError(cause, fix=fix)
        error.details.append(self.op.twin_note())
        return error

    def contents(self) -> list[Value]:
        with self.lock:
            return [] if self.value is None else [self.value]

    def copy(self, state: State) -> VariableState:
        twin = VariableState(self.op, state)
        with self.lock:
            twin.value = self.value
        return twin

    def fetched(self) -> Value:
        return self.read()

    def fed(self, data: Any) -> VariableState:
        attrs = self.op.attrs
        return _FedCell(self, to_fed_value(data, attrs["dtype"], attrs["shape"], self.op))


def _unshared(held: list[Value]) -> Value:
    """An array that is safe to change: the one in the list, if only that list can see it."""
    if not held[0].ndim and held[0].dtype.kind == "f":
        return held[0][()]  # a scalar, which nothing can change, and which is quick to work with
    alone = sys.getrefcount(held[0]) == 2  # the list's reference, and the argument
    flags = held[0].flags
    reusable = alone and flags.owndata and flags.writeable and flags.c_contiguous
    return held[0] if reusable else held[0].copy()


class _FedCell(VariableState):
    """A variable in a run that feeds it: reads see the fed value, and writes reach the real one."""

    def __init__(self, real: VariableState, value: Value) -> None:
        self.op, self.lock, self.value, self.real = real.op, real.lock, value, real

    def update(self, change: Callable[[Value, Value], Value], operand: Value) -> Value:
        return self.real.update(change, operand)

    def edit(self, change: Callable[[Value], None]) -> Value:
        return self.real.edit(change)

    def take(self) -> Value:
        return self.read().copy()

    def put(self, value: Value) -> None:
        self.real.write(value)

    def write(self, value: Value) -> None:
        self.real.write(value)


def variable_shape(op: Operation) -> TensorShape:
    """The static shape of the variable that is the op's first input."""
    shape: TensorShape = origin(op.inputs[0]).op.attrs.get("shape", UNKNOWN)
    return shape


def _assigned_shape(op: Operation) -> TensorShape:
    new = op.inputs[1].shape
    return variable_shape(op).merge_with(new) if op.attrs.get("validate_shape", True) else new


@define_op(
    "VarHandleOp() -> resource",
    shape=scalar_shape,
    attrs={"dtype": None, "shape": UNKNOWN, "shared_name": ""},
)
def var_handle(*, op: Operation, run: Run) -> VariableState:
    """Names a variable, whose value the session keeps from one run to the next."""
    found: Any = run.state.resources.get(op)
    return found or run.state.resource(op, VariableState)


@define_op(
    "ReadVariableOp(resource: resource) -> value: dtype", shape=variable_shape, effect="reads"
)
def read_variable(cell: VariableState) -> Value:
    """Gives the value that a variable has at the moment this op fires."""
    return cell.read()


@read_variable.gradient
def _read_gradient(op: Operation, grad: Tensor) -> Tensor:
    return grad  # the gradients of all of a variable's reads add up on its handle


@define_op("VarIsInitializedOp(resource: resource) -> bool", shape=scalar_shape, effect="reads")
def is_initialized(cell: VariableState) -> Value:
    """Tells whether a variable has a value yet."""
    return np.bool_(len(cell.contents()))


@define_op(
    "Assign(ref: resource, value: T) -> T",
    shape=_assigned_shape,
    effect="writes",
    no_gradient=_NO_GRADIENT,
)
def assign(cell: VariableState, value: Value, *, validate_shape: bool = True) -> Value:
    """Gives a variable a new value, and passes the value on."""
    declared = cell.op.attrs["shape"]
    if validate_shape and not declared.admits(value.shape):
        raise _mismatch(declared, value.shape)
    cell.write(value)
    return value


def _mismatch(held: Any, given: Any) -> InvalidArgumentError:
    cause = f"The shapes must match: the variable is {held} and the value is {given}."
    return InvalidArgumentError(cause, fix="give a value of the variable's shape.")


def _define_update(type_name: str, combine: Callable[[Value, Value], Value], doc: str) -> OpDef:
    def change(old: Value, operand: Value) -> Value:
        if old.shape != operand.shape:
            raise _mismatch(old.shape, operand.shape)
        return combine(old, operand)

    def update(cell: VariableState, operand: Value) -> Value:
        return cell.update(change, operand)

    return define_op(
        f"{type_name}(ref: resource, value: T) -> T where T: number",
        shape=_assigned_shape,
        effect="writes",
        no_gradient=_NO_GRADIENT,
        doc=doc,
    )(update)


assign_add = _define_update("AssignAdd", operator.add, "Adds to a variable, and gives the sum.")
assign_sub = _define_update("AssignSub", operator.sub, "Subtracts from a variable; gives the rest.")


def _define_scatter(type_name: str, change_rows: Callable[..., None], doc: str) -> OpDef:
    def change(old: Value, indices: Value, updates: Value) -> None:
        if updates.shape not in ((), indices.shape + old.shape[1:]):
            raise _mismatch(f"{old.shape}, with indices {indices.shape},", updates.shape)
        outside = (indices < 0) | (indices >= len(old))
        if outside.any():
            cause = f"Index {np.extract(outside, indices)[0]} is not in [0, {len(old)})."
            raise InvalidArgumentError(cause, fix="give the numbers of rows that the variable has.")
        change_rows(old, indices, np.broadcast_to(updates, indices.shape + old.shape[1:])[()])

    def scatter(cell: VariableState, indices: Value, updates: Value) -> Value:
        return cell.edit(lambda table: change(table, indices, updates))

    return define_op(
        f"{type_name}(ref: resource, indices: Tindices, updates: T) -> T where Tindices: index",
        shape=lambda op: variable_shape(op).with_rank_at_least(1),
        effect="writes",
        no_gradient=_NO_GRADIENT,
        doc=doc,
    )(scatter)


scatter_update = _define_scatter("ScatterUpdate", operator.setitem, "Replaces rows of a variable.")
_add_at, _subtract_at = (functools.partial(combine_at, ufunc) for ufunc in (np.add, np.subtract))
scatter_add = _define_scatter("ScatterAdd", _add_at, "Adds to rows of a variable.")
scatter_sub = _define_scatter("ScatterSub", _subtract_at, "Subtracts from rows of a variable.")


@define_op(
    "StridedSliceAssign(ref: resource, begin: Index, end: Index, strides: Index, value: T) -> T"
    " where Index: index",
    shape=variable_shape,
    attrs=OPS["StridedSlice"].attr_defaults,
    effect="writes",
    no_gradient=_NO_GRADIENT,
)
def assign_slice(
    cell: VariableState, begin: Value, end: Value, strides: Value, value: Value, *, op: Operation
) -> Value:
    """Replaces the part of a variable that square brackets would take."""
    index = spelled_index(op, begin.tolist(), end.tolist(), strides.tolist())
    index += () if ... in index else (...,)  # so that even one element is a view

    def change(old: Value) -> None:
        old[index] = value

    if not cell.read().ndim:  # a scalar is no array that could be changed in place
        return cell.update(lambda old, new: new.reshape(old.shape)[()], value)
    return cell.edit(change)


@define_op(
    "ResourceCountUpTo(resource: resource) -> T where T: index", shape=scalar_shape, effect="writes"
)
def count_up_to(cell: VariableState, *, limit: int) -> Value:
    """Gives a variable's value and adds one to it, until it reaches a limit."""
    return cell.update(_count, limit) - 1


def _count(old: Value, limit: int) -> Value:
    if old >= limit:
        raise OutOfRangeError(f"Reached limit of {limit}.")
    return old + 1
