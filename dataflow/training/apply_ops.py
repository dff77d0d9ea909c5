"""The ops that take one training step on one variable, and give its new value.

Each reads, computes and writes as one step. A slot is a variable in which an optimizer keeps a
running figure, such as an average gradient. Slots are changed in place. That, and `+=` and `*=` on
a fresh result, save making another large array.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dataflow.base.errors import InvalidArgumentError
from dataflow.base.values import Value
from dataflow.engine.op_table import OpDef, define_op
from dataflow.engine.operation import Operation
from dataflow.state.variable_ops import VariableState, variable_shape

Rule: TypeAlias = Callable[..., Sequence[Value]]
_BLOCK = 1 << 16  # elements
_FITS_IN_CACHE = 1 << 20  # elements; below this, blocks cost more than they save


def _shape(op: Operation) -> Any:
    gradient = next(
        tensor
        for port, tensor in zip(op.definition.signature.inputs, op.inputs, strict=True)
        if port.name in ("grad", "delta")
    )
    return variable_shape(op).merge_with(gradient.shape)


def _define(kind: str, cells: str, values: str, **attrs: Any) -> Callable[..., OpDef]:
    ports = [f"{name}: resource" for name in cells.split()] + [f"{v}: T" for v in values.split()]
    return define_op(
        f"Apply{kind}({', '.join(ports)}) -> out: T where T: float",
        shape=_shape,
        attrs={"use_locking": False, **attrs},
        effect="writes",
        no_gradient="a training step changes state, and gradients follow only data",
    )


def _check_scalars(settings: Sequence[Value]) -> None:
    for setting in settings:
        if setting.ndim:
            cause = f"A learning rate or other setting is not a scalar: it is {setting.shape}."
            raise InvalidArgumentError(cause, fix="give one number.")


def _misfit(old: Value, value: Value) -> InvalidArgumentError:
    cause = (
        f"The variable is {old.dtype} {old.shape}, but its gradient or a slot is "
        f"{value.dtype} {value.shape}."
    )
    return InvalidArgumentError(cause, fix="pair each gradient with its own variable.")


def _moved(old: Value, change: Value) -> Value:
    if change.shape != old.shape or change.dtype != old.dtype:
        raise _misfit(old, change)
    change += old
    return change


def _in_blocks(rule: Rule, old: Value, inputs: Sequence[Value]) -> Value:
    """The new variable, a block at a time, so that the many passes stay in the cache."""
    result = np.empty(old.shape, old.dtype)
    new, old, *flat = (value.reshape(-1) for value in (result, old, *inputs))
    for start in range(0, old.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        change, *_ = rule(*[value[block] for value in flat])
        np.add(change, old[block], new[block])
    return result


def _step(
    var: VariableState,
    slots: Sequence[VariableState],
    settings: Sequence[Value],
    grad: Value,
    rule: Rule,
) -> Value:
    """Update under the variable's lock. `rule(grad, *slots)` gives the change, then each slot."""
    _check_scalars(settings)
    if len({var, *slots}) <= len(slots):
        cause = "A variable cannot be its own slot, nor serve as two slots."
        raise InvalidArgumentError(cause, fix="make another.")

    def change(old: Value, grad: Value) -> Value:
        held, shape, dtype = [], old.shape, old.dtype
        try:
            for slot in slots:
                held.append(slot.take())
            for value in (grad, *held):
                if value.shape != shape or value.dtype != dtype:
                    raise _misfit(old, value)
            if old.size > _FITS_IN_CACHE:
                return _in_blocks(rule, old, [grad, *held])
            new, *held = rule(grad, *held)  # the same arrays, unless they are scalars
            new += old
            return new
        finally:
            for index, value in enumerate(held):
                slots[index].put(value)

    return var.update(change, grad)


def _toward(average: Value, value: Value, keep: Value) -> Value:
    """Move a moving average, in place, for one more value."""
    move = value - average
    move *= 1 - keep
    average += move
    return average


def _toward_square(average: Value, value: Value, keep: Value) -> Value:
    """`_toward` the square of a value, with one spare array and not two."""
    move = np.square(value)
    move -= average
    move *= 1 - keep
    average += move
    return average


@_define("GradientDescent", "var", "alpha delta")
def gradient_descent(var: VariableState, alpha: Value, delta: Value) -> Value:
    """Moves a variable against its gradient: `var -= alpha * delta`."""
    _check_scalars([alpha])
    return var.update(_moved, delta * -alpha)


@_define("Momentum", "var accum", "lr grad momentum")
def with_momentum(
    var: VariableState,
    accum: VariableState,
    lr: Value,
    grad: Value,
    momentum: Value,
    *,
    use_nesterov: bool = False,
) -> Value:
    """Moves a variable against a decaying sum of its gradients."""

    def rule(grad: Value, velocity: Value) -> Sequence[Value]:
        velocity *= momentum
        velocity += grad
        return (grad + velocity * momentum if use_nesterov else velocity) * -lr, velocity

    return _step(var, (accum,), (lr, momentum), grad, rule)


@_define("Adagrad", "var accum", "lr grad")
def adagrad(
    var: VariableState, accum: VariableState, lr: Value, grad: Value, *, update_slots: bool = True
) -> Value:
    """Moves a variable by its gradient over the root of the sum of all its squared gradients."""

    def rule(grad: Value, squares: Value) -> Sequence[Value]:
        if update_slots:
            squares += grad * grad
        change = grad * -lr
        change /= np.sqrt(squares)
        return change, squares

    return _step(var, (accum,), (lr,), grad, rule)


@_define("Adadelta", "var accum accum_update", "lr rho epsilon grad")
def adadelta(
    var: VariableState, accum: VariableState, accum_update: VariableState, *values: Value
) -> Value:
    """Moves a variable by its gradient, times the size of recent moves over that of gradients."""
    *settings, grad = values
    lr, rho, epsilon = settings

    def rule(grad: Value, square: Value, moves: Value) -> Sequence[Value]:
        square = _toward_square(square, grad, rho)
        move = np.sqrt((moves + epsilon) / (square + epsilon)) * grad
        return move * -lr, square, _toward_square(moves, move, rho)

    return _step(var, (accum, accum_update), settings, grad, rule)


def _rms_velocity(velocity: Value, spread: Value, settings: Sequence[Value], grad: Value) -> Value:
    lr, _, momentum, epsilon = settings
    push = grad * lr
    push /= np.sqrt(spread + epsilon)
    velocity *= momentum
    velocity += push
    return velocity


@_define("RMSProp", "var ms mom", "lr rho momentum epsilon grad")
def rms_prop(var: VariableState, ms: VariableState, mom: VariableState, *values: Value) -> Value:
    """Moves a variable by its gradient over the root of its recent mean squared gradient."""
    *settings, grad = values

    def rule(grad: Value, square: Value, velocity: Value) -> Sequence[Value]:
        square = _toward_square(square, grad, settings[1])
        velocity = _rms_velocity(velocity, square, settings, grad)
        return -velocity, square, velocity

    return _step(var, (ms, mom), settings, grad, rule)


@_define("CenteredRMSProp", "var mg ms mom", "lr rho momentum epsilon grad")
def centered_rms_prop(
    var: VariableState, mg: VariableState, ms: VariableState, mom: VariableState, *values: Value
) -> Value:
    """Moves a variable by its gradient over the gradient's recent standard deviation."""
    *settings, grad = values

    def rule(grad: Value, mean: Value, square: Value, velocity: Value) -> Sequence[Value]:
        mean, square = _toward(mean, grad, settings[1]), _toward_square(square, grad, settings[1])
        velocity = _rms_velocity(velocity, square - mean * mean, settings, grad)
        return -velocity, mean, square, velocity

    return _step(var, (mg, ms, mom), settings, grad, rule)


@_define("Adam", "var m v", "beta1_power beta2_power lr beta1 beta2 epsilon grad")
def adam(
    var: VariableState,
    m: VariableState,
    v: VariableState,
    *values: Value,
    use_nesterov: bool = False,
) -> Value:
    """Moves a variable by its recent mean gradient over the root of the recent mean square."""
    *settings, grad = values
    beta1_power, beta2_power, lr, beta1, beta2, epsilon = settings

    def rule(grad: Value, mean: Value, square: Value) -> Sequence[Value]:
        mean, square = _toward(mean, grad, beta1), _toward_square(square, grad, beta2)
        # Both averages start at zero, and this rate makes up for that.
        rate = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
        ahead = _toward(mean.copy(), grad, beta1) if use_nesterov else mean
        spread = np.sqrt(square)
        spread += epsilon
        change = np.divide(ahead, spread, spread) if spread.ndim else ahead / spread
        change *= -rate
        return change, mean, square

    return _step(var, (m, v), settings, grad, rule)
