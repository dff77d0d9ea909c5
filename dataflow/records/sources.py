"""The records of each kind of file, one at a time, so that memory stays flat.

A source takes a file's name and a bookmark, 0 at first, and yields `(key, record, bookmark)`.
Called again with a bookmark that it gave, it goes on after that record: this is how a trace gets a
reader of its own. Its other parameters are the attributes of the reader's op.
"""

import codecs
import itertools
import os
from collections.abc import Generator, Iterator
from typing import TypeAlias

from dataflow.base.errors import DataLossError, InvalidArgumentError, ResourceExhaustedError
from dataflow.base.file_kinds import LFS_POINTER, note_origin
from dataflow.formats.files import as_path, file_errors, identify_file, read_file
from dataflow.formats.records import FRAMING, MAX_RECORD_BYTES, TFRecordOptions, read_chunks
from dataflow.formats.streams import CHUNK, Damaged, fill, open_stream

Source: TypeAlias = Generator[tuple[bytes, bytes, int], None, None]

MAX_LINE_BYTES = 1 << 26


def tf_records(name: bytes, bookmark: int, *, compression_type: str = "") -> Source:
    """A reader of TFRecord files. A key is the file's name and the record's offset."""
    for chunk in read_chunks(name, compression_type, bookmark):
        yield from [(b"%b:%d" % (name, at), data, at + len(data) + FRAMING) for at, data in chunk]


def text_lines(name: bytes, bookmark: int, *, skip_header_lines: int = 0) -> Source:
    """A reader of lines of text. A key is the file's name and the line's number, from 1."""
    if (found := identify_file(name)) and not found.is_text:
        cause = f"{os.fsdecode(name)} cannot be read line by line: it is {found.name}."
        raise InvalidArgumentError(cause, fix=found.fix or "use another reader for a binary file.")
    lines = itertools.chain.from_iterable(_chunks_of_lines(name))
    for number, line in enumerate(lines, 1):
        if number == 1:
            line = line.removeprefix(codecs.BOM_UTF8)
        if number > bookmark and number > skip_header_lines:
            yield b"%b:%d" % (name, number), line, number


def _chunks_of_lines(name: bytes) -> Iterator[list[bytes]]:
    """Lines end with LF, CR LF, CR, or the CR CR LF that Python's csv module writes on Windows."""
    rest = b""
    with file_errors(name), open(as_path(name), "rb") as file:
        while more := file.read(max(CHUNK, len(rest))):
            data = rest + more
            end = max(data.rfind(b"\n"), data.rstrip(b"\r").rfind(b"\r")) + 1  # an LF may follow
            yield data[:end].replace(b"\r\r\n", b"\n").splitlines()
            if len(rest := data[end:]) >= MAX_LINE_BYTES:
                cause = f"{os.fsdecode(name)} has a line of more than {MAX_LINE_BYTES:,} bytes."
                raise ResourceExhaustedError(cause, fix="use another reader for a binary file.")
    yield rest.splitlines()


def fixed_length_records(
    name: bytes,
    bookmark: int,
    *,
    record_bytes: int,
    header_bytes: int = 0,
    footer_bytes: int = 0,
    hop_bytes: int = 0,
    encoding: str = "",
) -> Source:
    """A reader of records of one size. A key is the file's name and the record's number, from 0."""
    if not 0 < record_bytes <= MAX_RECORD_BYTES or min(header_bytes, footer_bytes, hop_bytes) < 0:
        cause = f"record_bytes must be from 1 to {MAX_RECORD_BYTES:,}, and no size negative."
        raise InvalidArgumentError(cause)
    if identify_file(name) is LFS_POINTER:  # records may start with any shorter signature
        cause = f"{os.fsdecode(name)} holds no records: it is {LFS_POINTER.name}."
        raise DataLossError(cause, fix=LFS_POINTER.fix)
    hop, needed, number = hop_bytes or record_bytes, record_bytes + footer_bytes, bookmark
    with file_errors(name), open(as_path(name), "rb") as file:
        stream = open_stream(file, TFRecordOptions.get_compression_type_string(encoding))
        data, at = b"", header_bytes + number * hop  # `at` may lie beyond what has been read
        try:
            while True:
                while at > len(data) and (more := stream.read(CHUNK)):
                    data, at = more, at - len(data)
                if 0 <= len(data) - at < needed:
                    data, at = fill(stream, data[at:], needed), 0
                if len(data) - at < needed:
                    break
                yield b"%b:%d" % (name, number), data[at : at + record_bytes], number + 1
                number, at = number + 1, at + hop
            left = len(data) - at - footer_bytes
            if left < 0 and not number and file.tell():
                raise Damaged("the file is shorter than its header and footer")
            if left and hop == record_bytes and file.tell():
                raise Damaged(f"the file ends with {left} of its {record_bytes} bytes")
        except Damaged as damage:
            fix = "check record_bytes, header_bytes and footer_bytes, or copy the file again."
            if not encoding and (found := identify_file(name)):
                fix = f"it seems to be {found.name}: {found.fix or fix}"
            raise DataLossError(
                f"{os.fsdecode(name)}: truncated record at offset {header_bytes + number * hop}: "
                f"{damage}.",
                fix=fix,
            ) from None


def whole_files(name: bytes, bookmark: int) -> Source:
    """A reader that gives each file as one record. The key is the file's name."""
    if not bookmark:
        yield name, note_origin(read_file(name), name), 1


def names_only(name: bytes, bookmark: int) -> Source:
    """A reader that opens nothing: each name from the queue is both key and record."""
    if not bookmark:
        yield name, name, 1
