"""One run over many films."""

import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing

from tubeseg.core.batch.analysis import Analysis
from tubeseg.core.batch.cluster import on_cluster
from tubeseg.core.batch.jobs import Job
from tubeseg.core.batch.planning import NOTHING_GIVEN, Agenda, Planner
from tubeseg.core.batch.settings import Settings, has_origin
from tubeseg.core.batch.store import ResultStore
from tubeseg.core.batch.workers import Workers, usable_cores
from tubeseg.core.batch.writing import write_summaries
from tubeseg.core.folder import Given, Record
from tubeseg.core.support.errors import TubesegWarning

FILMS_WORTH_A_WORKER = 8


def run_batch(
    analysis: Analysis,
    sources: Sequence[str],
    *,
    given: Given = NOTHING_GIVEN,
    table: Mapping[str, Given] | None = None,
    redo: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    owns_process: bool = False,
    on_problem: Callable[[str, str], None] = lambda source, problem: None,
    on_progress: Callable[[int], None] = lambda done: None,
) -> int:
    """Bring the folder's results of `sources` up to date, and return how many kept their earlier findings.

    A film's entry in `table` comes before `given`. With `redo`, films that another release analysed are
    analysed again. `on_problem` gets each film that fails or is refused, and `on_progress` the number done.
    `owns_process` says that nothing has run in this process yet, which lets a single film start sooner.
    """
    films = {source: (table or {}).get(source, NOTHING_GIVEN) for source in sources}
    with ResultStore.open(analysis.out, Settings.of(analysis.plan, given.spacing)) as store:
        planner = Planner(store, analysis, for_all=given, redo=redo)
        agenda = planner.plan(films)
        for source, reason in agenda.refusals:
            on_problem(source, reason)
        jobs = map(planner.with_earlier, agenda.jobs)
        if scheduler:
            finished = on_cluster(analysis, jobs, scheduler)
        else:
            finished = _on_workers(
                analysis, jobs, _worker_count(agenda, workers), fork=owns_process and _may_fork(agenda)
            )
        with closing(finished):
            for done, (job, record) in enumerate(finished, len(sources) - len(agenda.jobs) + 1):
                for problem in save_result(store, job, record):
                    on_problem(job.source, problem)
                on_progress(done)
        store.flush()
        write_summaries(analysis.out, analysis.writers)
        warn_of_other_releases(store)
    return agenda.current + sum(job.completes for job in agenda.jobs)


def save_result(store: ResultStore, job: Job, record: Record) -> list[str]:
    """Store a finished job's record, and return what went wrong with it."""
    is_stored = store.save(record, replaces=job.replaces, completes=job.completes)
    problems = [record["error"]] if record["error"] else record["warnings"]
    return problems if is_stored else [f"{problem}; its earlier result is kept" for problem in problems]


def warn_of_other_releases(store: ResultStore) -> None:
    """Say so if the folder holds results that the running release and weights did not make."""
    results = (result for result in store.summaries.values() if not result.get("error"))
    versions = Counter(str(result.get("version")) for result in results if not has_origin(result, store.origin))
    if versions:
        warnings.warn(
            f"{versions.total()} of the results in {store.out} were made by another version or other weights "
            f"(tubeseg {', '.join(sorted(versions))}), as each line says. "
            "They are kept: analyze --redo makes them again",
            TubesegWarning,
            stacklevel=2,
        )


def _worker_count(agenda: Agenda, asked: int | None) -> int:
    """Unless asked otherwise, one per core while each has enough films to repay loading the models."""
    films = len(agenda.jobs)
    return min(films, asked or max(1, min(usable_cores(), films // FILMS_WORTH_A_WORKER)))


def _may_fork(agenda: Agenda) -> bool:
    """Windows cannot fork, and macOS's libraries do not survive it."""
    return len(agenda.jobs) == 1 and sys.platform == "linux" and threading.active_count() == 1


def _on_workers(analysis: Analysis, jobs: Iterable[Job], count: int, *, fork: bool) -> Generator[tuple[Job, Record]]:
    if count:
        with Workers(analysis, count, fork=fork) as workers:
            yield from workers.run(jobs)
