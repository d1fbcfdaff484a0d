"""The same jobs on a Dask cluster, whose workers see the same files and have tubeseg installed."""

import importlib.util
from collections.abc import Generator, Iterable
from itertools import islice

from tubeseg.core.batch.analysis import Analysis
from tubeseg.core.batch.jobs import Job
from tubeseg.core.folder import Record
from tubeseg.core.support.errors import TubesegError, UsageError, one_line

IN_FLIGHT_PER_THREAD = 4


def on_cluster(analysis: Analysis, jobs: Iterable[Job], address: str) -> Generator[tuple[Job, Record]]:
    """Yield each job with its record as it is finished. Dask runs a lost worker's jobs again elsewhere."""
    if importlib.util.find_spec("distributed") is None:
        raise UsageError("--scheduler needs the package distributed: install tubeseg's dask extra")
    from concurrent.futures import CancelledError

    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TubesegError(f"cannot reach the scheduler at {address}: {one_line(error)}") from None
    with client:
        waiting = iter(jobs)
        finished = as_completed(loop=client.loop)
        running: dict[object, Job] = {}

        def top_up() -> None:
            room = IN_FLIGHT_PER_THREAD * max(1, sum(client.nthreads().values())) - len(running)
            for job in islice(waiting, max(room, 0)):
                future = client.submit(analysis, job, pure=False)
                running[future] = job
                finished.add(future)

        top_up()
        for future in finished:
            job = running.pop(future)
            try:
                yield job, future.result()
            except KilledWorker:
                yield job, job.failure("the worker process crashed on this file")
            except CancelledError:
                raise TubesegError(f"lost the scheduler at {address}; run again to carry on") from None
            top_up()
