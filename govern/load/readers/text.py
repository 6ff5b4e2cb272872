"""Opens a file that may be in gzip, and turns its failures into faults."""

from __future__ import annotations

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from govern.load.faults import FileFault


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise FileFault("the gzip file is damaged or cut short") from None
    except OSError as error:
        raise FileFault(f"cannot be read: {error.strerror or 'it is damaged'}") from None


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    """Bytes that do not decode become surrogates, so that the reader can say where they are."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with reading(), gzip.open(path) if is_gzip(path) else path.open("rb") as raw:
        try:
            yield io.TextIOWrapper(raw, codec, "surrogateescape", newline="")
        except UnicodeError:
            raise FileFault(misencoded(encoding)) from None


def is_text(text: str) -> bool:
    """NUL counts as a fault too: it is how UTF-16 looks in any other encoding."""
    try:
        return b"\0" not in text.encode()
    except UnicodeEncodeError:
        return False


def misencoded(encoding: str) -> str:
    return f"this is not text in {encoding}, or holds a NUL; give the file's --encoding, such as cp1252 or utf-16"


def with_nulls(values: pa.Array, nulls: Sequence[str]) -> pa.Array:
    if not nulls:
        return values
    return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(values), pa.array(nulls, pa.string())), None, values)
