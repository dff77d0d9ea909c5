"""Functions of one number, applied to each element.

In the gradient rules, `x` is the input, `y` is the output and `grad` is its gradient.
"""

import math
import operator
from typing import Any

import numpy as np

from dataflow import ops
from dataflow.base.values import Value
from dataflow.engine.op_table import Kernel, define_op
from dataflow.engine.tensor import Tensor
from dataflow.ops.elementwise import ELEMENTWISE, STEPS, Binary, BinaryRule, Unary, one, unary
from dataflow.ops.shape_helpers import is_wanted, merged

_NUMBER = "(x: T) -> y: T where T: number"
_FLOAT = "(x: T) -> y: T where T: float"


def backward(
    signature: str, kernel: Kernel, doc: str, *rules: BinaryRule, **options: Any
) -> Binary:
    """Define an op that does a whole gradient in one step, from two inputs of one shape.

    The rules are as for `binary`, and give second derivatives.
    """
    definition = define_op(
        signature, shape=lambda op: merged(x.shape for x in op.inputs), doc=doc, **options
    )(kernel)
    ELEMENTWISE.add(definition.type)
    definition.gradient(
        lambda op, grad: [
            rule(op.inputs[0], op.inputs[1], op.outputs[0], grad) if is_wanted(op, index) else None
            for index, rule in enumerate(rules)
        ]
    )
    return lambda x, y, name=None: definition(x, y, name=name)


negative = unary(f"Neg{_NUMBER}", operator.neg, "Changes the sign.", lambda x, y, grad: -grad)
abs_ = unary(f"Abs{_NUMBER}", operator.abs, "Drops the sign.", lambda x, y, grad: grad * sign(x))
sign: Unary = unary(
    f"Sign{_NUMBER}", np.sign, "Gives -1, 0 or 1, by the sign.", lambda x, y, _: ops.zeros_like(x)
)
floor = unary(f"Floor{_FLOAT}", np.floor, "Rounds down.", no_gradient=STEPS)
ceil = unary(f"Ceil{_FLOAT}", np.ceil, "Rounds up.", no_gradient=STEPS)
round_ = unary(
    f"Round{_NUMBER}",
    lambda x: np.rint(x) if x.dtype.kind == "f" else x,
    "Rounds to the nearest whole number, and halves to the even one.",
    no_gradient=STEPS,
)

square = unary(
    f"Square{_NUMBER}", np.square, "Squares each element.", lambda x, y, grad: grad * (x * 2)
)
reciprocal = unary(
    f"Reciprocal{_FLOAT}",
    np.reciprocal,
    "Gives 1 / x.",
    lambda x, y, grad: _reciprocal_grad(y, grad),
)
sqrt = unary(
    f"Sqrt{_FLOAT}", np.sqrt, "Takes the square root.", lambda x, y, grad: _sqrt_grad(y, grad)
)
rsqrt = unary(
    f"Rsqrt{_FLOAT}",
    lambda x: 1 / np.sqrt(x),
    "Gives 1 over the square root.",
    lambda x, y, grad: _rsqrt_grad(y, grad),
)

exp = unary(f"Exp{_FLOAT}", np.exp, "Raises e to each element.", lambda x, y, grad: grad * y)
expm1 = unary(
    f"Expm1{_FLOAT}",
    np.expm1,
    "Gives exp(x) - 1, even for tiny x.",
    lambda x, y, grad: grad * exp(x),
)
log = unary(
    f"Log{_FLOAT}", np.log, "Takes the natural logarithm.", lambda x, y, grad: grad * reciprocal(x)
)
log1p = unary(
    f"Log1p{_FLOAT}",
    np.log1p,
    "Gives log(1 + x), even for tiny x.",
    lambda x, y, grad: grad / (1 + x),
)

sin = unary(f"Sin{_FLOAT}", np.sin, "Takes the sine.", lambda x, y, grad: grad * cos(x))
cos: Unary = unary(f"Cos{_FLOAT}", np.cos, "Takes the cosine.", lambda x, y, grad: -grad * sin(x))
tan = unary(f"Tan{_FLOAT}", np.tan, "Takes the tangent.", lambda x, y, grad: grad * (1 + y * y))
asin = unary(
    f"Asin{_FLOAT}", np.arcsin, "Takes the arc sine.", lambda x, y, grad: grad * rsqrt(1 - x * x)
)
acos = unary(
    f"Acos{_FLOAT}", np.arccos, "Takes the arc cosine.", lambda x, y, grad: -grad * rsqrt(1 - x * x)
)
atan = unary(
    f"Atan{_FLOAT}", np.arctan, "Takes the arc tangent.", lambda x, y, grad: grad / (1 + x * x)
)
sinh = unary(
    f"Sinh{_FLOAT}", np.sinh, "Takes the hyperbolic sine.", lambda x, y, grad: grad * cosh(x)
)
cosh: Unary = unary(
    f"Cosh{_FLOAT}", np.cosh, "Takes the hyperbolic cosine.", lambda x, y, grad: grad * sinh(x)
)
tanh = unary(
    f"Tanh{_FLOAT}",
    np.tanh,
    "Squashes each element to between -1 and 1.",
    lambda x, y, grad: _tanh_grad(y, grad),
)


def logistic(x: Value) -> Value:
    total = -x
    spare = total if total.ndim else None  # a fresh array can take each result in turn
    total = np.exp(total, spare)
    total += (unit := one(x.dtype))
    return np.divide(unit, total, spare)


sigmoid = unary(
    f"Sigmoid{_FLOAT}",
    logistic,
    "Squashes each element to between 0 and 1.",
    lambda x, y, grad: _sigmoid_grad(y, grad),
)
erf = unary(
    f"Erf{_FLOAT}",
    lambda x: np.vectorize(math.erf, [x.dtype])(x),
    "Takes the Gauss error function.",
    lambda x, y, grad: grad * (2 / math.sqrt(math.pi)) * exp(-square(x)),
)

# These work from the forward op's output `y`, so that a loop need not save its input as well.

_FROM_OUTPUT = "(y: T, dy: T) -> z: T where T: float"


def _through_tanh(y: Value, dy: Value) -> Value:
    return dy * (one(y.dtype) - y * y)


def _through_sigmoid(y: Value, dy: Value) -> Value:
    return dy * ((one(y.dtype) - y) * y)


_tanh_grad: Binary = backward(
    f"TanhGrad{_FROM_OUTPUT}",
    _through_tanh,
    "Takes a gradient back through Tanh.",
    lambda y, dy, z, grad: grad * -2 * dy * y,
    lambda y, dy, z, grad: _tanh_grad(y, grad),
)
_sigmoid_grad: Binary = backward(
    f"SigmoidGrad{_FROM_OUTPUT}",
    _through_sigmoid,
    "Takes a gradient back through Sigmoid.",
    lambda y, dy, z, grad: grad * dy * (1 - 2 * y),
    lambda y, dy, z, grad: _sigmoid_grad(y, grad),
)
_sqrt_grad: Binary = backward(
    f"SqrtGrad{_FROM_OUTPUT}",
    lambda y, dy: 0.5 * dy / y,
    "Takes a gradient back through Sqrt.",
    lambda y, dy, z, grad: -grad * z / y,
    lambda y, dy, z, grad: _sqrt_grad(y, grad),
)
_rsqrt_grad: Binary = backward(
    f"RsqrtGrad{_FROM_OUTPUT}",
    lambda y, dy: -0.5 * dy * y * y * y,
    "Takes a gradient back through Rsqrt.",
    lambda y, dy, z, grad: -1.5 * grad * dy * y * y,
    lambda y, dy, z, grad: _rsqrt_grad(y, grad),
)
_reciprocal_grad: Binary = backward(
    f"ReciprocalGrad{_FROM_OUTPUT}",
    lambda y, dy: -dy * y * y,
    "Takes a gradient back through Reciprocal.",
    lambda y, dy, z, grad: -2 * grad * dy * y,
    lambda y, dy, z, grad: _reciprocal_grad(y, grad),
)


def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    """`log(sigmoid(x))`, without overflow."""
    return negative(ops.nn.softplus(negative(x)), name or "LogSigmoid")
