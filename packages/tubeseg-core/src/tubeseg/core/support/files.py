"""Bounded reads, all-or-nothing writes and versioned JSON."""

import hashlib
import io
import json
import math
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import muted_libraries

StrPath = str | os.PathLike[str]
MAX_FILE_BYTES = 1 << 30


def check_size(path: Path) -> None:
    """Refuse a file that is too large to hold in memory."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TubesegError("the file is over the limit of 1 GiB")


def read_bytes(path: Path) -> bytes:
    """Read a whole file, of bounded size."""
    check_size(path)
    with path.open("rb") as file:
        return file.read(path.stat().st_size)  # a device has no size, and may have no end


def read_text(path: Path) -> str:
    """Read text as Windows and spreadsheets save it, with ``\\n`` at the end of each line."""
    from bs4.dammit import UnicodeDammit

    with muted_libraries():
        text = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return io.StringIO(text, newline=None).read()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is completely written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}-{threading.get_ident()}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    """Write indented JSON, all or nothing."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def digest(path: Path) -> str:
    """Return the SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_format(record: Mapping[str, Any], supported: int) -> None:
    """Refuse a stored record whose format version this release does not know."""
    if record.get("format") != supported:
        raise TubesegError(f"format {record.get('format')!r} is unknown; this release reads format {supported}")


def finite(value: Any) -> float:
    """Convert to a float that is neither NaN nor infinite."""
    number = float(value)
    if not math.isfinite(number):
        raise TubesegError(f"{value!r} is not a finite number")
    return number
