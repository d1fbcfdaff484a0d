"""The errors that tubeseg raises on purpose."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

MAX_NAMES = 20


class TubesegError(ValueError):
    """Bad input or a bad setting. The message names the cause and is fit to show a user."""


class UsageError(TubesegError):
    """A request that cannot work whatever the films hold."""


class TubesegWarning(UserWarning):
    """Input that was passed over, such as a table's row that matches no film."""


def warn_about(problem: str, names: Sequence[str]) -> None:
    """Warn of `problem`, followed by the first few `names` that have it, if there are any."""
    if not names:
        return
    more = f" and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
    warnings.warn(f"{problem} {', '.join(names[:MAX_NAMES])}{more}", TubesegWarning, stacklevel=3)


def warn_unmatched(source: object, names: Sequence[str]) -> None:
    """Report, by name, the entries of `source` that match no film."""
    warn_about(f"{source}: no film matches", names)


def one_line(error: BaseException) -> str:
    """Describe any exception in one line. Around a film, use `safe_message`, which quotes no header."""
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
