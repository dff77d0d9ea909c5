"""The ops that parse records. TensorFlow's versions differ only in how they are told the keys.

Each one lists its results alike: the indices of every sparse column, then their values, then their
shapes, then the dense columns.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from dataflow.base.errors import InvalidArgumentError, UnimplementedError
from dataflow.base.shapes import SCALAR, UNKNOWN, TensorShape
from dataflow.base.values import Value
from dataflow.engine.op_table import define_op
from dataflow.engine.operation import Operation
from dataflow.formats import messages
from dataflow.records import bulk
from dataflow.records.columns import Column, Features, Sparse, parse_batch, parse_message
from dataflow.records.prepared import once_for_each_op

_NO_GRADIENT = "its outputs are read from bytes"
_column = functools.lru_cache(maxsize=4096)(Column)


def _columns(keys: Any, types: Sequence[Any], shapes: Sequence[Any] | None = None) -> list[Column]:
    """Columns for keys given as an attribute, as one tensor, or as a tensor each."""
    keys = [key if isinstance(key, str | bytes) else key.item() for key in keys]
    return [_column(*each) for each in zip(keys, types, shapes or [None] * len(keys), strict=True)]


def _by_part(columns: Sequence[Sparse], single: bool = False) -> list[Value]:
    """All the indices, then all the values, then all the shapes. `single` drops the batch axis."""
    if single:
        columns = [(indices[:, 1:], values, shape[1:]) for indices, values, shape in columns]
    return [part for parts in zip(*columns, strict=True) for part in parts]


def _read_one(
    features: Features, sparse: list[Column], dense: list[Column], defaults: Any
) -> list[Value]:
    results = _by_part([column.sparse(features) for column in sparse]) if sparse else []
    for index, column in enumerate(dense):
        results.append(column.dense(features, defaults[index]))
    return results


def _read(
    batch: list[Features], sparse: list[Column], dense: list[Column], defaults: Any, single: bool
) -> list[Value]:
    if single:
        return _read_one(batch[0], sparse, dense, defaults)
    pairs = zip(dense, defaults, strict=True)
    found = [column.sparse_batch(batch) for column in sparse]
    return _by_part(found) + [column.dense_batch(batch, default) for column, default in pairs]


def _shapes(lead: TensorShape, sparse: int, dense: Sequence[TensorShape]) -> list[Any]:
    """The static shapes of the results, where `lead` has the axes that come before a feature's."""
    rank = None if lead.rank is None else lead.rank + 1
    parts = [[None, rank], [None], [rank]]
    return [shape for shape in parts for _ in range(sparse)] + [lead + shape for shape in dense]


def _refuse_ragged(*keys: Value) -> None:
    if any(each.size for each in keys):
        raise UnimplementedError("Ragged features are not supported.", fix="use VarLenFeature.")


@contextlib.contextmanager
def _naming(names: Value, serialized: Value) -> Iterator[None]:
    """Give an error the name of its record, if the program gave the records names."""
    if names.size not in (0, serialized.size):
        cause = f"There are {names.size} example_names for {serialized.size} records."
        raise InvalidArgumentError(cause, fix="give one name for each record.")
    try:
        yield
    except InvalidArgumentError as misfit:
        if names.size and (name := names.flat[getattr(misfit, "record", 0)]):
            misfit.details.append(f"The record's name is {name.decode(errors='replace')!r}.")
        raise


def _outputs(prefix: str, count: str, dense_types: str) -> str:
    return (
        f"{prefix}sparse_indices: {count}*int64, {prefix}sparse_values: *{prefix}sparse_types, "
        f"{prefix}sparse_shapes: {count}*int64, {prefix}dense_values: *{dense_types}"
    )


# Examples


def _example_shapes(op: Operation, rank: int | None = None) -> list[Any]:
    given = op.inputs[0].shape
    records = given.with_rank_at_most(1) if rank is None else given.with_rank(rank)
    shapes = _shapes(records, len(op.attrs["sparse_types"]), op.attrs["dense_shapes"])
    return shapes + [UNKNOWN] * (len(op.outputs) - len(shapes))


def _parse_examples(op: Operation, serialized: Value, *spec: Any) -> list[Value]:
    sparse_keys, dense_keys, defaults = spec
    sparse = _columns(sparse_keys, op.attrs["sparse_types"])
    dense = _columns(dense_keys, op.attrs["Tdense"], op.attrs["dense_shapes"])
    if serialized.ndim == 1 and (found := bulk.read(serialized.tolist(), sparse, dense, defaults)):
        return _by_part(found[0]) + found[1]
    batch = [example.features.feature for example in parse_batch("Example", serialized)]
    return _read(batch, sparse, dense, defaults, not serialized.ndim)


@define_op(
    "ParseExampleV2(serialized: string, names: string, sparse_keys: string, dense_keys: string, "
    f"ragged_keys: string, dense_defaults: *Tdense) -> {_outputs('', 'num_sparse', 'Tdense')}, "
    "ragged_values: *ragged_value_types, ragged_row_splits: *ragged_split_types",
    shape=_example_shapes,
    attrs={"dense_shapes": [], "ragged_value_types": [], "ragged_split_types": []},
    no_gradient=_NO_GRADIENT,
)
def parse_example_v2(serialized: Value, names: Value, *inputs: Value, op: Operation) -> list[Value]:
    """Reads features from one serialized Example, or from a vector of them."""
    sparse_keys, dense_keys, ragged_keys, *defaults = inputs
    _refuse_ragged(ragged_keys)
    with _naming(names, serialized):
        return _parse_examples(op, serialized, sparse_keys, dense_keys, defaults)


@define_op(
    "ParseExample(serialized: string, names: string, sparse_keys: Nsparse*string, dense_keys: "
    f"Ndense*string, dense_defaults: *Tdense) -> {_outputs('', 'Nsparse', 'Tdense')}",
    shape=lambda op: _example_shapes(op, rank=1),
    attrs={"dense_shapes": []},
    no_gradient=_NO_GRADIENT,
)
def _parse_example(serialized: Value, names: Value, *inputs: Value, op: Operation) -> list[Value]:
    """Reads features from a vector of serialized Examples."""
    with _naming(names, serialized):
        return _parse_examples(op, serialized, *_split(inputs, op, "Nsparse", "Ndense"))


def _split(inputs: Sequence[Value], op: Operation, *counts: str) -> list[Sequence[Value]]:
    """The inputs in groups, as long as these attributes say, and then the rest."""
    groups = []
    for count in counts:
        groups.append(inputs[: op.attrs[count]])
        inputs = inputs[op.attrs[count] :]
    return [*groups, inputs]


@define_op(
    "ParseSingleExample(serialized: string, dense_defaults: *Tdense) "
    f"-> {_outputs('', 'num_sparse', 'Tdense')}",
    shape=lambda op: _example_shapes(op, rank=0),
    attrs={"sparse_keys": [], "dense_keys": [], "dense_shapes": []},
    no_gradient=_NO_GRADIENT,
)
def parse_single(serialized: Value, *defaults: Value, op: Operation) -> list[Value]:
    """Reads features from one serialized Example."""
    if serialized.size != 1:
        cause = f"Input serialized must be a scalar, but it has shape {serialized.shape}."
        raise InvalidArgumentError(cause, fix="use flow.parse_example for a batch of records.")
    features = parse_message(messages.Example, serialized.item()).features.feature
    sparse, dense = _single_columns(op)
    return _read_one(features, sparse, dense, defaults)


@once_for_each_op
def _single_columns(op: Operation) -> tuple[list[Column], list[Column]]:
    sparse = _columns(op.attrs["sparse_keys"], op.attrs["sparse_types"])
    return sparse, _columns(op.attrs["dense_keys"], op.attrs["Tdense"], op.attrs["dense_shapes"])


# SequenceExamples

_SEQUENCE_OUTPUTS = (
    _outputs("context_", "Ncontext_sparse", "Tcontext_dense"),
    _outputs("feature_list_", "Nfeature_list_sparse", "feature_list_dense_types"),
)
_SEQUENCE_ATTRS: dict[str, Any] = {
    **dict.fromkeys(["Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense"], 0),
    **{f"{part}_sparse_types": [] for part in ("context", "feature_list")},
    **{f"{part}_dense_shapes": [] for part in ("context", "feature_list")},
    "feature_list_dense_types": [],
}
_RAGGED_ATTRS: dict[str, Any] = {
    f"{part}_ragged_{kind}_types": []
    for part in ("context", "feature_list")
    for kind in ("value", "split")
}


def _sequence_shapes(op: Operation) -> list[Any]:
    attrs, old = op.attrs, op.type == "ParseSingleSequenceExample"
    records = SCALAR if old else op.inputs[0].shape.with_rank_at_most(1)
    steps = records.concatenate([None])
    shapes = _shapes(records, attrs["Ncontext_sparse"], attrs["context_dense_shapes"])
    shapes += [UNKNOWN] * 2 * len(attrs.get("context_ragged_value_types", ()))
    shapes += _shapes(steps, attrs["Nfeature_list_sparse"], attrs["feature_list_dense_shapes"])
    shapes += [] if old else [records] * attrs["Nfeature_list_dense"]
    return shapes + [UNKNOWN] * (len(op.outputs) - len(shapes))


def _parse_sequences(
    op: Operation, serialized: Value, keys: Sequence[Any], optional: Any, defaults: Any
) -> tuple[list[Value], list[Value]]:
    """The results, and the lengths of the dense feature lists."""
    attrs, single = op.attrs, not serialized.ndim
    batch = parse_batch("SequenceExample", serialized)
    sparse = _columns(keys[0], attrs["context_sparse_types"])
    dense = _columns(keys[1], attrs["Tcontext_dense"], attrs["context_dense_shapes"])
    results = _read([each.context.feature for each in batch], sparse, dense, defaults, single)

    lists = [each.feature_lists.feature_list for each in batch]
    sparse = _columns(keys[2], attrs["feature_list_sparse_types"])
    dense = _columns(keys[3], attrs["feature_list_dense_types"], attrs["feature_list_dense_shapes"])
    results += _by_part([column.sparse_steps(lists) for column in sparse], single)
    found = [column.dense_steps(lists, flag) for column, flag in zip(dense, optional, strict=True)]
    if single:
        found = [(values[0], lengths[0]) for values, lengths in found]
    return results + [values for values, _ in found], [lengths for _, lengths in found]


@define_op(
    "ParseSequenceExampleV2(serialized: string, debug_name: string, context_sparse_keys: string, "
    "context_dense_keys: string, context_ragged_keys: string, feature_list_sparse_keys: string, "
    "feature_list_dense_keys: string, feature_list_ragged_keys: string, "
    "feature_list_dense_missing_assumed_empty: bool, context_dense_defaults: *Tcontext_dense) "
    f"-> {_SEQUENCE_OUTPUTS[0]}, context_ragged_values: *context_ragged_value_types, "
    f"context_ragged_row_splits: *context_ragged_split_types, {_SEQUENCE_OUTPUTS[1]}, "
    "feature_list_dense_lengths: Nfeature_list_dense*int64, "
    "feature_list_ragged_values: *feature_list_ragged_value_types, "
    "feature_list_ragged_outer_splits: *feature_list_ragged_split_types, "
    "feature_list_ragged_inner_splits: *feature_list_ragged_split_types",
    shape=_sequence_shapes,
    attrs=_SEQUENCE_ATTRS | _RAGGED_ATTRS,
    no_gradient=_NO_GRADIENT,
)
def parse_sequence_v2(serialized: Value, name: Value, *inputs: Value, op: Operation) -> list[Value]:
    """Reads the context and the feature lists of one SequenceExample, or of a vector of them."""
    _refuse_ragged(inputs[2], inputs[5])
    keys = inputs[0:2] + inputs[3:5]
    with _naming(name, serialized):
        results, lengths = _parse_sequences(op, serialized, keys, inputs[6], inputs[7:])
    return results + lengths


@define_op(
    "ParseSingleSequenceExample(serialized: string, feature_list_dense_missing_assumed_empty: "
    "string, context_sparse_keys: Ncontext_sparse*string, context_dense_keys: "
    "Ncontext_dense*string, feature_list_sparse_keys: Nfeature_list_sparse*string, "
    "feature_list_dense_keys: Nfeature_list_dense*string, context_dense_defaults: *Tcontext_dense, "
    f"debug_name: string) -> {', '.join(_SEQUENCE_OUTPUTS)}",
    shape=_sequence_shapes,
    attrs=_SEQUENCE_ATTRS | {"Ncontext_dense": 0},
    no_gradient=_NO_GRADIENT,
)
def _parse_single_sequence(
    serialized: Value, may_lack: Value, *inputs: Value, op: Operation
) -> list[Value]:
    """Reads the context and the feature lists of one SequenceExample."""
    counts = "Ncontext_sparse", "Ncontext_dense", "Nfeature_list_sparse", "Nfeature_list_dense"
    *keys, defaults = _split(inputs[:-1], op, *counts)
    optional = [key.item() in may_lack.tolist() for key in keys[3]]
    with _naming(inputs[-1], serialized):
        return _parse_sequences(op, serialized.reshape(()), keys, optional, defaults)[0]


# As in TensorFlow, even a constant record is parsed in the run, so that is where its errors come.
for _op in (
    parse_single,
    parse_example_v2,
    _parse_example,
    parse_sequence_v2,
    _parse_single_sequence,
):
    _op.static_value(lambda op: None)
