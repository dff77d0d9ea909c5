"""Python and NumPy data, turned into the values that flow along edges.

A value is a NumPy array or a NumPy scalar, and nothing ever changes it. Strings are `bytes` in an
object array, even a single one, because NumPy's own string types drop trailing zero bytes.
"""

import os
import reprlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dataflow.base import dtypes
from dataflow.base.dtypes import DType
from dataflow.base.errors import mistake
from dataflow.base.shapes import TensorShape

Value: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

_TEXT = (bytes, str, os.PathLike, bytearray)


def as_bytes(text: Any) -> bytes:
    """Text, bytes or a path as `bytes`."""
    if type(text) is bytes:
        return text
    if isinstance(text, os.PathLike):
        return os.fsencode(text)
    if not isinstance(text, str | bytes | bytearray):
        fix = "keep strings and numbers in separate tensors."
        raise mistake(TypeError, f"Expected string, but got {reprlib.repr(text)}.", fix)
    return text.encode() if isinstance(text, str) else bytes(text)


def _first_item(data: Any) -> Any:
    while isinstance(data, list | tuple | np.ndarray):
        if isinstance(data, np.ndarray):
            return data.flat[0] if data.size else None
        data = data[0] if data else None
    return data


def _strings(data: Any) -> Array:
    items = np.array(data, dtype=object)
    if set(map(type, items.flat)) <= {bytes}:  # such as records, which need no converting
        return items
    return np.array([as_bytes(item) for item in items.flat], dtype=object).reshape(items.shape)


def _numbers(data: Any) -> Array:
    try:
        array = np.array(data)
    except ValueError:
        cause = f"Cannot convert {reprlib.repr(data)} to a tensor: its rows differ in length."
        raise mistake(ValueError, cause, "pad the rows to one length.") from None
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind not in "biuf":
        cause = f"Cannot convert {reprlib.repr(data)} to a tensor of numbers."
        raise mistake(TypeError, cause, "give a number, or a list or NumPy array of numbers.")
    return array


def _default_dtype(data: Any, array: Array) -> DType:
    """Python's numbers become 32 bits wide if they fit. NumPy's keep their type."""
    if isinstance(data, np.ndarray | np.generic) or array.dtype.kind in "bu":
        return dtypes.as_dtype(array.dtype)
    if isinstance(first := _first_item(data), np.generic) and first.dtype == array.dtype:
        return dtypes.as_dtype(array.dtype)
    if array.dtype.kind == "f":
        return dtypes.float32
    return dtypes.int32 if (array.astype(np.int32) == array).all() else dtypes.int64


def _plain_number(number: float, dtype: DType | None) -> Value | None:
    """The commonest literal or feed, by a short cut: a number that fits any 32-bit dtype."""
    dtype = dtype or (dtypes.int32 if type(number) is int else dtypes.float32)
    fits = dtype.is_floating or (type(number) is int and dtype.numpy.kind == "i")
    return (
        dtype.as_numpy_dtype(number) if fits and dtype.size >= 4 and abs(number) < 2**31 else None
    )


def to_value(data: Any, dtype: DType | None = None, *, fed: bool = False) -> Value:
    """A private copy of `data` with the given dtype, or with the one that suits it.

    Nothing is rounded to an integer or wrapped. A literal must also be of the dtype's kind, so
    2.0 is no int32, unless it is `fed`.

    >>> to_value([1, 2.5]), to_value(2**40)
    (array([1. , 2.5], dtype=float32), np.int64(1099511627776))
    """
    if type(data) in (int, float) and (number := _plain_number(data, dtype)) is not None:
        return number
    if dtype is dtypes.string or (dtype is None and isinstance(_first_item(data), _TEXT)):
        return _strings(data)
    if (
        dtype is None
        and isinstance(data, np.ndarray)
        and data.dtype.kind in "OSU"
        and not data.size
    ):
        return _strings(data)
    array = _numbers(data)
    dtype = dtype or _default_dtype(data, array)
    if array.dtype == dtype.numpy:
        return array if array.ndim else array[()]
    literal = not fed and not isinstance(data, np.ndarray | np.generic) and array.size
    kinds = "iuf" if dtype.is_floating else "iu" if dtype.is_integer else "b"
    if dtype.numpy.kind == "O" or (literal and array.dtype.kind not in kinds):
        cause = f"Expected {dtype}, but got {reprlib.repr(data)}."
        raise mistake(TypeError, cause, "write it in that type, or convert with flow.cast.")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype.numpy)
    if not dtype.is_floating and (lost := converted != array).any():
        cause = f"{array[lost].flat[0]} cannot be held exactly by {dtype}."
        raise mistake(ValueError, cause, "round it yourself, or use a dtype that can hold it.")
    return converted if converted.ndim else converted[()]


def to_fed_value(data: Any, dtype: DType, shape: TensorShape, target: object) -> Value:
    """The value for a feed of `target`, which has this dtype and static shape."""
    try:
        value = to_value(data, dtype, fed=True)
    except (TypeError, ValueError) as error:
        cause, fix = getattr(error, "cause", error), getattr(error, "fix", "")
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise mistake(kind, f"Cannot feed {target}. {cause}", fix) from None
    if not shape.admits(value.shape):
        cause = f"Cannot feed value of shape {value.shape} for {target}, which has shape {shape}."
        raise mistake(ValueError, cause, "reshape the value, or declare None for sizes that vary.")
    return value
