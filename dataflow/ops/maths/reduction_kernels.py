"""Sums, means and maxima along axes, as kernels compute them.

On a small tensor, NumPy takes longer to set a reduction up than to do it. So a sum is a product
with ones there, and a maximum is the element at the argmax.
"""

import functools
from typing import Any

import numpy as np

from dataflow.base.values import Value
from dataflow.ops.maths.arithmetic import divide_toward_zero
from dataflow.ops.shape_helpers import from_start

Axes = tuple[int, ...]

SHORT = 1024  # elements
_LAST = (0,), (-1,)  # of a vector
_ones = functools.lru_cache(maxsize=256)(np.ones)


def sum_along(x: Value, axes: Axes, keep: Any = False) -> Value:
    rank, dtype = x.ndim, x.dtype
    if rank == 1 and len(x) <= SHORT and axes in _LAST and not keep and dtype.char in "fd":
        return x.dot(_ones(len(x), dtype))
    if rank == 2 and len(x) <= SHORT and x.shape[1] <= SHORT and dtype.char in "fd":
        if axes in ((-1,), (1,)):
            total = x.dot(_ones(x.shape[1], dtype))
            return total[:, None] if keep else total
        if axes in ((0,), (0, 1)) and not keep:
            total = x.T.dot(_ones(len(x), dtype))
            return total if axes == (0,) else sum_along(total, (0,))
    if x.size > 2048 and x.ndim > 1 and 1 < x.shape[-1] <= 64 and x.dtype.char in "fd":
        # Over many short rows, einsum is several times quicker than a reduction.
        kept = sorted({*range(x.ndim)} - {from_start(axis, x.ndim) for axis in axes})
        if x.ndim - len(kept) == len(axes) and (x.ndim - 1 in kept or len(axes) == 1):
            total = np.einsum(x, range(x.ndim), kept)
            return np.expand_dims(total, axes) if keep else total
    if x.dtype.char == "e":  # a float16 total stops growing at 2048
        return np.add.reduce(x, axes, np.float32, keepdims=keep).astype(x.dtype)
    return np.add.reduce(x, axes, x.dtype, keepdims=keep)


def mean_along(x: Value, axes: Axes, keep: Any) -> Value:
    if x.dtype.char in "fd":
        total = sum_along(x, axes, keep)
        return total / (x.size // (total.size or 1))
    total = np.add.reduce(x, axes, np.float32 if x.dtype.kind == "f" else None, keepdims=keep)
    count = x.size // (total.size or 1)
    divisor = total.dtype.type(count if x.dtype.kind == "f" else count or 1)
    return divide_toward_zero(total, divisor).astype(x.dtype)


def lowest(dtype: np.dtype[Any]) -> Any:
    return -np.inf if dtype.kind == "f" else np.iinfo(dtype).min


def highest(dtype: np.dtype[Any]) -> Any:
    return np.inf if dtype.kind == "f" else np.iinfo(dtype).max


@functools.lru_cache(maxsize=16)
def row_starts(rows: int, columns: int) -> Value:
    """Where each row of a matrix begins, if its elements are counted straight through."""
    return np.arange(0, rows * columns, columns or 1)


def max_along(x: Value, axes: Axes, keep: Any = False) -> Value:
    if x.ndim == 1 and 0 < x.size <= SHORT and axes in _LAST:
        return x[x.argmax(), None] if keep else x[x.argmax()]
    if x.ndim == 2 and 0 < x.shape[1] <= 64 and axes in ((-1,), (1,)):
        largest = x.take(x.argmax(1) + row_starts(*x.shape))
        return largest[:, None] if keep else largest
    return np.maximum.reduce(x, axes, keepdims=keep, initial=lowest(x.dtype))
