"""One run over many films."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from tubeseg.core.batch.analysis import Analysis, Record
from tubeseg.core.batch.cluster import on_cluster
from tubeseg.core.batch.processes import on_processes
from tubeseg.core.batch.store import ResultStore
from tubeseg.core.geometry import Spacing
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import errors_from

FILMS_WORTH_A_WORKER = 8
MOST_DEFAULT_WORKERS = 8


def default_workers(films: int) -> int:
    """One per core, while each has enough films to repay loading the models."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, MOST_DEFAULT_WORKERS, films // FILMS_WORTH_A_WORKER))


def run_batch(
    analysis: Analysis,
    sources: Sequence[str],
    *,
    spacing: Spacing | None = None,
    spacings: Mapping[str, Spacing] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_result: Callable[[Record, int], None] = lambda record, done: None,
) -> int:
    """Analyse each of `sources` that has no current result, and return how many had one.

    A film's entry in `spacings` comes before `spacing`. `on_result` gets each record once it is
    stored, and the number of films done.
    """
    writers = [installed().get("writers", name) for name in analysis.writers]
    settings = {**analysis.plan.fingerprint(), "spacing": spacing and asdict(spacing)}
    with ResultStore.open(analysis.out, settings) as store:
        jobs = store.remaining([analysis.job(source, (spacings or {}).get(source, spacing)) for source in sources])
        if scheduler:
            records = on_cluster(analysis, jobs, scheduler)
        else:
            records = on_processes(analysis, jobs, workers or default_workers(len(jobs)))
        resumed = len(sources) - len(jobs)
        for done, record in enumerate(records, resumed + 1):
            store.append(record)
            on_result(record, done)
        for writer in writers:
            if writer.run:
                with errors_from(f"the {writer.name} writer"):
                    writer.run(analysis.out)
    return resumed
