"""Local worker processes, each holding one film, so that a crash or a hang costs only that film."""

import multiprocessing
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Self

from tubeseg.core.batch.analysis import Analysis
from tubeseg.core.batch.jobs import Job
from tubeseg.core.folder import Record
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import safe_message
from tubeseg.core.support.process import reuse_freed_memory

if TYPE_CHECKING:
    from pebble import ProcessPool

FILM_SECONDS = 300
JOBS_PER_WORKER = 2  # one at work and one waiting
POLL_SECONDS = 0.02  # how soon the pool notices that it is to stop
WAKE_SECONDS = 1  # Windows delivers Ctrl+C only between waits
MOST_DEFAULT_WORKERS = 8
DIED_LOADING = "a worker process died while loading the pipeline"


def usable_cores() -> int:
    """The cores that workers take unless told otherwise."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_DEFAULT_WORKERS)


def _prepare_worker(analysis: Analysis) -> None:
    reuse_freed_memory()
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["OMP_NUM_THREADS"] = "1"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with suppress(Exception):  # the first job meets the same error, and can report it
        analysis.pipeline()


def _work(analysis: Analysis, job: Job | None) -> Record:
    try:
        analysis.pipeline()
        return analysis(job) if job else {}
    except TubesegError, OSError:
        raise
    except Exception as error:  # which the parent may be unable to unpickle
        raise TubesegError(f"cannot run the pipeline: {safe_message(error)}") from None


class Workers:
    """A pool that gives a record for every job. Only `wake` may be called from another thread.

    A forked worker does not import again what this process has. It is safe only before any thread or model has
    run here, so a worker that is forked to replace another must never be given a job.
    """

    def __init__(
        self, analysis: Analysis, count: int, *, film_seconds: float = FILM_SECONDS, fork: bool = False
    ) -> None:
        self._analysis = analysis
        self._count = count
        self._film_seconds = film_seconds
        self._running: dict[Future[Record], Job] = {}
        self._retried: set[str] = set()
        self._done: SimpleQueue[Future[Record] | None] = SimpleQueue()
        self._pool = self._start("fork" if fork else "spawn")

    def _start(self, method: str) -> "ProcessPool":
        import pebble

        pebble.CONSTS.sleep_unit = POLL_SECONDS
        context = multiprocessing.get_context(method)
        pool = pebble.ProcessPool(self._count, initializer=_prepare_worker, initargs=[self._analysis], context=context)
        if not pool.active:  # asking starts the processes
            raise TubesegError("cannot start the worker processes")
        return pool

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()

    def _stop(self) -> None:
        self._pool.stop()
        self._pool.join()

    def wait_until_loaded(self) -> None:
        """Raise now whatever keeps the pipeline from loading, and not at the first film."""
        from pebble import ProcessExpired

        try:
            self._pool.schedule(_work, (self._analysis, None)).result()
        except ProcessExpired, BrokenExecutor:
            raise TubesegError(DIED_LOADING) from None

    @property
    def jobs(self) -> list[Job]:
        """Those that were submitted and have not been given back."""
        return list(self._running.values())

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    @property
    def has_room(self) -> bool:
        return len(self._running) < JOBS_PER_WORKER * self._count

    def submit(self, job: Job) -> None:
        if not self._pool.active:  # a worker that dies with no job breaks the pool
            self._stop()
            self._pool = self._start("spawn")
        future = self._pool.schedule(_work, (self._analysis, job), timeout=self._film_seconds)
        self._running[future] = job
        future.add_done_callback(self._done.put)

    def wake(self) -> None:
        """End the wait in `next_finished`."""
        self._done.put(None)

    def next_finished(self) -> tuple[Job, Record] | None:
        """Wait a moment for a job to end."""
        from pebble import ProcessExpired

        try:
            future = self._done.get(timeout=WAKE_SECONDS)
        except Empty:
            return None
        if future is None:
            return None
        job = self._running.pop(future)
        try:
            return job, future.result()
        except ProcessExpired:
            return job, job.failure("the worker process crashed on this file")
        except TimeoutError:
            return job, job.failure(f"the worker process took over {self._film_seconds:g} s on this file")
        except BrokenExecutor:
            if job.id in self._retried:
                raise TubesegError(DIED_LOADING) from None
            self._retried.add(job.id)
            self.submit(job)
            return None

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Record]]:
        """Yield each job with its record as it is finished."""
        waiting = iter(jobs)
        while True:
            while self.has_room and (job := next(waiting, None)):
                self.submit(job)
            if not self.is_busy:
                return
            if finished := self.next_finished():
                yield finished
