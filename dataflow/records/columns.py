"""From Example messages to arrays. A column is one key of a feature spec, ready to be read.

Every parsing op comes down to these functions. Their errors name the key, what it holds and what
was asked.
"""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from dataflow.base import dtypes, words
from dataflow.base.dtypes import DType
from dataflow.base.errors import InvalidArgumentError
from dataflow.base.shapes import TensorShape
from dataflow.base.values import Array, Value
from dataflow.formats import messages
from dataflow.formats.messages import Message
from dataflow.formats.varints import varints
from dataflow.records.prepared import scalar_maker

KINDS = {"float_list": dtypes.float32, "int64_list": dtypes.int64, "bytes_list": dtypes.string}
_SHORT = 80  # below this many numbers, iterating beats protobuf's own conversion to an array
_FEW_FLOATS = 2000  # and below this many floats, so does reading them from the list's bytes
_FLOAT = np.dtype("<f4")

Features: TypeAlias = Any  # a message's map from keys to features, or to lists of them
Values: TypeAlias = Sequence[Any]  # the numbers or strings of one feature
Sparse: TypeAlias = tuple[Array, Array, Array]


def parse_message(kind: type[Message], record: bytes) -> Message:
    """The Example or SequenceExample in a record."""
    try:
        return kind.FromString(record)
    except Exception:  # protobuf's DecodeError, whose class would cost an import on every call
        cause = (
            f"Could not parse example input: {record[:40]!r} is not a serialized {kind.__name__}."
        )
        fix = "parse the second result of reader.read; flow.show_records shows what a file holds."
        raise InvalidArgumentError(cause, fix=fix) from None


def _counted(count: int, dtype: DType) -> str:
    return words.count(count, f"{dtype} value")


class Column:
    """What is wanted of one key. With no `shape`, it is sparse: any number of values will do."""

    def __init__(self, key: str | bytes, dtype: DType, shape: TensorShape | None = None) -> None:
        self.key = key if isinstance(key, str) else key.decode()
        self.dtype = dtype
        self.kind = next(kind for kind in KINDS if KINDS[kind] is dtype)
        dims: Any = () if shape is None else shape.dims
        self.padded = dims[:1] == (None,)  # any number of rows, each of `self.shape`
        self.shape: tuple[int, ...] = dims[self.padded :]
        self.size = math.prod(self.shape)
        self.scalar = scalar_maker(dtype)
        # Protobuf writes a list of floats as this prefix, and then just the bytes that NumPy holds.
        few_floats = dtype is dtypes.float32 and self.shape and self.size < _FEW_FLOATS
        self.prefix = b"\n" + varints(4 * self.size) if few_floats else b""

    def values(self, feature: Message | None) -> Values | None:
        """The list inside a feature, or None if there is none."""
        kind = None if feature is None else feature.WhichOneof("kind")
        if kind == self.kind:
            return getattr(feature, kind).value  # type: ignore[no-any-return]
        if kind is None:
            return None
        held = _counted(len(getattr(feature, kind).value), KINDS[kind])
        raise InvalidArgumentError(
            f"Data types don't match: `{self.key}` holds {held} and {self.dtype} was asked for.",
            fix=f"ask for flow.{KINDS[kind]}, and convert it after parsing.",
        )

    def array(self, values: Values) -> Array:
        if (count := len(values)) < _SHORT or self.dtype is dtypes.string:
            return np.fromiter(values[:], self.dtype.numpy, count)  # a slice is a plain list
        return np.array(values, self.dtype.numpy)

    def joined(self, lists: Sequence[Values]) -> Array:
        """The values of several features, end to end."""
        count = sum(map(len, lists))
        if count > _SHORT * len(lists):
            return np.concatenate([self.array(values) for values in lists])
        return np.fromiter(itertools.chain.from_iterable(lists), self.dtype.numpy, count)

    def pad(self, values: Array, lengths: Array, fill: Value) -> Array:
        """`values` dealt out to records that have `lengths` rows, and filled up to the longest."""
        longest = lengths.max(initial=0)
        padded = np.full((len(lengths), longest, *self.shape), fill, self.dtype.numpy)
        padded[np.arange(longest) < lengths[:, None]] = values.reshape(lengths.sum(), *self.shape)
        return padded

    # One record

    def dense(self, features: Features, default: Value) -> Value:
        """The value of a dense column."""
        feature = features.get(self.key)
        if self.padded:
            whole = self._whole_rows(self.values(feature) or ())
            return self.array(whole).reshape(self._rows(whole), *self.shape)
        held: Any = getattr(feature, self.kind, None)  # empty if it has the wrong kind
        if held and self.prefix and (data := held.SerializeToString()).startswith(self.prefix):
            return np.ndarray(self.shape, _FLOAT, data[len(self.prefix) :])
        if not (held and len(values := held.value) == self.size > 0):
            values = self._exactly(self.values(feature), features, default)
        return self.array(values).reshape(self.shape) if self.shape else self.scalar(values[0])

    def sparse(self, features: Features) -> Sparse:
        """The indices, values and shape of a sparse column."""
        values = self.array(self.values(features.get(self.key)) or ())
        return np.arange(len(values))[:, None], values, np.array([len(values)])

    # Many records

    def dense_batch(self, batch: Sequence[Features], default: Value) -> Array:
        """The values of a dense column, one record after another."""
        if self.padded:
            lists = _each(batch, lambda f: self._whole_rows(self.values(f.get(self.key)) or ()))
            return self.pad(self.joined(lists), _lengths(lists) // max(self.size, 1), default)
        lists = _each(batch, lambda f: self._exactly(self.values(f.get(self.key)), f, default))
        return self.joined(lists).reshape(len(batch), *self.shape)

    def sparse_batch(self, batch: Sequence[Features]) -> Sparse:
        """A sparse column, with a row for each record."""
        lists = _each(batch, lambda features: self.values(features.get(self.key)) or ())
        indices, longest = positions(_lengths(lists))
        return indices, self.joined(lists), np.array([len(batch), longest])

    # Feature lists, which have one feature for each step

    def dense_steps(self, batch: Sequence[Features], allow_missing: bool) -> tuple[Array, Array]:
        """A dense feature list of each record, padded to the longest; and the lengths."""

        def read(lists: Features) -> list[Values]:
            if self.key not in lists and not allow_missing:
                raise self._missing("Feature list", lists, "pass allow_missing=True")
            steps = self._steps(lists)
            for number, values in enumerate(steps):
                if len(values) != self.size:
                    where = f"step {number} of `{self.key}`"
                    raise self._wrong_count(where, len(values), "FixedLenSequenceFeature")
            return steps

        records = _each(batch, read)
        lengths = _lengths(records)
        fill = b"" if self.dtype is dtypes.string else 0
        return self.pad(self.joined(list(itertools.chain(*records))), lengths, fill), lengths

    def sparse_steps(self, batch: Sequence[Features]) -> Sparse:
        """A sparse feature list, indexed by record, step and place in the step."""
        records = _each(batch, self._steps)
        steps = list(itertools.chain(*records))
        outer, most_steps = positions(_lengths(records))
        inner, longest = positions(_lengths(steps))
        indices = np.column_stack([outer[inner[:, 0]], inner[:, 1]])
        return indices, self.joined(steps), np.array([len(batch), most_steps, longest])

    def _steps(self, lists: Features) -> list[Values]:
        steps = lists[self.key].feature if self.key in lists else ()
        return [self.values(feature) or () for feature in steps]

    # Checks

    def _exactly(self, values: Values | None, features: Features, default: Value) -> Values:
        if values is None:
            if not default.size and self.size:  # an empty default means that there is none
                raise self._missing("Feature", features, "give it a default_value")
            values = default.ravel()
        if len(values) != self.size:
            raise self._wrong_count(f"`{self.key}`", len(values), "FixedLenFeature")
        return values

    def _whole_rows(self, values: Values) -> Values:
        if len(values) != self._rows(values) * self.size:
            raise InvalidArgumentError(
                f"Can't parse serialized Example: `{self.key}` holds "
                f"{_counted(len(values), self.dtype)}, which do not fill rows of shape "
                f"{list(self.shape)}.",
                fix=f"give the shape of one row, or use VarLenFeature(flow.{self.dtype}).",
            )
        return values

    def _rows(self, values: Values | None) -> int:
        return len(values or ()) // max(self.size, 1)

    def _wrong_count(self, where: str, count: int, feature: str) -> InvalidArgumentError:
        shape = [] if count == 1 else [count]
        return InvalidArgumentError(
            f"Can't parse serialized Example: {where} holds {_counted(count, self.dtype)} and "
            f"shape {list(self.shape)} asks for {self.size}.",
            fix=f"use {feature}({shape}, flow.{self.dtype}), or VarLenFeature if lengths vary.",
        )

    def _missing(self, what: str, features: Features, remedy: str) -> InvalidArgumentError:
        import difflib

        keys = sorted(key for key in features if key != self.key)
        held = textwrap.shorten(", ".join(f"`{key}`" for key in keys), 300, placeholder=" …")
        near = difflib.get_close_matches(self.key, keys[:1000], 1, 0.8)
        guess = f"did you mean `{near[0]}`? Otherwise, " if near else ""
        return InvalidArgumentError(
            f"{what} `{self.key}` ({self.dtype}, shape {list(self.shape)}) is required but could "
            f"not be found. The record has {held or 'none'}.",
            fix=f"{guess}if some records lack it, {remedy}; flow.show_records lists a file's keys.",
        )


def _each(batch: Sequence[Any], read: Any) -> list[Any]:
    """`read` of each record. An error says which record it concerns."""
    results = []
    try:
        for record in batch:
            results.append(read(record))
    except InvalidArgumentError as misfit:
        vars(misfit)["record"] = len(results)
        if len(batch) > 1:
            misfit.details.append(f"It is record {len(results)} (from 0) of {len(batch)} given.")
        raise
    return results


def _lengths(lists: Sequence[Sequence[Any]]) -> Array:
    return np.fromiter(map(len, lists), np.int64, len(lists))


def positions(lengths: Array) -> tuple[Array, int]:
    """For each item in lists of these lengths, its list and its place there; and the longest.

    >>> positions(np.array([2, 0, 1]))[0].tolist()
    [[0, 0], [0, 1], [2, 0]]
    """
    owners = np.arange(len(lengths)).repeat(lengths)
    places = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    return np.column_stack([owners, places]), lengths.max(initial=0)


def parse_batch(kind: str, serialized: Value) -> list[Message]:
    """The messages, of the class with this name, in one record or a vector of them."""
    if serialized.ndim > 1:
        cause = f"Expected one record or a vector of them, but got shape {serialized.shape}."
        raise InvalidArgumentError(cause, fix="flatten it with flow.reshape(..., [-1]).")
    message_class = getattr(messages, kind)
    return _each(serialized.ravel().tolist(), lambda record: parse_message(message_class, record))
