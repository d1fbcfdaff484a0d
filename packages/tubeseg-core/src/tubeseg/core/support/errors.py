"""The errors that tubeseg raises on purpose."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class TubesegError(ValueError):
    """Bad input or a bad setting. The message names the cause and is fit to show a user."""


class UsageError(TubesegError):
    """A request that cannot work whatever the films hold."""


class TubesegWarning(UserWarning):
    """Input that was passed over, such as a table's row that matches no film."""


def warn_unmatched(source: object, names: Sequence[str]) -> None:
    """Report, by name, the entries of `source` that match no film."""
    if names:
        more = f" and {len(names) - 20} more" if len(names) > 20 else ""
        warnings.warn(f"{source}: no film matches {', '.join(names[:20])}{more}", TubesegWarning, stacklevel=3)


def one_line(error: BaseException) -> str:
    """Describe any exception in one line."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if isinstance(error, KeyError):
        text = f"{text} is missing"
    return " ".join(text.split())[:500] or type(error).__name__


@contextmanager
def errors_from(source: object) -> Iterator[None]:
    """Turn whatever parsing untrusted input raises into one error that names the input."""
    try:
        yield
    except Exception as error:
        raise TubesegError(f"{source}: {one_line(error)}") from error
