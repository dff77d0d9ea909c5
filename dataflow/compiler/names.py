"""Names for the generated source.

No text from a graph reaches the source as it is. An op's name is boiled down to an identifier,
and every value other than a plain number is passed in by name.
"""

import functools
import keyword
import math
import re
from typing import Any

from dataflow.base.dtypes import DType
from dataflow.compiler.statements import Var
from dataflow.compiler.tidying import has_own_name
from dataflow.engine.operation import Operation

_RESERVED = [*keyword.kwlist, "max", "min", "np", "run", "finish", "check_shape", "graph"]
_RESERVED += ["fuel", "poll", "loop"]  # in a native loop
_SHORT = {"int32": "INT", "int32s": "INTS", "float32": "FLOAT"}


@functools.lru_cache(1024)
def identifier(text: str) -> str:
    """A Python name that is as close to `text` as can be.

    >>> identifier("MatMul"), identifier("2nd-try"), identifier("x); evil(")
    ('mat_mul', 'n2nd_try', 'x_evil')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)
    name = re.sub(r"[^a-z0-9]+", "_", spaced.lower()).strip("_")[:40]
    return name if name[:1].isalpha() else f"n{name}"


class Names:
    """Gives each thing a name of its own, and keeps the values that the source needs."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}  # the function's globals
        self.preamble: list[str] = []  # a line for each constant
        self._names: dict[Any, str] = {}
        self._counts = dict.fromkeys(_RESERVED, 1)

    def fresh(self, wish: str) -> str:
        name = wish
        while name in self._counts:
            name = f"{wish}_{self._counts[wish]}"
            self._counts[wish] += 1
        self._counts[name] = 1
        return name

    def _stored(self, value: Any, wish: str) -> str:
        if id(value) not in self._names:
            name = self._names[id(value)] = self.fresh(wish)
            self.values[name] = value
        return self._names[id(value)]

    def of_value(self, value: Any, wish: str) -> str:
        """The name under which the source finds a function, an op or an attribute."""
        return self._stored(value, identifier(wish))

    def of_kernel(self, kernel: Any, op_type: str) -> str:
        """A kernel goes by its op's type, as `MatMul`, so no variable can have taken its name."""
        name = plain_name(op_type)
        return self._stored(kernel, name if re.fullmatch("[A-Z][A-Za-z0-9]*", name) else "Kernel")

    def of_attr(self, value: Any, attr: str) -> str:
        if value is None or type(value) in (bool, int):
            return repr(value)
        if isinstance(value, Operation):
            return self.of_value(value, f"{_base(value)}_op")
        return self.of_value(value, value.name if isinstance(value, DType) else attr)

    def of(self, var: Var) -> str:
        if var not in self._names:
            if var.constant is not None:
                self._names[var] = self._constant(var)
            else:
                self._names[var] = self.fresh("last_" * var.is_memo + _wish(var))
        return self._names[var]

    def _constant(self, var: Var) -> str:
        value, dtype = var.constant, var.tensor.dtype
        assert value is not None
        if value.ndim == 1 and 0 < value.size <= 4 and dtype.is_integer:  # a shape, or axes
            return self._literal(dtype, str(value.tolist()), f"{dtype.name}s")
        if value.ndim or dtype.numpy.kind == "O" or not math.isfinite(value):
            name = self.fresh(_wish(var).upper())
            self.values[name] = value
            self.preamble.append(f"# {name} is a constant: {dtype} {value.shape}")
            return name
        digits = str(value[()])  # the shortest that gives the same number in this dtype
        if dtype.is_floating and dtype.as_numpy_dtype(float(digits)) != value:
            digits = repr(value.item())
        return self._literal(dtype, digits, dtype.name, var.stays_an_array)

    def _literal(self, dtype: DType, digits: str, kind: str, as_array: bool = False) -> str:
        if (key := (dtype.name, digits, as_array)) not in self._names:
            word = digits.replace("-", "minus_").removesuffix(".0")
            wish = identifier(f"{_SHORT.get(kind, kind)} {word}").upper()
            self._names[key] = self.fresh(wish.removeprefix("BOOL_"))
            maker = f"np.{dtype.name}"
            code = f"np.array({digits}, {maker})" if as_array else f"{maker}({digits})"
            self.preamble.append(f"{self._names[key]} = {code}")
        return self._names[key]


def plain_name(name: str) -> str:
    """An op's default name without its version or its number: "AddV2_3" is "Add"."""
    return re.sub(r"(Op|V\d)?(_\d+)?$", "", name)


def _base(op: Operation) -> str:
    return op.name.rpartition("/")[2]


def _wish(var: Var) -> str:
    op = var.tensor.op
    if label := op.graph.labels.get(var.tensor):
        return identifier(label)
    if op.type == "Merge" and not has_own_name(op) and not op.gradient_of:
        return identifier(f"{op.name.rpartition('/')[0].rpartition('/')[2]}_value")
    name = _short(op)
    if op.gradient_of and not has_own_name(op):
        name = f"grad_{_short(op.gradient_of)}"
    ports = op.definition.signature.outputs
    if var.tensor.value_index and not any(port.length is not None for port in ports):
        name += f"_{ports[var.tensor.value_index].name}"
    return identifier(name)


def _short(op: Operation) -> str:
    """The op's own name or, if nobody chose it, a few words of its type."""
    if has_own_name(op):
        return _base(op)
    return "_".join(identifier(plain_name(_base(op))).split("_")[:3])
