"""TFRecord files: a sequence of byte strings, each framed like this (little-endian).

    length: 8 bytes | checksum of the length: 4 | the record | checksum of the record: 4

A compressed file is that same sequence, compressed as a whole. Offsets count uncompressed bytes.
"""

import contextlib
import os
import struct
import threading
import weakref
import zlib
from collections.abc import Generator, Iterator
from typing import Self, TypeAlias

from dataflow.base import errors
from dataflow.base.errors import mistake
from dataflow.formats.files import (
    Draft,
    PathLike,
    as_path,
    at_user_line,
    checksum,
    file_errors,
    identify_file,
    mask,
    system_error,
)
from dataflow.formats.streams import CHUNK, WINDOW_BITS, Cut, Damaged, Stream, fill, open_stream

HEADER, FOOTER = struct.Struct("<QI"), struct.Struct("<I")
FRAMING = HEADER.size + FOOTER.size  # the next record is at `offset + len(record) + FRAMING`
MAX_RECORD_BYTES = 1 << 30
_GOOD_ENDINGS = (errors.OutOfRangeError, StopIteration, GeneratorExit, SystemExit)

Options: TypeAlias = "TFRecordOptions | str | bytes | int | None"


class TFRecordCompressionType:
    """The ways to compress a record file. The strings "", "ZLIB" and "GZIP" do as well."""

    NONE = 0
    ZLIB = 1
    GZIP = 2


class TFRecordOptions:
    """How a record file is compressed. `compression_level` runs from 0 (none) to 9 (smallest).

    >>> TFRecordOptions.get_compression_type_string(TFRecordOptions(TFRecordCompressionType.GZIP))
    'GZIP'
    """

    def __init__(
        self, compression_type: Options = None, *, compression_level: int | None = None
    ) -> None:
        self.compression_type = self.get_compression_type_string(compression_type)
        if compression_level not in (None, *range(-1, 10)):
            cause = f"compression_level cannot be {compression_level!r}."
            raise mistake(ValueError, cause, "pass a whole number from 0 to 9.")
        self.compression_level = compression_level

    @staticmethod
    def get_compression_type_string(options: Options) -> str:
        """Any way of naming a compression, as "", "ZLIB" or "GZIP"."""
        if isinstance(options, TFRecordOptions):
            options = options.compression_type
        for number, name in enumerate(["", "ZLIB", "GZIP"]):
            if (options or 0) in (number, name, name.encode()):
                return name
        cause = f"Not a valid compression_type: {options!r}."
        raise mistake(ValueError, cause, 'pass "GZIP", "ZLIB" or None.')


def _header(length: int) -> bytes:
    return HEADER.pack(length, checksum(length.to_bytes(8, "little")))


def frame(record: bytes) -> bytes:
    """A record as it lies in a file.

    >>> len(frame(b"flow")), frame(b"flow")[12:16]
    (20, b'flow')
    """
    return b"".join([_header(len(record)), record, FOOTER.pack(checksum(record))])


def _finish(path: str, draft: Draft, deflater: "zlib._Compress | None") -> None:
    with file_errors(path), contextlib.closing(draft):
        if deflater:
            draft.file.write(deflater.flush())
        draft.publish()


class TFRecordWriter:
    """Writes records to a new file, best in a `with` block. Threads may share one.

    `options` is a `TFRecordOptions`, "GZIP" or "ZLIB". A writer that is never closed finishes its
    file when it is dropped, or when Python exits. A file that is already there stays until the
    first `flush` or `close`, so a `with` block that fails does not spoil it.
    """

    def __init__(self, path: PathLike, options: Options = None) -> None:
        self._deflater = None
        if compression := TFRecordOptions.get_compression_type_string(options):
            level = getattr(options, "compression_level", None)
            bits = WINDOW_BITS[compression]
            self._deflater = zlib.compressobj(-1 if level is None else level, wbits=bits)
        self._lock = threading.Lock()
        with at_user_line(), file_errors(path):
            self.path = as_path(path)
            # A notebook cell that runs again leaves its last writer open. Closed any later, that
            # one would write its final bytes into the middle of our file.
            if earlier := _open_writer(self.path):
                earlier.close()
            self._draft = Draft(self.path)
            if not os.path.exists(self.path):
                self._draft.publish()  # there is nothing to spoil
        self._finish = weakref.finalize(self, _finish, self.path, self._draft, self._deflater)
        _writers[os.path.realpath(self.path)] = self

    def write(self, record: bytes | str) -> None:
        """Add one record: usually `example.SerializeToString()`."""
        if not isinstance(record, bytes | str | bytearray | memoryview):
            cause = f"A record must be bytes, not {type(record).__name__}."
            fix = "pass example.SerializeToString() for an Example, or array.tobytes()."
            raise mistake(TypeError, cause, fix)
        record = record.encode() if isinstance(record, str) else bytes(record)
        if len(record) > MAX_RECORD_BYTES:
            cause = f"A record of {len(record):,} bytes is past the limit of {MAX_RECORD_BYTES:,}."
            raise mistake(ValueError, cause, "split it into several records.")
        data = frame(record)
        with self._lock:
            self._check_open()
            try:
                self._draft.file.write(self._deflater.compress(data) if self._deflater else data)
            except OSError:
                self._give_up()
                with at_user_line(), file_errors(self.path):
                    raise

    def flush(self) -> None:
        """Let readers see all that has been written so far."""
        with self._lock, at_user_line(), file_errors(self.path):
            self._check_open()
            if self._deflater:
                self._draft.file.write(self._deflater.flush(zlib.Z_SYNC_FLUSH))
            self._draft.publish()

    def _check_open(self) -> None:
        if self._draft.file.closed:
            fix = "write inside its `with` block, and keep to one writer for each file."
            with at_user_line():
                raise errors.FailedPreconditionError(
                    f"The writer of {self.path} is closed.", fix=fix
                )

    def _give_up(self) -> None:
        self._finish.detach()
        self._draft.close()

    def close(self) -> None:
        """Finish the file. Closing twice is harmless."""
        with self._lock, at_user_line():
            self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error and not isinstance(error, _GOOD_ENDINGS) and self._draft.is_hidden:
            with self._lock:
                self._give_up()
            error.add_note(f"The writing did not finish, so {self.path} is left as it was.")
        self.close()


_writers: weakref.WeakValueDictionary[str, TFRecordWriter] = weakref.WeakValueDictionary()


def _open_writer(path: str) -> TFRecordWriter | None:
    """This process's writer that still has `path` open, if there is one."""
    writer = _writers.get(os.path.realpath(path))
    return writer if writer and writer._finish.alive else None


def _flush_writer(path: str) -> None:
    """Before a file is read: what our own writer still holds back would be missed, silently."""
    if writer := _open_writer(path):
        with contextlib.suppress(errors.FailedPreconditionError):  # another thread just closed it
            writer.flush()


def _fill_record(stream: Stream, data: bytes) -> bytes:
    """Extend `data`, which starts at a record's header, to hold that whole record."""
    if len(data) < HEADER.size:
        raise Cut("the file ends inside its header")
    length, _ = HEADER.unpack_from(data)
    if not data.startswith(_header(length)):
        raise Damaged("its length does not match its checksum")
    size = length + FRAMING
    cut = f"it declares {length:,} bytes, but the file ends before them"
    if size > 16 * CHUNK and not stream.holds(min(size, MAX_RECORD_BYTES) - len(data)):
        raise Cut(cut)
    if length > MAX_RECORD_BYTES:
        raise Damaged(f"it declares {length:,} bytes, past the limit of {MAX_RECORD_BYTES:,}")
    data = fill(stream, data, size)
    if len(data) < size:
        raise Cut(cut)
    return data


def _good_records(data: bytes, offset: int) -> tuple[list[tuple[int, bytes]], int]:
    """The whole, sound records that `data` starts with, and how many bytes they take up."""
    from google_crc32c import value as crc32c

    records, at, size = [], 0, len(data)
    header, length = _header(0), 0  # the last one that was checked
    while at + FRAMING <= size:
        if not data.startswith(header, at):  # records often have the same length
            header = data[at : at + 12]
            length, expected = HEADER.unpack(header)
            if mask(crc32c(header[:8])) != expected:
                break
        if (end := at + 12 + length) + 4 > size:
            break
        record = data[at + 12 : end]
        if mask(crc32c(record)) != FOOTER.unpack_from(data, end)[0]:
            break
        records.append((offset + at, record))
        at = end + 4
    return records, at


def read_records(
    path: PathLike, options: Options = None, offset: int = 0
) -> Generator[tuple[int, bytes], None, None]:
    """Yield `(offset, record)` for each record from `offset` on, with checksums verified.

    The file opens at the first `next`, and closes at its end or when the generator is dropped.
    To copy or resume a reading, keep `offset + len(record) + FRAMING` and pass it to a new call
    (in a compressed file, that inflates all that comes before). A cut or corrupt file raises
    `DataLossError` after its good records.
    """
    for chunk in read_chunks(path, options, offset):
        yield from chunk


def read_chunks(
    path: PathLike, options: Options, offset: int
) -> Generator[list[tuple[int, bytes]], None, None]:
    """What `read_records` yields, as a list for each read of the file. A tight loop is faster."""
    path, compression = as_path(path), TFRecordOptions.get_compression_type_string(options)
    _flush_writer(path)
    data, size = b"", 0  # a chunk of the stream, and how much of it has been given out
    try:
        with open(path, "rb") as file:
            stream = open_stream(file, compression)
            if offset:
                stream.skip(offset)
            while data := fill(stream, data[size:], HEADER.size):
                data = _fill_record(stream, data)
                records, size = _good_records(data, offset)
                if not records:
                    raise Damaged("its bytes do not match their checksum")
                yield records
                offset += size
    except Damaged as damage:
        raise _data_loss(path, compression, offset, damage) from None
    except OSError as error:
        raise system_error(error, path) from None


def find_compression(path: PathLike) -> str | None:
    """The compression under which a file starts with a record: "", "GZIP", "ZLIB" or `None`."""
    _flush_writer(as_path(path))
    for compression in ["", *WINDOW_BITS]:
        with file_errors(path), open(as_path(path), "rb") as file, contextlib.suppress(Damaged):
            start = fill(open_stream(file, compression), b"", HEADER.size)[: HEADER.size]
            if not start or start == _header(int.from_bytes(start[:8], "little")):
                return compression
    return None


def _data_loss(path: str, compression: str, offset: int, damage: Damaged) -> errors.DataLossError:
    """The error for a bad record. At the very start, the wrong compression is the likely cause."""
    kind, reason = "truncated" if isinstance(damage, Cut) else "corrupted", str(damage)
    fix = "the records before this one are good. Write or copy the file again for the rest."
    actual = find_compression(path) if offset == 0 and os.path.isfile(path) else compression
    opened = f"as {compression}" if compression else "uncompressed"
    if _open_writer(path) and actual == compression:
        fix = "its TFRecordWriter is still open: close that first."
    elif actual is None:
        fix = "check that this is a TFRecord file, and that it was written and copied whole."
        if found := identify_file(path):
            reason, fix = f"this is no TFRecord file, but {found.name}", found.fix or fix
    elif actual and actual != compression:
        reason = f"the file starts with the {actual.lower()} signature and was opened {opened}"
        fix = f'pass flow.python_io.TFRecordOptions("{actual}") as the options.'
    elif actual != compression:
        reason = f"the file is not compressed and was opened {opened}"
        fix = "leave out the compression options."
    return errors.DataLossError(f"{path}: {kind} record at offset {offset}: {reason}.", fix=fix)


def tf_record_iterator(path: PathLike, options: Options = None) -> Iterator[bytes]:
    """The records of a file, one at a time. `options` is a `TFRecordOptions`, "GZIP" or "ZLIB".

    A cut or corrupt file gives its good records, then `DataLossError` with the offset.
    """
    compression = TFRecordOptions.get_compression_type_string(options)
    with at_user_line(), file_errors(path):
        os.stat(as_path(path))  # a wrong name fails here, not at some later loop

    def records() -> Iterator[bytes]:
        with at_user_line():
            for _, record in read_records(path, compression):
                yield record

    return records()
