"""Leaner kernels, for ops of which the compiler knows more than a kernel can.

A kernel must check its inputs and work out its axes on every call. If the static shapes and the
constant inputs settle all that, a shortcut does the rest alone. It is no part of the op's meaning:
it gives the kernel's result bit for bit, and fails when the kernel fails.

A rule is `rule(op, *constants)`, where `constants` has each input's value if the compiler knows
it, and None if not. It gives a function of all the op's inputs, or None to keep the kernel.
"""

import functools
import operator
from collections.abc import Callable, Container, Sequence
from typing import Any, TypeAlias

import numpy as np

from dataflow.base.values import Value
from dataflow.compiler.inline import Inline
from dataflow.engine.op_table import Kernel
from dataflow.engine.operation import Operation
from dataflow.engine.resources import origin
from dataflow.engine.tensor import Tensor
from dataflow.ops.arrays.joining import part_indices
from dataflow.ops.arrays.slicing import LATER, partial_index, spelled_index
from dataflow.ops.maths.reduction_kernels import SHORT
from dataflow.ops.maths.reductions import REDUCERS
from dataflow.ops.shape_helpers import from_start, known_int, size_along

Rule: TypeAlias = Callable[..., Kernel | None]

SHORTCUTS: dict[str, Rule] = {}  # by op type


def shortcut(*op_types: str) -> Callable[[Rule], Rule]:
    """Enter a rule in the table."""

    def enter(rule: Rule) -> Rule:
        SHORTCUTS.update(dict.fromkeys(op_types, rule))
        return rule

    return enter


def shortcut_for(
    op: Operation, constants: Sequence[Value | None], planned: Container[str] = ()
) -> Kernel | None:
    """A leaner kernel for `op`, if there is one. `planned` has the op types of its plan."""
    rule = SHORTCUTS.get(op.type)
    if rule is _stack and ("StackClose" in planned or "StackCloseV2" in planned):
        return None
    return rule(op, *constants) if rule else None


# Arithmetic


@shortcut("Maximum", "Minimum")
def _extreme(op: Operation, *constants: Value) -> Kernel | None:
    # Python's own would lose a NaN, so they serve only for integers.
    if op.outputs[0].shape.rank == 0 and op.outputs[0].dtype.is_integer:
        return max if op.type == "Maximum" else min
    return None


@shortcut("FloorDiv")
def _floordiv(op: Operation, x: Value, y: Value) -> Kernel | None:
    return operator.floordiv if op.attrs["T"].is_integer and y is not None and y.all() else None


@shortcut("FloorMod")
def _mod(op: Operation, x: Value, y: Value) -> Kernel | None:
    return operator.mod if op.attrs["T"].is_floating or (y is not None and y.all()) else None


@shortcut("AddN")
def _add_n(op: Operation, *constants: Value) -> Kernel | None:
    if op.attrs["T"].numpy.hasobject or not all(x.shape.is_fully_defined() for x in op.inputs):
        return None
    return operator.add if len(op.inputs) == 2 else lambda *xs: functools.reduce(operator.add, xs)


@shortcut("Cast")
def _cast(op: Operation, x: Value) -> Kernel | None:
    # Calling np.float32 is far quicker than astype. Calling np.int8 would refuse what must wrap.
    source, target = op.attrs["SrcT"], op.attrs["DstT"]
    safe = not target.is_integer or np.can_cast(source.numpy, target.numpy)
    return target.as_numpy_dtype if safe and not op.attrs["Truncate"] else None


@shortcut("MatMul")
def _matmul(op: Operation, *constants: Value) -> Kernel | None:
    if any(x.shape.rank != 2 for x in op.inputs):
        return None
    if (op.outputs[0].shape.num_elements() or 0) > 30_000:
        return None  # `dot` would first fill the whole result with zeros
    if any({*x.shape.as_list()} <= {1, None} for x in op.inputs):
        return None  # `dot` takes a 1 by 1 matrix for a number, and then NaN times 0 is 0
    flip_a, flip_b = op.attrs["transpose_a"], op.attrs["transpose_b"]
    # On small matrices, `dot` takes little more than half the time of `@`.
    return Inline("{0}" + ".T" * flip_a + ".dot({1}" + ".T" * flip_b + ")")


@shortcut(*REDUCERS)
def _reduction(op: Operation, x: Value, indices: Value) -> Kernel | None:
    if indices is None or not indices.size:
        return None
    reduce, axes, keep = REDUCERS[op.type], tuple(indices.ravel().tolist()), op.attrs["keep_dims"]
    if op.type == "Sum" and not keep and (ones := _ones_to_sum(op.inputs[0])) is not None:
        return lambda x, _: x.dot(ones)
    return lambda x, _: reduce(x, axes, keep)


def _ones_to_sum(x: Tensor) -> Value | None:
    """The ones whose product with `x` is its sum, if it is a vector that kernels sum that way."""
    length, dtype = x.shape[0] if x.shape.rank == 1 else None, x.dtype.numpy
    return np.ones(length, dtype) if length and length <= SHORT and dtype.char in "fd" else None


# Choices


def choose(condition: Value, x: Value, y: Value) -> Value:
    return x if condition else y


@shortcut("Select")
def _select(op: Operation, *constants: Value) -> Kernel | None:
    condition, x, y = (tensor.shape for tensor in op.inputs)
    return choose if condition.rank == 0 and x.is_fully_defined() and x == y else None


@shortcut("SelectV2")
def _select_v2(op: Operation, condition: Value, x: Value, y: Value) -> Kernel | None:
    dtype = op.outputs[0].dtype
    if not (dtype.is_floating and op.inputs[0].shape.rank):
        return _select(op)
    # np.where is ten times slower than a product when the choices are erratic, as in dropout.
    # Multiplying the bits, not the numbers, makes even NaN and inf into 0.
    bits, real = np.dtype(f"i{dtype.size}"), dtype.numpy
    if y is not None and not y.ndim and not y.view(bits):
        return lambda condition, x, _: (x.view(bits) * condition).view(real)
    if x is not None and not x.ndim and not x.view(bits):
        return lambda condition, _, y: (y.view(bits) * ~condition).view(real)
    return None


# Shapes and parts


@shortcut("BroadcastGradientArgs")
def _broadcast_gradient_args(op: Operation, *constants: Value) -> Kernel:
    # Shape ops give one and the same vector for equal shapes, and most often they are equal.
    work_out, scalar = op.definition.kernel, np.zeros(0, op.attrs["T"].numpy)
    neither = work_out(scalar, scalar)
    return lambda one, other: neither if one is other else work_out(one, other)


@shortcut("Reshape")
def _reshape(op: Operation, x: Value, shape: Value) -> Kernel | None:
    if shape is None or not shape.all():
        return None
    sizes = tuple(shape.ravel().tolist())
    return lambda x, _: x if x.shape == sizes else x.reshape(sizes)


@shortcut("ExpandDims")
def _expand_dims(op: Operation, x: Value, dim: Value) -> Kernel | None:
    if dim is None or not op.inputs[0].shape:
        return None
    index = (*[slice(None)] * from_start(dim.item(), len(op.inputs[0].shape) + 1), None)
    return lambda x, _: x[index]


@shortcut("Pack")
def _pack(op: Operation, *constants: Value) -> Kernel | None:
    plain = op.attrs["axis"] == 0 and op.attrs["T"].numpy.kind != "O"
    return (lambda *values: np.array(values)) if plain else None


@shortcut("Split", "SplitV")
def _split(op: Operation, *constants: Value) -> Kernel | None:
    dim, place = (constants[0], 1) if op.type == "Split" else (constants[2], 0)
    given = op.inputs[place].shape
    if dim is None or size_along(given, int(dim)) is None:
        return None
    axis = from_start(int(dim), len(given))
    sizes: list[Any] = [part.shape[axis] for part in op.outputs]
    if None in sizes or len(sizes) == 1:
        return None
    cut = operator.itemgetter(*part_indices(axis, sizes))
    return (lambda dim, x: cut(x)) if op.type == "Split" else (lambda x, sizes, dim: cut(x))


@shortcut("StridedSlice")
def _strided_slice(op: Operation, x: Value, *bounds: Value) -> Kernel | None:
    if all(bound is not None for bound in bounds):
        index = spelled_index(op, *(bound.tolist() for bound in bounds))
        return lambda x, begin, end, strides: x[index]
    if partial_index(op) == (LATER,):
        return lambda x, begin, end, strides: x[begin[0]]
    return None


# State


shortcut("ReadVariableOp")(lambda op, *_: Inline("{0}.read()"))
shortcut("TensorArrayReadV3")(lambda op, *_: Inline("{0}.read({1}, {2})"))
shortcut("TensorArrayWriteV3")(lambda op, *_: Inline("{0}.write({1}, {2}, {3})"))


@shortcut("StackPush", "StackPushV2", "StackPop", "StackPopV2")
def _stack(op: Operation, *constants: Value) -> Kernel | None:
    """A stack that has the right dtype and no limit, and is never closed, is only a list."""
    maker = origin(op.inputs[0]).op
    if maker.attrs.get("elem_type") is not op.outputs[0].dtype:
        return None
    max_size = known_int(maker.inputs[0]) if maker.type == "StackV2" else None
    if maker.type != "Stack" and max_size != -1:
        return None
    pushing = len(op.inputs) == 2
    return Inline("{0}.items.append({1})", passes_on=1) if pushing else Inline("{0}.items.pop()")
