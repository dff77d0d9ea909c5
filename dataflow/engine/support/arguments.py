"""Checks on both sides of an op: Python arguments become inputs, and results become values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dataflow.base import dtypes, interrupts
from dataflow.base.dtypes import DTYPES, DType, as_dtype
from dataflow.base.errors import InvalidArgumentError, mistake
from dataflow.base.signature import Port, Signature
from dataflow.engine.graph import Graph
from dataflow.engine.operation import Operation
from dataflow.engine.resources import Resource, Wait
from dataflow.engine.tensor import Operand, Tensor

if TYPE_CHECKING:
    from dataflow.engine.op_table import OpDef


def keywords_of(kernel: Callable[..., Any]) -> tuple[Sequence[str], dict[str, Any]]:
    """A function's keyword-only parameters, and their defaults. `inspect` would slow the import."""
    code = getattr(kernel, "__code__", None)
    names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount] if code else ()
    return names, getattr(kernel, "__kwdefaults__", None) or {}


def bad_call(definition: OpDef, args: Sequence[Any], attrs: dict[str, Any]) -> TypeError:
    return _misused(definition, f"got {len(args)} inputs and the attributes {sorted(attrs)}")


def missing_attrs(definition: OpDef, attrs: dict[str, Any]) -> TypeError:
    missing = sorted(definition.attr_names - attrs.keys())
    return _misused(definition, f"needs the attributes {missing}")


def _misused(definition: OpDef, problem: str) -> TypeError:
    names = sorted(definition.attr_names)
    fix = f"call it as {definition.signature.text}, with attributes among {names}."
    return mistake(TypeError, f"{definition.type} {problem}.", fix)


def bad_shapes(op: Operation, error: ValueError) -> ValueError:
    """The error of a shape rule, with the op and the shapes that it was given."""
    given = ", ".join(f"{tensor.shape} from {tensor.op}" for tensor in op.inputs)
    cause = f"{getattr(error, 'cause', error)}\n  In `{op.name}` ({op.type})"
    cause += f", with input shapes {given}." if given else "."
    return mistake(ValueError, cause, getattr(error, "fix", ""))


def first_dtype(value: Any) -> DType | None:
    """The dtype of the first tensor or variable in `value`, however deep in lists."""
    if isinstance(value, Operand):
        return value.dtype
    if isinstance(value, list | tuple):
        return next(filter(None, map(first_dtype, value)), None)
    return None


def to_inputs(
    graph: Graph, signature: Signature, args: Sequence[Any], attrs: dict[str, Any], name: str
) -> list[Tensor]:
    """The flat list of input tensors for a call. Fills in the type and length attributes."""
    for port in signature.inputs + signature.outputs:
        if port.type in attrs:
            given = attrs[port.type]
            attrs[port.type] = list(map(as_dtype, given)) if port.length == "" else as_dtype(given)
    # Tensors settle the types first, so that the 1 in `1 + x` takes the dtype of x.
    for port, arg in zip(signature.inputs, args, strict=True):
        free = port.length != "" and port.type not in DTYPES and port.type not in attrs
        if free and (dtype := first_dtype(arg)):
            attrs[port.type] = dtype

    inputs = []
    for port, arg in zip(signature.inputs, args, strict=True):
        if port.length is None:
            inputs.append(_to_input(graph, signature, port, arg, attrs, f"{name}/{port.name}"))
        else:
            inputs += _to_input_list(graph, signature, port, list(arg), attrs, name)

    for attr, allowed in signature.allowed.items():
        if attrs.setdefault(attr, allowed[0]) not in allowed:
            cause = f"{signature.type} cannot take {attrs[attr]} for {attr}."
            fix = f"use flow.cast to make it one of {', '.join(map(str, allowed))}."
            raise mistake(TypeError, cause, fix)
    return inputs


def _to_input_list(
    graph: Graph, signature: Signature, port: Port, args: list[Any], attrs: dict[str, Any], op: str
) -> list[Tensor]:
    names = [f"{op}/{port.name}_{index}" for index in range(len(args))]
    if port.length:
        attrs[port.length] = len(args)
        pairs = zip(args, names, strict=True)
        return [_to_input(graph, signature, port, arg, attrs, name) for arg, name in pairs]
    wanted = attrs.get(port.type) or [None] * len(args)
    if len(wanted) != len(args):
        cause = f"{signature.type} takes {len(wanted)} tensors as {port.name}, not {len(args)}."
        raise mistake(ValueError, cause)
    tensors = [_convert(graph, *each) for each in zip(args, wanted, names, strict=True)]
    for tensor, dtype in zip(tensors, wanted, strict=True):
        _check_dtype(signature, port, tensor, dtype or tensor.dtype)
    attrs[port.type] = [tensor.dtype for tensor in tensors]
    return tensors


def _to_input(
    graph: Graph, signature: Signature, port: Port, arg: Any, attrs: dict[str, Any], name: str
) -> Tensor:
    wanted = DTYPES.get(port.type) or attrs.get(port.type)
    if wanted is None and port.type in signature.allowed and isinstance(arg, list | tuple):
        wanted = None if arg else signature.allowed[port.type][0]  # [] has no type of its own
    tensor = arg if type(arg) is Tensor else _convert(graph, arg, wanted, name)
    if wanted is None:
        attrs[port.type] = tensor.dtype
    elif tensor.dtype is not wanted:
        _check_dtype(signature, port, tensor, wanted)
    return tensor


def _convert(graph: Graph, arg: Any, dtype: DType | None, name: str) -> Tensor:
    # A Const is an op, so its module needs the op table, which needs this module.
    import dataflow.engine.support.constants

    return dataflow.engine.support.constants.to_tensor(graph, arg, dtype, name + "/")


def _check_dtype(signature: Signature, port: Port, tensor: Tensor, wanted: DType) -> None:
    if tensor.dtype is not wanted:
        cause = (
            f"Input '{port.name}' of {signature.type} has type {tensor.dtype}, which does not "
            f"match the expected type {wanted}. It comes from {tensor.op}."
        )
        raise mistake(TypeError, cause, f"convert it with flow.cast(..., flow.{wanted}).")


def conforming(kernel: Callable[..., Any], op: Operation) -> Callable[..., Any]:
    """The kernel, wrapped if need be so that what it returns are proper values.

    Indexing an array of strings gives bare `bytes`, which must go back into an array.
    A user's kernel also gets read-only inputs, and its results are checked.
    """
    if not op.definition.builtin:
        return _of_the_user(kernel, op)
    strings = [tensor.value_index for tensor in op.outputs if tensor.dtype is dtypes.string]
    if op.definition.blocks or not strings:
        return kernel

    def conformed(*inputs: Any, **keywords: Any) -> Any:
        if op.definition.single_output:
            return np.asarray(kernel(*inputs, **keywords), object)
        results = [*kernel(*inputs, **keywords)]
        for index in strings:
            results[index] = np.asarray(results[index], object)
        return results

    return conformed


def _of_the_user(kernel: Callable[..., Any], op: Operation) -> Callable[..., Any]:
    @interrupts.lets_through
    def guarded(*inputs: Any, **keywords: Any) -> Any:
        return kernel(*map(_read_only, inputs), **keywords)

    def checked(*inputs: Any, **keywords: Any) -> Any:
        result = guarded(*inputs, **keywords)
        if isinstance(result, Wait) or not op.outputs:
            return result
        if op.definition.single_output:
            return _checked(result, op.outputs[0])
        return [_checked(*pair) for pair in zip(result, op.outputs, strict=True)]

    return checked


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def _checked(value: Any, tensor: Tensor) -> Any:
    if isinstance(value, Resource):
        return value
    if value is None:
        raise InvalidArgumentError("The kernel returned None.", fix="return the op's result.")
    array = np.array(value, dtype=tensor.dtype.numpy)
    if not tensor.shape.is_compatible_with(array.shape):
        cause = f"The kernel gave shape {array.shape}, but the shape rule said {tensor.shape}."
        raise InvalidArgumentError(cause, fix="make the kernel and the shape rule agree.")
    return array if tensor.dtype is dtypes.string else array[()]
