"""Arithmetic on pairs of tensors, and casts between dtypes.

In the gradient rules, `x` and `y` are the inputs, `z` is the output and `grad` is its gradient.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from dataflow import ops
from dataflow.base import dtypes
from dataflow.base.dtypes import DType, as_dtype
from dataflow.base.errors import InvalidArgumentError, mistake
from dataflow.base.values import Value
from dataflow.engine.op_table import define_op, same_shape
from dataflow.engine.operation import Operation
from dataflow.engine.support.arguments import first_dtype
from dataflow.engine.support.constants import convert_to_tensor
from dataflow.engine.support.default import name_scope
from dataflow.engine.tensor import Tensor
from dataflow.ops.arrays.indexed_slices import IndexedSlices, like
from dataflow.ops.elementwise import STEPS, Binary, binary
from dataflow.ops.shape_helpers import alike, merged

_NUMBERS = "(x: T, y: T) -> z: T where T: number"
_FLOATS = "(x: T, y: T) -> z: T where T: float"


def _as_is(x: Tensor, y: Tensor, z: Tensor, grad: Tensor) -> Tensor:
    return grad


_add = binary(f"AddV2{_NUMBERS}", operator.add, "Adds two tensors.", _as_is, _as_is)
_old_add = binary(
    f"Add{_NUMBERS}|string", operator.add, "Adds numbers, or joins strings.", _as_is, _as_is
)


def add(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x + y`. Strings are joined."""
    dtype = first_dtype([x, y])
    if dtype is None:
        x = convert_to_tensor(x)
        dtype = x.dtype
    return (_old_add if dtype is dtypes.string else _add)(x, y, name or "Add")


subtract = binary(
    f"Sub{_NUMBERS}",
    operator.sub,
    "Subtracts the second tensor from the first.",
    _as_is,
    lambda x, y, z, grad: -grad,
)
multiply = binary(
    f"Mul{_NUMBERS}",
    operator.mul,
    "Multiplies two tensors, element by element.",
    lambda x, y, z, grad: grad * y,
    lambda x, y, z, grad: grad * x,
)
realdiv = binary(
    f"RealDiv{_FLOATS}",
    operator.truediv,
    "Divides the first tensor by the second.",
    lambda x, y, z, grad: grad / y,
    lambda x, y, z, grad: grad * (-z / y),
)
div_no_nan: Binary = binary(
    f"DivNoNan{_FLOATS}",
    lambda x, y: np.where(y == 0, 0, x / y),
    "Divides the first tensor by the second, but gives 0 where the second is 0.",
    lambda x, y, z, grad: div_no_nan(grad, y),
    lambda x, y, z, grad: grad * div_no_nan(-z, y),
)
squared_difference = binary(
    f"SquaredDifference{_NUMBERS}",
    lambda x, y: np.square(x - y),
    "Squares the difference of two tensors.",
    lambda x, y, z, grad: 2 * grad * (x - y),
    lambda x, y, z, grad: 2 * grad * (y - x),
)
pow_ = binary(
    f"Pow{_NUMBERS}",
    lambda x, y: x[()] ** y[()],  # as scalars: an array of no axes would be rounded otherwise
    "Raises the first tensor to the power of the second.",
    lambda x, y, z, grad: grad * y * x ** (y - 1),
    # Where x <= 0 there is no real slope along y, and the logarithm of 1 makes it 0.
    lambda x, y, z, grad: grad * z * ops.log(ops.where_v2(x > 0, x, 1)),
)
_atan2 = binary(
    "Atan2(y: T, x: T) -> z: T where T: float",
    np.arctan2,
    "Gives the angle of the point whose y is the first input and whose x is the second.",
    lambda y, x, z, grad: grad * x / (x * x + y * y),
    lambda y, x, z, grad: grad * -y / (x * x + y * y),
)


def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    """The angle of the point (x, y). As in every library, `y` comes first."""
    return _atan2(y, x, name)


# On a tie, the first input gets the gradient.
maximum = binary(
    f"Maximum{_NUMBERS}",
    np.maximum,
    "Gives the larger of each pair of elements.",
    lambda x, y, z, grad: ops.where_v2(x >= y, grad, 0),
    lambda x, y, z, grad: ops.where_v2(x >= y, 0, grad),
)
minimum = binary(
    f"Minimum{_NUMBERS}",
    np.minimum,
    "Gives the smaller of each pair of elements.",
    lambda x, y, z, grad: ops.where_v2(x <= y, grad, 0),
    lambda x, y, z, grad: ops.where_v2(x <= y, 0, grad),
)


# Division with a remainder


def _nonzero(divisor: Value, x: Value) -> Value:
    if divisor.dtype.kind != "f" and not (divisor.all() if divisor.ndim else divisor) and x.size:
        fix = "build the division inside a branch of flow.cond, or cast to a float for inf."
        raise InvalidArgumentError("Integer division by zero.", fix=fix)
    return divisor


def _floor_divide(x: Value, y: Value) -> Value:
    # NumPy's 1.0 // 0.1 is 9, where TensorFlow rounds the quotient first and gets 10.
    return np.floor(x / y) if x.dtype.kind == "f" else x // _nonzero(y, x)


def divide_toward_zero(x: Value, y: Value) -> Value:
    """Division as in C: exact for floats, and with the fraction dropped for integers."""
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, _nonzero(y, x))) // y


floordiv = binary(
    f"FloorDiv{_NUMBERS}", _floor_divide, "Divides and rounds down.", no_gradient=STEPS
)
mod = floormod = binary(
    f"FloorMod{_NUMBERS}",
    lambda x, y: x % _nonzero(y, x),
    "Gives the remainder of a division that rounds down.",
    _as_is,
    lambda x, y, z, grad: grad * -(x // y),
)
truncatediv = binary(
    "TruncateDiv(x: T, y: T) -> z: T where T: integer",
    divide_toward_zero,
    "Divides integers and rounds toward zero.",
)


def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y`. Integers are cast to floats first."""
    with name_scope(name, "truediv", [x, y]) as scope:
        x, y = alike(x, y)
        if x.dtype.is_integer and x.dtype is y.dtype:
            real = dtypes.float32 if x.dtype.size <= 2 else dtypes.float64
            x, y = cast(x, real), cast(y, real)
        return realdiv(x, y, scope)


divide = truediv


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Python 2's `x / y`: integers round down, and floats do not."""
    with name_scope(name, "div", [x, y]) as scope:
        x, y = alike(x, y)
        return (floordiv if x.dtype.is_integer else realdiv)(x, y, scope)


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """`x` times one number."""
    return like(x, multiply(scalar, x.values if isinstance(x, IndexedSlices) else x, name))


@define_op(
    "AddN(inputs: N*T) -> sum: T where T: number|variant",
    shape=lambda op: merged(x.shape for x in op.inputs),
)
def _add_n(*values: Value) -> Value:
    """Adds any number of tensors of one shape."""
    total = values[0]
    for value in values[1:]:
        if value.shape != total.shape:
            cause = f"Inputs must have the same shape, but got {total.shape} and {value.shape}."
            raise InvalidArgumentError(cause, fix="use + to broadcast.")
        total = total + value
    return total


_add_n.gradient(lambda op, grad: [grad] * len(op.inputs))


def add_n(inputs: Sequence[Any], name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape."""
    if not isinstance(inputs, list | tuple) or not inputs:
        fix = "pass a list such as [a, b]. Is the collection that you are summing empty?"
        raise mistake(ValueError, "add_n needs a list of at least one tensor.", fix)
    return _add_n(inputs, name=name)


# Casts


@define_op(
    "Cast(x: SrcT) -> y: DstT where SrcT: number|bool, DstT: number|bool",
    shape=same_shape,
)
def _cast(x: Value, *, DstT: DType, Truncate: bool = False) -> Value:
    """Converts to another dtype. A float becomes an integer by dropping its fraction."""
    if Truncate and x.dtype.kind == "f" and DstT.is_floating and DstT.size < x.itemsize:
        lost = np.finfo(x.dtype).nmant - np.finfo(DstT.numpy).nmant  # bits dropped, not rounded
        x = (x.view(f"i{x.itemsize}") >> lost << lost).view(x.dtype)
    return x.astype(DstT.numpy)


@_cast.gradient
def _cast_gradient(op: Operation, grad: Tensor) -> Tensor | None:
    return cast(grad, op.attrs["SrcT"]) if op.attrs["SrcT"].is_floating else None


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    """`x` in another dtype. Floats become integers by dropping the fraction."""
    if isinstance(x, IndexedSlices):
        return like(x, cast(x.values, dtype, name))  # type: ignore[no-any-return]
    tensor, wanted = convert_to_tensor(x), as_dtype(dtype)
    if tensor.dtype is wanted:
        return tensor
    if dtypes.string in (tensor.dtype, wanted):
        cause = f"Cast {tensor.dtype} to {wanted} is not supported."
        raise mistake(TypeError, cause, "use flow.strings.to_number or flow.as_string.")
    return _cast(tensor, DstT=wanted, name=name)


def to_float(x: Any, name: str = "ToFloat") -> Tensor:
    """`x` cast to float32."""
    return cast(x, dtypes.float32, name)


def to_double(x: Any, name: str = "ToDouble") -> Tensor:
    """`x` cast to float64."""
    return cast(x, dtypes.float64, name)


def to_int32(x: Any, name: str = "ToInt32") -> Tensor:
    """`x` cast to int32."""
    return cast(x, dtypes.int32, name)


def to_int64(x: Any, name: str = "ToInt64") -> Tensor:
    """`x` cast to int64."""
    return cast(x, dtypes.int64, name)
