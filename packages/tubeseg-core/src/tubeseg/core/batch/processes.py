"""Local worker processes, each holding one film, so that a crash or a hang costs only that film."""

import multiprocessing
import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from tubeseg.core.batch.analysis import Analysis, Job, Record
from tubeseg.core.support.errors import TubesegError, one_line
from tubeseg.core.support.process import reuse_freed_memory

FILM_SECONDS = 300
READY = "ready"


def _serve(pipe: Connection, analysis: Analysis) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reuse_freed_memory()
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["OMP_NUM_THREADS"] = "1"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with suppress(EOFError, ConnectionError):  # the parent is done, or was killed
        try:
            analysis.pipeline()
            pipe.send(READY)
            while True:
                pipe.send(analysis(pipe.recv()))
        except (EOFError, ConnectionError):
            raise
        except Exception as error:
            pipe.send(error if isinstance(error, TubesegError | OSError) else TubesegError(one_line(error)))


class _Worker:
    def __init__(self, analysis: Analysis) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, analysis), daemon=True)
        self.process.start()
        theirs.close()
        self.job: Job | None = None
        self.deadline = time.monotonic() + FILM_SECONDS

    def give(self, job: Job) -> None:
        self.job, self.deadline = job, time.monotonic() + FILM_SECONDS
        with suppress(ConnectionError):  # a dead worker shows when its answer is read
            self.pipe.send(job)

    def answer(self) -> object:
        """Its message, or None if it died or hung."""
        with suppress(EOFError, ConnectionError):
            if self.pipe.poll():
                return self.pipe.recv()
        return None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def on_processes(analysis: Analysis, jobs: Sequence[Job], workers: int) -> Iterator[Record]:
    """Yield each job's record as it is finished."""
    queue = list(reversed(jobs))
    pool = [_Worker(analysis) for _ in range(min(workers, len(jobs)))]
    try:
        while queue or any(worker.job for worker in pool):
            ready = wait([worker.pipe for worker in pool], timeout=1)
            for worker in [w for w in pool if w.pipe in ready or time.monotonic() > w.deadline]:
                answer = worker.answer()
                if isinstance(answer, Exception):
                    raise answer
                if answer is None and worker.job is None:
                    raise TubesegError("a worker process died while loading the pipeline")
                if worker.job and answer is None:
                    cause = "crashed" if worker.pipe in ready else f"took over {FILM_SECONDS} s"
                    yield worker.job.failure(f"the worker process {cause} on this file")
                elif isinstance(answer, dict):
                    yield answer
                if answer is not None and queue:
                    worker.give(queue.pop())
                    continue
                worker.stop()
                pool.remove(worker)
                if queue:
                    pool.append(_Worker(analysis))
    finally:
        for worker in pool:
            worker.stop()
