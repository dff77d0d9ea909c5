"""What a kernel works out from its op's attributes once, and not again for every record."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from dataflow.base import dtypes
from dataflow.base.dtypes import DType
from dataflow.base.values import Value
from dataflow.engine.operation import Operation

T = TypeVar("T")


def once_for_each_op(make: Callable[[Operation], T]) -> Callable[[Operation], T]:
    """`make`, with its results kept in the op's graph, so that they are freed along with it."""

    class Made(dict[Operation, T]):
        """A graph's extension: the results so far."""

    def made(op: Operation) -> T:
        try:
            return op.graph.extensions[Made][op]  # type: ignore[no-any-return]
        except KeyError:
            return op.graph.extension(Made).setdefault(op, make(op))

    return made


def scalar_maker(dtype: DType) -> Callable[[Any], Value]:
    """The function that makes a value of one Python number, or of `bytes`."""
    if dtype is dtypes.string:
        return functools.partial(np.array, dtype=object)
    one: Any = dtype.numpy.type(1)
    return one.__mul__  # type: ignore[no-any-return]  # four times as quick as calling the type
