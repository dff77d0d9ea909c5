"""Sparse tensors: the few values that are there, and where they are."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dataflow import ops
from dataflow.base import dtypes
from dataflow.base.dtypes import DType
from dataflow.base.errors import InvalidArgumentError, mistake
from dataflow.base.shapes import TensorShape
from dataflow.base.values import Array, Value
from dataflow.engine.op_table import define_op
from dataflow.engine.support.constants import convert_to_tensor
from dataflow.engine.support.default import name_scope
from dataflow.engine.tensor import Composite, Tensor
from dataflow.formats.tensors import make_tensor_proto, read_tensor
from dataflow.ops.arrays.filling import zero_of
from dataflow.ops.shape_helpers import shape_held_by
from dataflow.runtime.session import session_or_default


class SparseTensorValue(NamedTuple):
    """What fetching a `SparseTensor` gives, and what feeds one."""

    indices: Any
    values: Any
    dense_shape: Any


class SparseTensor(Composite):
    """Three tensors that stand for one: `values[i]` lies at `indices[i]` in a `dense_shape`.

    >>> import dataflow as flow
    >>> few = flow.SparseTensor(indices=[[0, 1], [1, 2]], values=[4, 5], dense_shape=[2, 3])
    >>> flow.Session().run(flow.sparse_tensor_to_dense(few)).tolist()
    [[0, 4, 0], [0, 0, 5]]
    """

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, dtypes.int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64, "dense_shape")
        self.dtype, self.op, self.graph = self.values.dtype, self.values.op, self.values.graph
        self.declared_shape = TensorShape(None)  # what is known besides `dense_shape`'s value
        indices, values, dense_shape = (tensor.shape for tensor in self.components())
        if not (
            values.rank in (None, 1)
            and dense_shape.rank in (None, 1)
            and indices.is_compatible_with([values[0], dense_shape[0]])
        ):
            cause = (
                f"A SparseTensor cannot have indices of shape {indices}, values of shape {values} "
                f"and a dense_shape of shape {dense_shape}."
            )
            fix = "give one row of indices for each value, with one column for each axis."
            raise mistake(ValueError, cause, fix)

    @classmethod
    def from_value(cls, sparse_tensor_value: SparseTensorValue | SparseTensor) -> SparseTensor:
        """A sparse tensor with the same three parts."""
        given = sparse_tensor_value
        if not isinstance(given, SparseTensorValue | SparseTensor):
            fix = "only a VarLenFeature parses to one; other features are dense already."
            raise mistake(TypeError, f"Expected a SparseTensor, but got {given!r:.80}.", fix)
        return cls(given.indices, given.values, given.dense_shape)

    @property
    def shape(self) -> TensorShape:
        return shape_held_by(self.dense_shape).merge_with(self.declared_shape)

    def get_shape(self) -> TensorShape:
        return self.shape

    def with_values(self, new_values: Any) -> SparseTensor:
        """Other values in the same places."""
        return SparseTensor(self.indices, new_values, self.dense_shape)

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """Fetch the value, in the given session or the default one."""
        return session_or_default(session).run(self, feed_dict)

    def components(self) -> list[Tensor]:
        return [self.indices, self.values, self.dense_shape]

    def rebuilt(self, components: list[Tensor]) -> SparseTensor:
        return SparseTensor(*components)

    def fetched(self, values: list[Any]) -> SparseTensorValue:
        return SparseTensorValue(*values)

    def component_shapes(self, invariant: Any) -> list[Any]:
        """A loop's invariant for a sparse tensor is the shape of `dense_shape`."""
        (rank,) = TensorShape(invariant).with_rank(1)
        return [[None, rank], [None], [rank]]

    def for_queue(self, many: bool) -> Tensor:
        """Three strings, or with `many` three for each row: a fixed shape, which can be batched."""
        return (_serialize_many if many else _serialize)(*self.components())

    def from_queue(self, batch: Tensor, many: bool) -> SparseTensor:
        """The sparse tensor that a batch of `for_queue` rows makes up."""
        indices, values, dense_shape = _deserialize_many.build(batch, dtype=self.dtype).outputs
        if (rank := self.dense_shape.shape[0]) is not None:
            rank += 0 if many else 1
            indices.shape, dense_shape.shape = TensorShape([None, rank]), TensorShape([rank])
        return SparseTensor(indices, values, dense_shape)

    def __repr__(self) -> str:
        return f"<SparseTensor '{self.values.name}' shape={self.shape} dtype={self.dtype}>"


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """A sparse tensor to be fed with a `SparseTensorValue`, or any (indices, values, shape)."""
    shape = TensorShape(shape)
    with name_scope(name, "sparse_placeholder"):
        indices = ops.placeholder(dtypes.int64, [None, shape.rank], "indices")
        values = ops.placeholder(dtype, [None], "values")
        if shape.is_fully_defined():
            sizes = np.array(shape.as_list(), np.int64)
            dense_shape = ops.placeholder_with_default(sizes, [shape.rank], "shape")
        else:
            dense_shape = ops.placeholder(dtypes.int64, [shape.rank], "shape")
        sparse = SparseTensor(indices, values, dense_shape)
    sparse.declared_shape = shape
    return sparse


@define_op(
    "SparseReorder(input_indices: int64, input_values: T, input_shape: int64) "
    "-> output_indices: int64, output_values: T",
    shape=lambda op: [op.inputs[0].shape, op.inputs[1].shape],
    no_gradient="sparse tensors are for reading data here",
)
def _reorder(indices: Value, values: Value, shape: Value) -> tuple[Value, Value]:
    """Sorts the values of a sparse tensor by their indices."""
    order = np.lexsort(indices.T[::-1])
    return indices[order], values[order]


def sparse_reorder(sparse: SparseTensor) -> SparseTensor:
    """The same sparse tensor, with its values listed row by row."""
    indices, values = _reorder.build(*sparse.components()).outputs
    return SparseTensor(indices, values, sparse.dense_shape)


def sparse_tensor_to_dense(
    sp_input: SparseTensor | SparseTensorValue,
    default_value: Any = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """An ordinary tensor, with `default_value` (0 or "") wherever `sp_input` has no value."""
    sparse = SparseTensor.from_value(sp_input)
    fill = zero_of(sparse.dtype.numpy) if default_value is None else default_value
    return ops.sparse_to_dense(
        sparse.indices, sparse.dense_shape, sparse.values, fill, validate_indices, name
    )


# Through a queue and back

_STRINGS_ONLY = {"out_type": dtypes.string}
_PARTS = "sparse_indices: int64, sparse_values: T, sparse_shape: int64"


def _as_strings(*parts: Value) -> list[bytes]:
    return [make_tensor_proto(part).SerializeToString() for part in parts]


@define_op(
    f"SerializeSparse({_PARTS}) -> serialized_sparse: out_type where out_type: string",
    shape=lambda op: [3],
    attrs=_STRINGS_ONLY,
)
def _serialize(indices: Value, values: Value, shape: Value) -> Value:
    """Writes the three parts of a sparse tensor as three strings."""
    return np.array(_as_strings(indices, values, shape), object)


@define_op(
    f"SerializeManySparse({_PARTS}) -> serialized_sparse: out_type where out_type: string",
    shape=lambda op: [None, 3],
    attrs=_STRINGS_ONLY,
)
def _serialize_many(indices: Value, values: Value, shape: Value) -> Value:
    """Writes each row of a sparse tensor as three strings."""
    if len(shape) < 2 or ((indices[:, 0] < 0) | (indices[:, 0] >= shape[0])).any():
        raise InvalidArgumentError(f"The indices do not lie in the rows of the shape {shape}.")
    order = np.argsort(indices[:, 0], kind="stable")
    indices, values = indices[order], values[order]
    starts = np.searchsorted(indices[:, 0], np.arange(shape[0] + 1))
    rows = [
        _as_strings(indices[start:end, 1:], values[start:end], shape[1:])
        for start, end in itertools.pairwise(starts)
    ]
    return np.array(rows, object).reshape(-1, 3)


@define_op(
    "DeserializeManySparse(serialized_sparse: string) "
    "-> sparse_indices: int64, sparse_values: dtype, sparse_shape: int64",
    shape=lambda op: [[None, None], [None], [None]],
)
def _deserialize_many(serialized: Value, *, dtype: DType) -> Sequence[Array]:
    """Stacks serialized sparse tensors into one, whose other axes fit the largest."""
    read = functools.cache(read_tensor)  # rows of one length have the same indices and shape
    indices, values, shapes = ([read(part) for part in column] for column in serialized.T)
    if any(part.dtype != dtype.numpy for part in values):
        raise InvalidArgumentError(f"The serialized sparse tensors do not all hold {dtype}.")
    rows = np.repeat(np.arange(len(values)), [len(part) for part in values])
    return (
        np.column_stack([rows, np.concatenate(indices)]),
        np.concatenate(values),
        np.array([len(shapes), *np.max(shapes, axis=0)], np.int64),
    )
