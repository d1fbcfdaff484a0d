"""Keeping other libraries' words out of results, logs and the terminal.

A library that meets a bad value quotes it, in an exception, a warning or a log record. In a damaged
header any value can hold the patient's name, so none of that text is passed on, however harmless.
"""

import logging
import os
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tubeseg.core.support.errors import TubesegError, TubesegWarning, one_line

FILE_LIBRARIES = ("pydicom", "highdicom", "pynetdicom", "PIL", "tifffile", "imagecodecs")

_muted = ContextVar("muted", default=False)
_installing = threading.Lock()


def safe_message(error: BaseException) -> str:
    """Describe any exception in one line that cannot quote a header.

    Our own errors keep their words. Another library's gives its type and where it was raised.
    """
    if isinstance(error, TubesegError):
        return one_line(error)
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return os.strerror(error.errno)
    calls = list(traceback.walk_tb(error.__traceback__))
    if not calls:
        return type(error).__name__
    frame, line = calls[-1]
    return f"{type(error).__name__} in {frame.f_globals.get('__name__')}, line {line}"


@contextmanager
def withholding_library_text(failure: str) -> Iterator[None]:
    """Mute other libraries, and replace their exceptions by a TubesegError that starts with `failure`.

    Our own errors, and the operating system's, pass unchanged.
    """
    try:
        with muted_libraries():
            yield
    except Exception as error:
        if isinstance(error, TubesegError) or (isinstance(error, OSError) and isinstance(error.errno, int)):
            error.__suppress_context__ = True
            error.__cause__ = None
            raise
        raise TubesegError(f"{failure}: {safe_message(error)}") from None


@contextmanager
def muted_libraries() -> Iterator[None]:
    """Drop other libraries' warnings and log records, on this thread alone."""
    _install_filters()
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def mute_file_libraries() -> None:
    """Silence the libraries that read files, on every thread and for good. Only for a process that we own."""
    warnings.filterwarnings("ignore", module="|".join(FILE_LIBRARIES))
    for name in FILE_LIBRARIES:
        logger = logging.getLogger(name)
        logger.handlers = [logging.NullHandler()]
        logger.propagate = False


class _MatchesWhileMuted(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _muted.get() and not issubclass(category, TubesegWarning)


class _MutedWarning(Warning, metaclass=_MatchesWhileMuted):
    """A category for a filter that acts on muted threads alone. ``warnings.catch_warnings`` acts on all."""


class _MutingRecordFactory:
    """Makes log records. On a muted thread, another library's are empty and below every handler's level."""

    def __init__(self) -> None:
        self._make_record = logging.getLogRecordFactory()

    def __call__(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        record = self._make_record(*args, **kwargs)
        if _muted.get() and not str(record.name).startswith("tubeseg"):
            record.msg, record.args, record.exc_info = "", (), None
            record.levelno = logging.NOTSET - 1
        return record


def _install_filters() -> None:
    """Put both filters first. They do nothing outside `muted_libraries`, so they are never removed."""
    with _installing:
        if not warnings.filters or warnings.filters[0][2] is not _MutedWarning:
            warnings.simplefilter("ignore", _MutedWarning)
        if not isinstance(logging.getLogRecordFactory(), _MutingRecordFactory):
            logging.setLogRecordFactory(_MutingRecordFactory())
