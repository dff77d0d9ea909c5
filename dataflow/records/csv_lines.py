"""Lines of CSV, cut into typed columns. An error quotes the line and says the likely cause."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dataflow.base import dtypes
from dataflow.base.dtypes import DType
from dataflow.base.errors import InvalidArgumentError, mistake
from dataflow.base.traversal import reachable
from dataflow.base.values import Array, Value, as_bytes
from dataflow.engine.op_table import define_op
from dataflow.engine.operation import Operation
from dataflow.engine.tensor import Tensor
from dataflow.records.prepared import once_for_each_op, scalar_maker

_CONVERTERS: dict[DType, Callable[[bytes], Any]] = {
    dtypes.float32: float,
    dtypes.float64: float,
    dtypes.int32: int,
    dtypes.int64: int,
    dtypes.string: bytes,
}
_SEPARATORS = [b",", b";", b"\t", b"|", b" "]
_DECIMAL_COMMA = re.compile(rb"\s*[-+]?[\d.]+,\d+([eE][-+]?\d+)?\s*")
_ONE_DEFAULT = 'give one value for each column, as in [[0], [0.0], [""]], or none if required.'
_SKIPPED = (
    "leave out empty rows. A TextLineReader skips them if its lines go straight to decode_csv."
)


def shown(text: bytes) -> str:
    """The start of a line or a cell, in quotes, for a message."""
    return repr(text[:120].decode(errors="replace")) + ("…" if len(text) > 120 else "")


class Table:
    """The layout of the lines that one DecodeCSV op reads."""

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.types: list[DType] = op.attrs["OUT_TYPE"]
        self.converters = [_CONVERTERS[dtype] for dtype in self.types]
        self.makers = list(map(scalar_maker, self.types))
        self.separator = as_bytes(op.attrs["field_delim"])
        self.missing = {b"", as_bytes(op.attrs["na_value"])}
        self.selected: list[int] = op.attrs["select_cols"]
        self.quote = quote = b'"' if op.attrs["use_quote_delim"] else b""
        self.needs_care = re.compile(b"[%b\r\n]" % quote).search
        plain = b"([^%b\r\n%b]*+)" % (quote, re.escape(self.separator))
        quoted = b'"((?:[^"]++|"")*+)"' if quote else b"(?!)()"
        self.field = re.compile(b"(?:%b|%b)(%b|\\Z)" % (quoted, plain, re.escape(self.separator)))
        # The defaults whose shapes were not known, and so not checked, when the op was built.
        self.unchecked = [i for i, t in enumerate(op.inputs[1:]) if not t.shape.is_fully_defined()]

    def decode(self, records: Value, *defaults: Value) -> list[Value]:
        for index in self.unchecked:
            if defaults[index].ndim > 1 or defaults[index].size > 1:
                cause = f"The default of column {index} has shape {defaults[index].shape}."
                raise InvalidArgumentError(cause, fix=_ONE_DEFAULT)
        if records.ndim:
            lines = records.ravel().tolist()
            columns = self.split_all(lines)
            return [
                self.column(index, cells, default, lines).reshape(records.shape)
                for index, (cells, default) in enumerate(zip(columns, defaults, strict=True))
            ]
        line = records.item()
        cells = self.split(line)
        if self.missing.isdisjoint(cells) and b"_" not in line:  # Python reads 1_0 as a number
            try:
                steps = zip(self.makers, self.converters, cells, strict=False)
                return [make(convert(cell)) for make, convert, cell in steps]
            except (ValueError, OverflowError):
                pass  # the careful way finds the cell at fault
        pairs = enumerate(zip(cells, defaults, strict=True))
        return [self.makers[index](self.cell(index, *pair, line)) for index, pair in pairs]

    def split(self, line: bytes) -> list[bytes]:
        """The cells of a line that are wanted, with their quotes removed."""
        cells = self._unquote(line) if self.needs_care(line) else line.split(self.separator)
        if self.selected and len(cells) > self.selected[-1] and line:
            return [cells[index] for index in self.selected]
        if self.selected or len(cells) != len(self.types) or not line:
            raise self._wrong_count(line, len(cells) if line else 0)
        return cells

    def split_all(self, lines: list[bytes]) -> Sequence[Sequence[bytes]]:
        """The wanted cells of many lines, column by column."""
        width, text = len(self.types), self.separator.join(lines)
        counts = set(map(bytes.count, lines, itertools.repeat(self.separator)))
        if counts != {width - 1} or self.selected or not all(lines) or self.needs_care(text):
            return list(zip(*map(self.split, lines), strict=True)) or [()] * width
        cells = text.split(self.separator)
        return [cells[index::width] for index in range(width)]

    def _unquote(self, line: bytes) -> list[bytes]:
        cells, at = [], 0
        while match := self.field.match(line, at):
            quoted, plain, separator = match.groups()
            cells.append(plain if quoted is None else quoted.replace(b'""', b'"'))
            if not separator:
                return cells
            at = match.end()
        if line[at:].startswith(b'"') and line.count(b'"', at) % 2:
            problem = "opens a quote and does not close it"
            fix = "close the quote, or pass use_quote_delim=False if quotes are plain text."
        elif line.count(b'"', at):
            problem = "has a quote in its middle"
            fix = 'quote the whole cell and write "" for a quote, or pass use_quote_delim=False.'
        else:
            problem, fix = "holds a line break", "pass one line as each record, without its ending."
        cause = f"Field {len(cells)} {problem}, in the line {shown(line)}."
        raise InvalidArgumentError(cause, fix=self.separator_fix(line) or fix)

    def column(self, index: int, cells: Sequence[bytes], default: Value, lines: Any) -> Array:
        """One cell of each line, converted."""
        dtype = self.types[index]
        if self.missing.isdisjoint(cells) and (
            dtype is dtypes.string or b"_" not in b"".join(cells)
        ):
            try:
                return np.fromiter(map(self.converters[index], cells), dtype.numpy, len(cells))
            except (ValueError, OverflowError):
                pass
        pairs = zip(cells, lines, strict=True)
        return np.array(
            [self.cell(index, cell, default, line) for cell, line in pairs], dtype.numpy
        )

    def cell(self, index: int, cell: bytes, default: Value, line: bytes) -> Any:
        """One cell, converted the careful way."""
        dtype = self.types[index]
        if cell in self.missing or (dtype is not dtypes.string and cell.isspace()):
            if not line.strip(self.separator) and self._is_from_a_file:
                cause = f"The line {shown(line)} is an empty row, as spreadsheets leave behind."
                raise InvalidArgumentError(cause, fix=_SKIPPED)
            if default.size == 1:
                return default.item()
            cause = f"Field {self._number(index)} is required but missing in {shown(line)}."
            fix = "give that column one default in record_defaults, such as [0], or fill the cell."
            raise InvalidArgumentError(cause, fix=fix)
        try:
            if dtype is dtypes.string:
                return cell
            if b"_" not in cell:
                return self.makers[index](self.converters[index](cell))
        except (ValueError, OverflowError):
            pass
        raise InvalidArgumentError(
            f"Field {self._number(index)} is not a valid {dtype}: {shown(cell)}, in the line "
            f"{shown(line)}.",
            fix=self.separator_fix(line) or self._number_fix(dtype, cell, line),
        )

    @functools.cached_property
    def _is_from_a_file(self) -> bool:
        """Whether the lines come from a reader or a queue, and not from a constant or a feed."""
        earlier = reachable([self.op.inputs[0].op], lambda op: [each.op for each in op.inputs])
        return any(op.definition.blocks for op in earlier)

    # Saying why

    def _number(self, index: int) -> int:
        return self.selected[index] if self.selected else index

    def may_be_a_header(self, line: bytes) -> bool:
        """Whether the line has no number in any column of numbers."""
        cells = zip(self.split(line), self.types, strict=True)
        numbers = [text.strip() for text, kind in cells if kind is not dtypes.string]
        return not any(re.match(rb"[-+.$]*\d", text) for text in numbers)

    def _number_fix(self, dtype: DType, cell: bytes, line: bytes) -> str:
        missing = f"if {shown(cell)} marks a missing value, pass na_value={shown(cell)}"
        if self.may_be_a_header(line):
            return (
                "if this line is a header, use TextLineReader(skip_header_lines=1), or more for "
                f"lines above it; {missing}."
            )
        if re.fullmatch(rb"\s*[-+]?\d+\s*", cell):
            return f"it is too large for {dtype}: use the default flow.constant([0], flow.int64)."
        if dtype.is_integer and re.fullmatch(rb"\s*[-+]?\d*\.?\d*([eE][-+]?\d+)?\s*", cell):
            return "a default's type is its column's: write [0.0] for a column with fractions."
        if re.search(rb"\d", cell) and not cell.startswith(b"#"):  # as in #DIV/0!
            return "write numbers plainly, as in -1234.5: a decimal point, no units, no grouping."
        return f"{missing}; if not, mend the row."

    def _wrong_count(self, line: bytes, count: int) -> InvalidArgumentError:
        wanted = f"at least {self.selected[-1] + 1}" if self.selected else len(self.types)
        cause = f"Expect {wanted} fields but have {count} in the line {shown(line)}."
        fix = "give record_defaults one entry for each column, or choose some with select_cols. "
        fix += "Skip any title with TextLineReader(skip_header_lines=...)."
        if not line.strip():
            return InvalidArgumentError(cause, fix=_SKIPPED)
        if line.endswith(self.separator) and count == len(self.types) + 1:
            fix = 'the last separator starts an empty column: add [""] to record_defaults.'
        return InvalidArgumentError(cause, fix=self.separator_fix(line) or fix)

    def other_separator(self, line: bytes) -> bytes:
        """Another separator that would cut the line into the right number of cells, if any."""
        bare = re.sub(rb'"[^"]*"', b"", line)
        # Spaces count only between numbers, and not between a title's words.
        spaced_numbers = self.separator not in bare and re.search(rb"\d [-\d]", bare)
        for other in _SEPARATORS:
            count = bare.count(other) + 1
            fits = count > self.selected[-1] if self.selected else count == len(self.types)
            if fits and count > 1 and other != self.separator and (other != b" " or spaced_numbers):
                return other
        return b""

    def has_decimal_commas(self, line: bytes) -> bool:
        """Whether, cut by the other separator, the line has commas just in numbers such as 2,5."""
        cells = re.sub(rb'"[^"]*"', b"", line).split(self.other_separator(line))
        with_commas = [cell for cell in cells if b"," in cell]
        return bool(with_commas) and all(map(_DECIMAL_COMMA.fullmatch, with_commas))

    def separator_fix(self, line: bytes) -> str:
        """Advice, if the line seems to have another separator."""
        if not (other := self.other_separator(line)):
            return ""
        fix = f"the line seems to have another separator: pass field_delim={shown(other)}"
        if self.has_decimal_commas(line):
            return f"{fix}, and write its decimal commas as points."
        return "" if line.count(other) == line.count(self.separator) else f"{fix}."


table_of = once_for_each_op(Table)


def _csv_shapes(op: Operation) -> list[Any]:
    for index, default in enumerate(op.inputs[1:]):
        rank, size = default.shape.rank or 0, default.shape.num_elements() or 0
        if default.dtype not in _CONVERTERS or rank > 1 or size > 1:
            cause = f"The default of column {index} is {default.dtype} of shape {default.shape}."
            raise mistake(ValueError, cause, _ONE_DEFAULT)
    return [op.inputs[0].shape] * len(op.outputs)


@define_op(
    "DecodeCSV(records: string, record_defaults: *OUT_TYPE) -> output: *OUT_TYPE",
    shape=_csv_shapes,
    attrs={"field_delim": ",", "use_quote_delim": True, "na_value": "", "select_cols": []},
    no_gradient="its outputs are read from text",
)
def _decode_csv(records: Value, *defaults: Value, op: Operation) -> list[Value]:
    """Cuts lines of CSV into one tensor for each column."""
    return table_of(op).decode(records, *defaults)


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """A tensor for each column of the CSV lines in `records`.

    Each of `record_defaults` gives a column's type, and the value of its empty cells. An empty
    default, such as `flow.constant([], flow.int32)`, makes the column required. A
    `TextLineReader` whose lines come here skips empty rows, and lets a quoted cell span lines.

    >>> import dataflow as flow
    >>> flow.Session().run(flow.decode_csv('7,,"a, b"', [[0], [0.5], [""]]))
    [np.int32(7), np.float32(0.5), b'a, b']
    """
    if len(as_bytes(field_delim)) != 1:
        cause = f"field_delim should be only 1 char, but it is {field_delim!r}."
        raise mistake(ValueError, cause, 'pass one such as ",", ";" or "\\t".')
    selected = [] if select_cols is None else [int(index) for index in select_cols]
    if select_cols is not None and (
        len(selected) != len(record_defaults) or [-1, *selected] != sorted({-1, *selected})
    ):
        cause = f"select_cols cannot be {selected} with {len(record_defaults)} record_defaults."
        raise mistake(ValueError, cause, "give one column for each default, from 0, increasing.")
    op = _decode_csv.build(
        records,
        record_defaults,
        field_delim=field_delim,
        use_quote_delim=use_quote_delim,
        na_value=na_value,
        select_cols=selected,
        name=name,
    )
    return list(op.outputs)
