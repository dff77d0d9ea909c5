"""Random ops. Each has its own generator in each session, and draws from it whenever it fires.

A seed makes every new session repeat the same sequence. The numbers are NumPy's, not TensorFlow's.
"""

from __future__ import annotations

import copy
import operator
import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from dataflow import ops
from dataflow.base import dtypes
from dataflow.base.dtypes import DType, as_dtype
from dataflow.base.errors import InvalidArgumentError, mistake
from dataflow.base.shapes import TensorShape
from dataflow.base.values import Value
from dataflow.engine.op_table import Kernel, OpDef, define_op, same_shape
from dataflow.engine.operation import Operation
from dataflow.engine.resources import Resource, Run, State
from dataflow.engine.support.constants import convert_to_tensor
from dataflow.engine.support.default import get_default_graph, name_scope
from dataflow.engine.support.seeds import seeds_for
from dataflow.engine.tensor import Tensor
from dataflow.ops.arrays.filling import sizes_of
from dataflow.ops.shape_helpers import known_int, shape_held_by


def set_random_seed(seed: int | None) -> None:
    """Make the random ops built from now on in the default graph repeat from session to session."""
    get_default_graph().seed = None if seed is None else operator.index(seed)


def make_generator(op: Operation, state: State) -> np.random.Generator:
    """A new generator for an op with the attributes `seed` and `seed2`."""
    seeds = [op.attrs["seed"] % 2**64, op.attrs["seed2"] % 2**64]
    return np.random.default_rng(seeds if any(seeds) else [state.entropy, op.id])


class Generator(Resource):
    """Where one random op has got to in its sequence."""

    kind = "generator"

    def __init__(self, op: Operation, state: State) -> None:
        super().__init__(op)
        self.numbers = make_generator(op, state)
        self.threads: set[int] = set()  # all that have drawn from it

    def copy(self, state: State) -> Self:
        twin = copy.copy(self)
        twin.numbers, twin.threads = copy.deepcopy(self.numbers), set()
        return twin


def generator_for(op: Operation, run: Run) -> Generator:
    generator = run.state.resource(op, Generator)
    generator.threads.add(threading.get_ident())
    return generator


def numbers_for(op: Operation, run: Run) -> np.random.Generator:
    return generator_for(op, run).numbers


def random_op(
    signature: str, shape: Callable[[Operation], Any] = lambda op: shape_held_by(op.inputs[0])
) -> Callable[[Kernel], OpDef]:
    reason = "its output is drawn at random"
    return define_op(signature, shape=shape, attrs={"seed": 0, "seed2": 0}, no_gradient=reason)


_FLOATS = "(shape: T) -> dtype where T: index, dtype: float"


@random_op(f"RandomUniform{_FLOATS}")
def _uniform(shape: Value, *, dtype: DType, op: Operation, run: Run) -> Value:
    """Draws numbers evenly from 0 up to, but not including, 1."""
    if dtype is dtypes.float16:  # rounding a wider float could give 1
        return (numbers_for(op, run).integers(1024, size=shape.tolist()) / 1024).astype(np.float16)
    return numbers_for(op, run).random(shape.tolist(), dtype.numpy)


@random_op(
    "RandomUniformInt(shape: T, minval: Tout, maxval: Tout) -> Tout where T: index, Tout: index"
)
def _uniform_int(shape: Value, low: Value, high: Value, *, op: Operation, run: Run) -> Value:
    """Draws integers evenly from a lower bound up to, but not including, an upper one."""
    if low >= high and shape.all():
        raise InvalidArgumentError(f"Need minval < maxval, but got {low} and {high}.")
    return numbers_for(op, run).integers(low, high, shape.tolist(), low.dtype)


@random_op(f"RandomStandardNormal{_FLOATS}")
def _normal(shape: Value, *, dtype: DType, op: Operation, run: Run) -> Value:
    """Draws numbers from the normal distribution with mean 0 and standard deviation 1."""
    wide = np.promote_types(dtype.numpy, np.float32)
    numbers = numbers_for(op, run).standard_normal(shape.tolist(), wide)
    return numbers.astype(dtype.numpy, copy=False)


@random_op(f"TruncatedNormal{_FLOATS}")
def _truncated(shape: Value, *, dtype: DType, op: Operation, run: Run) -> Value:
    """Draws standard normal numbers, and draws again for any beyond 2 or -2."""
    drawn = _normal.kernel(shape, dtype=dtype, op=op, run=run).reshape(-1)
    again = np.flatnonzero(abs(drawn) >= 2)
    while again.size:
        drawn[again] = numbers_for(op, run).standard_normal(again.size)
        again = again[abs(drawn[again]) >= 2]
    return drawn.reshape(shape.tolist())


def draw(definition: OpDef, seed: int | None, *inputs: Any, **attrs: Any) -> Tensor:
    return definition(*inputs, **attrs, **seeds_for(get_default_graph(), seed))


def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers drawn evenly from `minval` up to `maxval`, anew in each run. Floats end at 1."""
    with name_scope(name, "random_uniform", [sizes_of(shape), minval, maxval]) as scope:
        if as_dtype(dtype).is_integer:
            if maxval is None:
                raise mistake(ValueError, "Must specify maxval for an integer dtype.")
            return draw(_uniform_int, seed, shape, minval, maxval, Tout=dtype, name=scope)
        if maxval is None and isinstance(minval, int | float) and minval == 0:
            return draw(_uniform, seed, shape, dtype=dtype, name=scope)
        low, high = (convert_to_tensor(x, dtype) for x in (minval, 1 if maxval is None else maxval))
        return ops.add(draw(_uniform, seed, shape, dtype=dtype) * (high - low), low, scope)


def random_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers drawn from a normal distribution, anew in each run."""
    with name_scope(name, "random_normal", [sizes_of(shape), mean, stddev]) as scope:
        return ops.add(draw(_normal, seed, shape, dtype=dtype) * stddev, mean, scope)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Like `random_normal`, but never as far as two standard deviations from the mean."""
    with name_scope(name, "truncated_normal", [sizes_of(shape), mean, stddev]) as scope:
        return ops.add(draw(_truncated, seed, shape, dtype=dtype) * stddev, mean, scope)


@random_op("RandomShuffle(value: T) -> T", same_shape)
def _shuffle(value: Value, *, op: Operation, run: Run) -> Value:
    """Puts the rows in a random order."""
    return numbers_for(op, run).permutation(value) if value.ndim else value


def random_shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of `value` in a random order, anew in each run."""
    with name_scope(name, "RandomShuffle", [value]) as scope:
        return draw(_shuffle, seed, value, name=scope)


def _samples_shape(op: Operation) -> TensorShape:
    return op.inputs[0].shape.with_rank(2)[:1].concatenate([known_int(op.inputs[1])])


@random_op(
    "Multinomial(logits: T, num_samples: int32) -> output_dtype"
    " where T: number, output_dtype: index",
    _samples_shape,
)
def _multinomial(
    logits: Value, count: Value, *, output_dtype: DType = dtypes.int64, op: Operation, run: Run
) -> Value:
    """Draws class numbers for each row, with the chances that the row's softmax gives."""
    if logits.ndim != 2 or not np.isfinite(logits).any(1).all():
        raise InvalidArgumentError("The logits must be a matrix with a finite score in each row.")
    scores = np.where(np.isfinite(logits), logits, -np.inf).astype(np.float64)
    bounds = np.exp(scores - scores.max(1, keepdims=True)).cumsum(1)
    darts = numbers_for(op, run).random((len(logits), count)) * bounds[:, -1:]
    hits = [row.searchsorted(thrown, "right") for row, thrown in zip(bounds, darts, strict=True)]
    return np.array(hits, output_dtype.numpy).reshape(darts.shape)


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """For each row of `logits`, `num_samples` class numbers drawn by the row's softmax."""
    with name_scope(name, "categorical", [logits]) as scope:
        wanted = dtype or dtypes.int64
        return draw(_multinomial, seed, logits, num_samples, output_dtype=wanted, name=scope)


def multinomial(
    logits: Any,
    num_samples: Any,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: Any = None,
) -> Tensor:
    """The older spelling of `random.categorical`."""
    return categorical(logits, num_samples, output_dtype, seed, name or "multinomial")
