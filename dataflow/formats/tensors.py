"""Dtypes, shapes, values and attributes, to and from their protobuf messages.

A message that contradicts itself raises `InvalidArgumentError`, a dtype that we lack
`UnimplementedError`, and a value past `MAX_TENSOR_BYTES` `ResourceExhaustedError`.
"""

import functools
import math
from typing import Any

import numpy as np

from dataflow.base import dtypes
from dataflow.base.dtypes import DType
from dataflow.base.errors import (
    DataLossError,
    InvalidArgumentError,
    ResourceExhaustedError,
    UnimplementedError,
    mistake,
)
from dataflow.base.frozen import frozen
from dataflow.base.shapes import ShapeLike, TensorShape, as_shape
from dataflow.base.values import Array, Value, to_value
from dataflow.formats import messages
from dataflow.formats.messages import Message
from dataflow.formats.varints import read_varints

MAX_TENSOR_BYTES = (1 << 31) - (1 << 16)  # protobuf holds under 2 GiB, with what surrounds it
MAX_RANK = 64  # NumPy's own limit
REF = 100  # added to a dtype's number for the output of an old-style variable

# Where a TensorProto lists its elements. The small integer types all use `int_val`.
_ELEMENT_FIELDS = {
    "float32": "float_val",
    "float64": "double_val",
    "float16": "half_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
    "string": "string_val",
}


@functools.cache
def dtype_from_enum(number: int) -> DType:
    """The dtype for a `DataType` number. A reference type gives the type that it refers to."""
    for dtype in dtypes.DTYPES.values():
        if number in (dtype.as_datatype_enum, dtype.as_datatype_enum + REF):
            return dtype
    known = messages.TensorProto.DESCRIPTOR.fields_by_name["dtype"].enum_type.values_by_number
    name = known[number].name if number in known else f"number {number}"
    raise UnimplementedError(f"The dtype {name} is not supported.")


def shape_to_proto(shape: ShapeLike) -> Message:
    """A `TensorShapeProto`, in which -1 stands for an unknown size."""
    dims = as_shape(shape).dims
    if dims is None:
        return messages.TensorShapeProto(unknown_rank=True)
    return messages.TensorShapeProto(dim=[{"size": -1 if n is None else n} for n in dims])


def shape_from_proto(proto: Message) -> TensorShape:
    """The shape that a `TensorShapeProto` describes."""
    if proto.unknown_rank:
        return TensorShape(None)
    return TensorShape([None if dim.size < 0 else dim.size for dim in proto.dim])


def array_shape(proto: Message) -> tuple[int, ...]:
    """The sizes in a `TensorShapeProto` that must be the shape of an actual array."""
    sizes = tuple(dim.size for dim in proto.dim)
    if (
        proto.unknown_rank
        or len(sizes) > MAX_RANK
        or min(sizes, default=0) < 0
        or (0 in sizes and math.prod(filter(None, sizes)) >= 1 << 60)  # overflows in NumPy
    ):
        raise InvalidArgumentError(f"No array can have the shape {shape_from_proto(proto)}.")
    return sizes


def as_array(value: Value) -> tuple[Array, DType]:
    """A value as a little-endian array, and its dtype. NumPy's numbers are not copied."""
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind in "OSU":
        value = to_value(value)
    dtype = dtypes.as_dtype(value.dtype)
    return np.asarray(value, dtype.numpy.newbyteorder("<")), dtype


def make_tensor_proto(values: Value, dtype: Any = None) -> Message:
    """A `TensorProto` that holds a NumPy value, or anything that `flow.constant` takes.

    >>> make_ndarray(make_tensor_proto([[1, 2], [3, 4]], "int8"))
    array([[1, 2],
           [3, 4]], dtype=int8)
    """
    array, dtype = as_array(values if dtype is None else to_value(values, dtypes.as_dtype(dtype)))
    proto = messages.TensorProto.FromString(_outline(dtype, array.shape))
    if dtype is dtypes.string or array.size == 1:  # a lone number stays legible in a text file
        elements = array.view("<u2") if dtype is dtypes.float16 else array
        _elements(proto, dtype).extend(elements.ravel().tolist())
    else:
        proto.tensor_content = array.tobytes()
    return proto


@functools.lru_cache(maxsize=1024)  # a pipeline of sparse tensors asks three times for each record
def _outline(dtype: DType, shape: tuple[int, ...]) -> bytes:
    """A serialized `TensorProto` that lacks only its elements."""
    _check_size(shape, dtype)
    proto = messages.TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=shape_to_proto(shape))
    return bytes(proto.SerializeToString())


def _elements(proto: Message, dtype: DType) -> Any:
    return getattr(proto, _ELEMENT_FIELDS.get(dtype.name, "int_val"))


def _check_size(shape: tuple[int, ...], dtype: DType) -> None:
    if (size := math.prod(shape) * dtype.size) > MAX_TENSOR_BYTES:
        raise ResourceExhaustedError(
            f"A {dtype} constant of shape {shape} takes {size:,} bytes, past the limit of "
            f"{MAX_TENSOR_BYTES:,}.",
            fix="keep a large value in a variable, or feed it.",
        )


def make_ndarray(tensor: Message) -> Array:
    """The array in a `TensorProto`. Index it with `[()]` for a value as the engine holds it.

    Where the message lists too few elements, the last one repeats; with none, all are zero.
    """
    dtype, shape = dtype_from_enum(tensor.dtype), array_shape(tensor.tensor_shape)
    if dtype in (dtypes.resource, dtypes.variant):
        raise UnimplementedError(f"A constant of dtype {dtype} is not supported.")
    _check_size(shape, dtype)
    count, what = math.prod(shape), f"A {dtype} tensor of shape {shape}"
    if content := tensor.tensor_content:
        if dtype is dtypes.string:
            return _packed_strings(content, count, what).reshape(shape)
        if len(content) != count * dtype.size:
            raise InvalidArgumentError(f"{what} cannot have {len(content)} bytes of content.")
        return np.frombuffer(content, dtype.numpy.newbyteorder("<")).reshape(shape).copy()
    listed = list(_elements(tensor, dtype))
    if len(listed) > count:
        raise InvalidArgumentError(f"{what} cannot have {len(listed)} elements.")
    if dtype is dtypes.string:
        elements = np.array(listed or [b""], object)
    elif dtype is dtypes.float16:  # listed as bit patterns
        elements = np.array(listed or [0]).astype(np.uint16).view(np.float16)
    else:
        wide = np.int32 if dtype.is_integer and dtype.size < 4 else dtype.numpy
        elements = np.array(listed or [0], wide).astype(dtype.numpy, copy=False)
    if len(elements) == 1 and count > 1 << 20:  # a few bytes of file must not cost gigabytes
        return np.broadcast_to(frozen(elements), shape)
    array = np.empty(count, dtype.numpy)
    array[: len(listed)], array[len(listed) :] = elements[: len(listed)], elements[-1:]
    return array.reshape(shape)


def read_tensor(data: bytes) -> Array:
    """The array in a serialized `TensorProto`."""
    try:
        if data:
            return make_ndarray(messages.parse(messages.TensorProto, data, "it", binary=True))
    except DataLossError:
        pass
    cause = f"Could not parse {data[:40]!r} as a TensorProto."
    raise InvalidArgumentError(cause, fix="use flow.decode_raw for the bytes of `tobytes()`.")


def _packed_strings(content: bytes, count: int, what: str) -> Array:
    try:
        lengths, start = read_varints(content, 0, count)
        return split_strings(content, start, lengths)
    except ValueError as error:
        raise InvalidArgumentError(f"{what} has bad content: {error}.") from None


def split_strings(data: bytes, start: int, lengths: list[int]) -> Array:
    """The strings of these lengths that fill `data` from `start` to its end."""
    if start + sum(lengths) != len(data):
        raise ValueError("the strings' lengths do not add up")
    strings = np.empty(len(lengths), object)
    for index, length in enumerate(lengths):
        strings[index] = data[start : start + length]
        start += length
    return strings


def _attr_field(value: Any) -> tuple[str, Any]:
    """The field of an `AttrValue` that suits one Python value, and what to put in it."""
    match value:
        case np.ndarray() | np.generic():  # first, since a NumPy float64 is also a float
            return "tensor", make_tensor_proto(value)
        case bool():
            return "b", value
        case int():
            return "i", value
        case float():
            return "f", value
        case str():
            return "s", value.encode()
        case bytes():
            return "s", value
        case DType():
            return "type", value.as_datatype_enum
        case TensorShape():
            return "shape", shape_to_proto(value)
    cause = f"An attribute of type {type(value).__name__} cannot be written to a file."
    raise mistake(TypeError, cause, "use numbers, strings, dtypes, shapes, arrays or lists.")


def attr_to_proto(value: Any) -> Message:
    """The `AttrValue` for a bool, int, float, string, dtype, shape, NumPy value, or list of one.

    The Python type decides: a NumPy scalar is a tensor, and a shape must be a `TensorShape`.

    >>> attr_from_proto(attr_to_proto([dtypes.int32, dtypes.string]))
    [flow.int32, flow.string]
    """
    if isinstance(value, messages.AttrValue):
        return value
    if not isinstance(value, list | tuple):
        return messages.AttrValue(**dict([_attr_field(value)]))
    items = [_attr_field(item) for item in value]
    fields = sorted({field for field, _ in items})
    if len(fields) > 1 and fields != ["f", "i"]:
        raise mistake(TypeError, f"A list attribute must be all of one type, unlike {value!r}.")
    return messages.AttrValue(list={field: [item for _, item in items] for field in fields[:1]})


def _attr_item(field: str, item: Any) -> Any:
    match field:
        case "s":
            try:
                return item.decode()
            except UnicodeDecodeError:
                return item
        case "type":
            return dtype_from_enum(item)
        case "shape":
            return shape_from_proto(item)
        case "tensor":
            array = make_ndarray(item)
            return array if array.dtype == object else array[()]
        case "func" | "placeholder":
            raise UnimplementedError("Functions are not supported.")
    return item


def attr_from_proto(proto: Message) -> Any:
    """The Python value of an `AttrValue`. Strings are `str`, or `bytes` if they are not UTF-8.

    What has no value here (a function, or a dtype that we lack) comes back as the `AttrValue`
    itself, which `attr_to_proto` passes through. So any graph can be loaded and written again.
    """
    field = proto.WhichOneof("value")
    try:
        if field == "list":
            lists = proto.list.ListFields()
            return [_attr_item(kind.name, item) for kind, items in lists for item in items]
        return _attr_item(field, getattr(proto, field)) if field else proto
    except UnimplementedError:
        return proto
