"""Keeping the table and the worklist current, without holding up the next film."""

import logging
import threading
import time
from typing import Self

from tubeseg.core.batch import Analysis, write_summaries
from tubeseg.core.support.privacy import safe_message

logger = logging.getLogger(__name__)

# They cover the whole folder, so each writing is followed by a rest: this long, and this many times its cost.
LEAST_REST_SECONDS = 2
REST_PATIENCE = 10


class Summaries:
    """Writes them from a thread of its own while it is entered, and once more at the end."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._outdated = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="summaries", daemon=True)

    def __enter__(self) -> Self:
        self._outdated.set()
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._outdated.set()
        self._thread.join()
        self._write()

    def outdate(self) -> None:
        """Say that the results have changed."""
        self._outdated.set()

    def _run(self) -> None:
        while self._outdated.wait() and not self._stopping.is_set():
            self._outdated.clear()
            started = time.monotonic()
            self._write()
            if self._stopping.wait(max(LEAST_REST_SECONDS, REST_PATIENCE * (time.monotonic() - started))):
                return

    def _write(self) -> None:
        try:
            write_summaries(self._analysis.out, self._analysis.writers)
        except Exception as error:
            logger.warning("the table and the worklist are out of date: %s", safe_message(error))
