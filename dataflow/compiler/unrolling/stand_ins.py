"""Running kernels on stand-ins for arrays, to learn which NumPy calls they make.

A stand-in tells its shape and dtype, but never its numbers. So whatever code can do with one, it
would do for any numbers. Whatever it works out without one is fixed, and needs no step.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dataflow.base.values import Value
from dataflow.compiler.unrolling.kept import MOST_BYTES
from dataflow.compiler.unrolling.steps import (
    MOST_STEPS,
    CannotUnroll,
    Place,
    Step,
    Whole,
    address_of,
    copy,
    listed,
)

SMALL = 4096  # elements; up to here, calling NumPy costs about as much as the work


class Recorder:
    """Writes down `steps`. No buffer is written twice, so the same call gives the same result."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.made: dict[Any, Place] = {}  # by the call that made it
        self.fixed: set[int] = set()  # the `id` of each fixed array that the steps hold
        self.fixed_bytes = 0
        self.numbers: dict[Any, Value] = {}  # by dtype and bytes
        self.vectors: dict[Any, tuple[Value, Value]] = {}  # fixed arrays, and the same made flat
        self.kernel = ""  # the op type of the one that is running
        self.calls = 0  # of NumPy, by that kernel so far

    def write_down(self, step: Step) -> None:
        for each in step.inputs:
            if isinstance(each, np.ndarray):
                owner = each.base if isinstance(each.base, np.ndarray) else each
                self.fixed_bytes += 0 if id(owner) in self.fixed else owner.nbytes
                self.fixed.add(id(owner))
        if len(self.steps) == MOST_STEPS or self.fixed_bytes > MOST_BYTES:
            raise CannotUnroll
        self.steps.append(step)

    def follow(
        self, kernel: Callable[..., Any], op_type: str, /, *inputs: Any, **attrs: Any
    ) -> Any:
        """Call a pure kernel: step by step if it takes stand-ins, and otherwise as a whole."""
        self.kernel, self.calls = op_type, 0
        try:
            return kernel(*inputs, **attrs)
        except Exception:  # a true error comes again
            return self.call_whole(kernel, *inputs, **attrs)
        finally:
            self.kernel = ""

    def call_whole(self, kernel: Callable[..., Any], /, *inputs: Any, **attrs: Any) -> Any:
        """Make one step of a kernel that looks at the numbers, or has state."""
        kernel = functools.partial(kernel, **attrs) if attrs else kernel
        result = kernel(*map(value_of, inputs))
        values = list(map(np.asarray, listed(result)))
        places = list(map(Place.like, values))
        self.write_down(Step(Whole(kernel, len(inputs)), list(map(place_of, inputs)), places))
        outputs = list(map(functools.partial(StandIn, self), values, places))
        return outputs[0] if isinstance(result, np.ndarray | np.generic) else outputs

    def call(self, function: Any, inputs: Sequence[Any], result: Value) -> StandIn:
        """Write down `function(*inputs, out)`, which has just given `result`."""
        return StandIn(self, result, self.place_for(function, list(map(place_of, inputs)), result))

    def place_for(self, function: Any, given: list[Any], result: Value, kind: Any = None) -> Place:
        """Where the result will be. A call that was made before is not written down again."""
        if result.dtype.hasobject:
            raise CannotUnroll
        key = function, result.shape, result.strides, result.dtype, *map(_identity, given)
        if (place := self.made.get(key)) is None:
            self.write_down(Step(function, given, [place := Place.like(result)], kind))
            self.made[key] = place
        return place

    def copy(self, x: Any) -> StandIn:
        return self.call(copy, [x], np.array(value_of(x), order="C"))

    def ufunc(self, ufunc: np.ufunc, inputs: Sequence[Any], out: Value | None) -> StandIn:
        """A ufunc is one of NumPy's functions that work element by element, such as `np.add`."""
        result = np.asarray(ufunc(*map(value_of, inputs), out=out))
        inputs = [x if type(x) is StandIn else self.as_array(x, result) for x in inputs]
        if ufunc.signature or not (1 < result.size <= SMALL and result.flags.c_contiguous):
            return self.call(_with_out(ufunc), inputs, result)
        self.calls += 1
        # The second call in one Sigmoid is best batched with the second call in another.
        kind = ufunc, self.kernel, self.calls if self.kernel else 0, result.dtype
        vectors = [self.as_vector(x, result) for x in inputs]
        buffer = self.place_for(_with_out(ufunc), vectors, result.ravel(), kind).buffer
        return StandIn(self, result, Place(buffer, 0, result.shape, result.strides, result.dtype))

    def as_array(self, fixed: Any, result: Value) -> Value:
        """NumPy would convert a number on every call. Equal numbers become one array."""
        if type(fixed) in (int, float):
            if result.dtype.kind != "f":
                raise CannotUnroll  # it takes the dtype of another input
            fixed = result.dtype.type(fixed)
        array = np.asarray(fixed)
        if array.ndim:
            return array
        return self.numbers.setdefault((array.dtype, array.tobytes()), array)

    def as_vector(self, x: Any, result: Value) -> Any:
        """An input as a number or a vector with no gaps. For those, NumPy has a quicker way."""
        if not x.ndim:
            return place_of(x)
        if type(x) is not StandIn:
            key = id(x), result.shape
            return self.vectors.setdefault(key, (x, np.broadcast_to(x, result.shape).ravel()))[1]
        if x.shape != result.shape or not x.value.flags.c_contiguous:
            x = self.call(copy, [x], np.empty(result.shape, x.dtype))
        return Place(x.place.buffer, x.place.offset, (x.size,), (x.dtype.itemsize,), x.dtype)

    def concatenate(self, parts: Sequence[Any], axis: Any = 0) -> StandIn:
        """Each part is copied to its side of the result, which is quicker than NumPy's way."""
        result, axis = np.concatenate(list(map(value_of, parts)), axis), operator.index(axis)
        if result.dtype.hasobject:
            raise CannotUnroll
        place = Place.like(result)
        offset = place.offset
        for part in parts:
            side = place._replace(offset=offset, shape=part.shape)
            if part.size:
                self.write_down(Step(copy, [place_of(part)], [side]))
            offset += part.shape[axis] * result.strides[axis]
        return StandIn(self, result, place)


@functools.cache
def _with_out(ufunc: np.ufunc) -> Callable[..., Any]:
    if ufunc in (np.maximum, np.minimum):  # these two take their output only by name
        return lambda x, y, out: ufunc(x, y, out=out)
    return ufunc


def value_of(x: Any) -> Any:
    return x.value if type(x) is StandIn else x


def place_of(x: Any) -> Any:
    return x.place if type(x) is StandIn else x


def _identity(given: Any) -> Any:
    return given if type(given) is Place else id(given)


class StandIn(NDArrayOperatorsMixin):
    """Takes the part of an array. `value` is the array in this run, and `place` in later ones."""

    def __init__(self, recorder: Recorder, value: Value, place: Place) -> None:
        self.recorder, self.value, self.place = recorder, value, place
        self.shape, self.ndim = value.shape, value.ndim
        self.size, self.dtype = value.size, value.dtype
        self.is_shared = False  # with a view, which is another array on the same memory

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise CannotUnroll

    # Each of these would tell the numbers.
    __array__ = __bool__ = __index__ = __float__ = _refuse

    # Views need no step.

    def _view(self, view: Value) -> StandIn:
        if self.dtype.hasobject or not np.may_share_memory(view, self.value):
            raise CannotUnroll
        offset = self.place.offset + address_of(view) - address_of(self.value)
        place = Place(self.place.buffer, offset, view.shape, view.strides, view.dtype)
        other = StandIn(self.recorder, view, place)
        self.is_shared = other.is_shared = True
        return other

    def __getitem__(self, index: Any) -> StandIn:
        found = self.value[index]
        if not found.ndim:  # NumPy has copied the one element out
            found = self.value[(*np.index_exp[index], None)].reshape(())
        return self._view(found)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[StandIn]:
        return map(self.__getitem__, range(len(self)))

    def reshape(self, *shape: Any) -> StandIn:
        is_view = np.may_share_memory(self.value.reshape(*shape), self.value)
        source = self if is_view else self.copy()
        return source._view(source.value.reshape(*shape))

    def transpose(self, *axes: Any) -> StandIn:
        return self._view(self.value.transpose(*axes))

    T = property(transpose)

    def swapaxes(self, one: int, other: int) -> StandIn:
        return self._view(self.value.swapaxes(one, other))

    def view(self, dtype: Any) -> StandIn:
        return self._view(self.value.view(dtype))

    # These do work.

    def copy(self) -> StandIn:
        return self.recorder.copy(self)

    def dot(self, other: Any) -> Any:
        product = np.asarray(self.value.dot(value_of(other)))
        return self.recorder.call(np.ndarray.dot, [self, other], product)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method in ("reduce", "accumulate") and "out" not in options:
            # If we raised here, NumPy would never free the inputs.
            return self.recorder.call_whole(getattr(ufunc, method), *inputs, **options)
        out, *more = options.pop("out", [None])
        if method != "__call__" or options or more or ufunc.nout > 1:
            raise CannotUnroll
        if ufunc is np.power:  # it rounds otherwise once a broadcast exponent is written out
            raise CannotUnroll
        if out is None:
            return self.recorder.ufunc(ufunc, inputs, None)
        if type(out) is not StandIn or out.is_shared:
            raise CannotUnroll
        # `x += y` is written down with a new place, for which `x` stands from now on.
        new = self.recorder.ufunc(ufunc, inputs, np.empty_like(out.value))
        out.value, out.place = new.value, new.place
        return out

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> Any:
        if function is not np.concatenate:
            raise CannotUnroll
        return self.recorder.concatenate(*inputs, **options)
