"""The listener's main loop: from received films, through the workers, to results and the outbox.

The files in the inbox are its only queue. At every start, each one without a whole result is taken up again.
"""

import logging
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from tubeseg.core.batch import Analysis
from tubeseg.core.batch.jobs import Job
from tubeseg.core.batch.planning import Planner
from tubeseg.core.batch.run import save_result, warn_of_other_releases
from tubeseg.core.batch.settings import Settings
from tubeseg.core.batch.store import ResultStore
from tubeseg.core.batch.workers import Workers
from tubeseg.core.findings import Findings
from tubeseg.core.folder import Given, Record, writers_of
from tubeseg.core.reports import wording
from tubeseg.core.support.privacy import safe_message
from tubeseg.serve.listener.inbox import Inbox
from tubeseg.serve.listener.outbox import Outbox
from tubeseg.serve.listener.peers import Network
from tubeseg.serve.listener.receiver import Receiver
from tubeseg.serve.listener.summaries import Summaries

logger = logging.getLogger(__name__)

DICOM_WRITER = "dicom"
DISK_RETRY_SECONDS = 5


class Listener:
    """Enter it to take the folder, load the models and open the port. Then `run` until `stop` is called."""

    def __init__(self, analysis: Analysis, network: Network, workers: int) -> None:
        self._analysis = analysis
        self._network = network
        self._worker_count = workers
        self._arrivals: deque[Path] = deque()
        self._queue: deque[Job] = deque()
        self._unfinished: set[Path] = set()
        self._failed: set[Path] = set()
        self._retry_due: float | None = None
        self._has_news = False
        self._is_stopping = False

    def __enter__(self) -> Listener:
        out, network = self._analysis.out, self._network
        with ExitStack() as stack:
            self._store = stack.enter_context(ResultStore.open(out, Settings.of(self._analysis.plan)))
            if DICOM_WRITER in self._analysis.writers:
                (out / DICOM_WRITER).mkdir(mode=0o700, exist_ok=True)  # the exports carry identifiers
            inbox = Inbox(out, has_failed=self._failed.__contains__)
            receiver = Receiver(network, inbox, self._arrived)
            self.address = receiver.address
            self._workers = stack.enter_context(Workers(self._analysis, self._worker_count))
            self._outbox = network.destination and stack.enter_context(Outbox(out, network, network.destination))
            self._plan(inbox.films())
            self._known_names = {result["source"] for result in self._store.summaries.values()}
            self._known_names.update(job.source for job in self._queue)
            warn_of_other_releases(self._store)
            self._workers.wait_until_loaded()
            self._summaries = stack.enter_context(Summaries(self._analysis))
            stack.enter_context(receiver)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        with self._stack:
            self._store.flush()

    def stop(self) -> None:
        """End `run`. Any thread or signal handler may call this."""
        self._is_stopping = True
        self._workers.wake()

    def run(self) -> None:
        """Analyse films as they arrive. A full disk only delays them."""
        while not self._is_stopping:
            try:
                self._step()
            except OSError as error:
                if self._retry_due is None:
                    logger.warning("cannot write results: %s; the films wait, and are retried", safe_message(error))
                    self._retry_due = time.monotonic() + DISK_RETRY_SECONDS

    def _arrived(self, path: Path) -> None:
        self._arrivals.append(path)
        self._workers.wake()

    def _step(self) -> None:
        if self._retry_due is not None and time.monotonic() > self._retry_due:
            self._retry_due = None
            in_hand = {Path(job.path) for job in (*self._queue, *self._workers.jobs)}
            self._plan(sorted(self._unfinished - in_hand))
        while self._arrivals:
            self._take(self._arrivals.popleft())
        while self._queue and self._workers.has_room:
            self._workers.submit(self._planner().with_earlier(self._queue.popleft()))
        finished = self._workers.next_finished()
        if finished:
            self._finish(*finished)
        elif self._has_news and not self._workers.is_busy:
            self._store.flush()
            self._summaries.outdate()
            self._has_news = False

    def _planner(self) -> Planner:
        return Planner(self._store, self._analysis)

    def _take(self, path: Path) -> None:
        if path in self._unfinished:
            return
        self._unfinished.add(path)
        self._failed.discard(path)
        if _name(path) in self._known_names:  # sent again, after it failed or its file was deleted
            self._plan([path])
        else:
            self._known_names.add(_name(path))
            self._queue.append(self._planner().new_film(str(path), _name(path)))

    def _plan(self, films: Iterable[Path]) -> None:
        """Queue what each of `films` still needs: analysing, writing or only sending."""
        names = {str(path): _name(path) for path in films}
        agenda = self._planner().plan(dict.fromkeys(names, Given()), names)
        for name, reason in agenda.refusals:
            logger.warning("%s: %s", name, reason)
        self._queue.extend(agenda.jobs)
        self._unfinished.difference_update(map(Path, names))
        self._unfinished.update(Path(job.path) for job in agenda.jobs)
        settled = set(names.values()) - {job.source for job in agenda.jobs}
        for result in self._store.summaries.values():
            if result["source"] in settled:
                self._send(result)

    def _finish(self, job: Job, record: Record) -> None:
        path = Path(job.path)
        for problem in save_result(self._store, job, record):
            logger.warning("%s: %s", path.name, problem)
        self._unfinished.discard(path)
        if record["error"]:
            self._failed.add(path)
        else:
            statuses = wording.statuses(Findings.from_dict(record))
            logger.info("%s: %s", path.name, "; ".join(status.text for status in statuses))
            self._send(record)
        self._has_news = True
        self._summaries.outdate()

    def _send(self, result: Record) -> None:
        if self._outbox:
            self._outbox.add(result["files"][kind] for kind in writers_of(result).get(DICOM_WRITER) or ())


def _name(path: Path) -> str:
    """A received film's source in the results."""
    return f"{path.parent.name}/{path.name}"
