"""Libraries that only some reports need. They come with core's ``reports`` extra."""

import importlib.util

from tubeseg.core.support.errors import UsageError


def require_libraries(task: str, *libraries: str) -> None:
    """Refuse `task`, saying how to get those of `libraries` that are not installed."""
    missing = [library for library in libraries if importlib.util.find_spec(library) is None]
    if missing:
        raise UsageError(
            f"{task} needs {' and '.join(missing)}. "
            'In your clone of tubeseg, run: pip install "./packages/tubeseg-core[reports]"'
        )
