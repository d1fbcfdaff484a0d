"""What a run has to do for each film. It adds to what the folder knows, and never takes away."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from tubeseg.core.batch.analysis import Analysis
from tubeseg.core.batch.jobs import Job
from tubeseg.core.batch.matching import Matches, match_films
from tubeseg.core.batch.settings import has_origin
from tubeseg.core.batch.store import ResultStore
from tubeseg.core.folder import Given, Record, writers_of
from tubeseg.core.folder.locations import file_state
from tubeseg.core.folder.records import content_digest, film_id
from tubeseg.core.plugins import installed
from tubeseg.core.review import ReviewStore
from tubeseg.core.support.errors import TubesegWarning, UsageError

# What this writer needs is not stored, so only the stages that made a result can give it.
MAPS_WRITER = "maps"
NOTHING_GIVEN = Given()


@dataclass
class Agenda:
    """The jobs of a run, how many films need none, and each (source, reason) that is refused."""

    jobs: list[Job] = field(default_factory=list)
    current: int = 0
    refusals: list[tuple[str, str]] = field(default_factory=list)


class Planner:
    """Compares films with a folder's results.

    `for_all` is for every film that has no value of its own. With `redo`, another release's results are made again.
    """

    def __init__(
        self, store: ResultStore, analysis: Analysis, *, for_all: Given = NOTHING_GIVEN, redo: bool = False
    ) -> None:
        self._for_all = for_all
        self._store = store
        self._analysis = analysis
        self._redo = redo
        self._new_ids: set[str] = set()

    def plan(self, films: Mapping[str, Given], names: Mapping[str, str] | None = None) -> Agenda:
        """The work on `films`, by path. Results call each by its entry in `names`, or else by that path."""
        store = self._store
        matches = match_films(films, store.summaries, store.locations)
        self._check_key({*matches.same.values(), *matches.earlier.values(), *matches.duplicates})
        self._retire_leftovers(films, matches)
        names = names or self._names(films, matches)
        agenda = Agenda()
        places = {}
        for path, given in films.items():
            if path in matches.same:
                places[matches.same[path]] = Path(path)
                self._plan_known(agenda, path, names[path], given, store.summaries[matches.same[path]])
            elif path in matches.earlier:
                self._plan_changed(agenda, path, names[path], given, store.summaries[matches.earlier[path]])
            elif not os.path.lexists(path) and self._has_results_under(path):
                agenda.refusals.append((path, "the folder is not there; the results of its films are kept"))
            else:
                agenda.jobs.append(self._job(path, names[path], given))
        places.update((job.id, Path(job.path)) for job in agenda.jobs)
        store.locations.record(places)
        return agenda

    def new_film(self, path: str, name: str) -> Job:
        """The job for a film that is known to have no result."""
        job = self._job(path, name, NOTHING_GIVEN)
        self._store.locations.record({job.id: Path(job.path)})
        return job

    def with_earlier(self, job: Job) -> Job:
        """Attach the stored result, if the job builds on it."""
        return replace(job, earlier=self._store.get(job.id)) if job.completes else job

    def _plan_known(self, agenda: Agenda, path: str, name: str, given: Given, result: Record) -> None:
        """The film is the one that the result was made from."""
        if name != result["source"]:
            self._store.edit(result["id"], {"source": name})
        remembered = Given.of(result)
        given = given.over(remembered.films_own()).over(self._for_all).over(remembered)
        job = self._job(path, name, given, follows=result, identity=result["id"])
        is_current = has_origin(result, self._store.origin)
        if _has_failed(result) or given != remembered or (self._redo and not is_current):
            agenda.jobs.append(job)
        else:
            writers = [writer for writer in job.writers if not self._has_written(writer, result)]
            if MAPS_WRITER in writers and not is_current:
                writers.remove(MAPS_WRITER)
                agenda.refusals.append((name, "its result is from another release, so its map needs --redo"))
            if writers or not self._is_complete(result):
                agenda.jobs.append(replace(job, completes=True, writers=tuple(writers)))
            else:
                agenda.current += 1

    def _plan_changed(self, agenda: Agenda, path: str, name: str, given: Given, result: Record) -> None:
        """The file that the result was made from is gone, and another or none is in its place."""
        lacking = " and ".join(given.over(self._for_all).lacks(Given.of(result)))
        if result.get("error"):
            agenda.jobs.append(self._job(path, name, given, follows=result, identity=result["id"]))
        elif file_state(Path(path)) is None:
            agenda.refusals.append((name, "the file is not there; its earlier result is kept"))
        elif not content_digest(result) and self._is_reviewed(result["id"]):
            self._plan_known(agenda, path, name, given, result)  # only its date is known to differ, as in a copy
        elif lacking:
            reason = f"the file has changed; its earlier result is kept until it is given its {lacking} again"
            agenda.refusals.append((name, reason))
        else:
            agenda.jobs.append(self._job(path, name, given, follows=result))

    def _job(
        self, path: str, name: str, given: Given, *, follows: Record | None = None, identity: str | None = None
    ) -> Job:
        """A full analysis, with the outputs asked for now and those that the result it `follows` had."""
        writers = dict.fromkeys([*self._analysis.writers, *writers_of(follows or {})])
        available = installed().writers
        return Job(
            id=identity or self._unused_id(Path(path)),
            source=name,
            path=str(Path(path).absolute()),
            given=given.over(self._for_all),
            writers=tuple(writer for writer in writers if writer in available and available[writer].film),
            origin=self._store.origin,
            identifiers=self._analysis.identifiers or "identifiers" in (follows or {}),
            replaces=follows["id"] if follows else None,
            follows_whole_result=follows is not None and not _has_failed(follows),
        )

    def _unused_id(self, path: Path) -> str:
        """An id that no other content has had, so that no output or correction of another film is touched."""
        used = (self._store.summaries, self._store.retired_ids, self._new_ids)
        candidates = (film_id(path, version) for version in count())
        identity = next(candidate for candidate in candidates if not any(candidate in ids for ids in used))
        self._new_ids.add(identity)
        return identity

    def _is_reviewed(self, identity: str) -> bool:
        return ReviewStore(self._store.out).read(identity).corrections is not None

    def _has_written(self, writer: str, result: Record) -> bool:
        kinds = writers_of(result).get(writer)
        return kinds is not None and all((self._store.out / result["files"][kind]).exists() for kind in kinds)

    def _is_complete(self, result: Record) -> bool:
        lacks_identifiers = self._analysis.identifiers and "identifiers" not in result
        return "patient" in result and not lacks_identifiers and not self._has_other_key(result)

    def _has_other_key(self, result: Record) -> bool:
        patient = result.get("patient")
        return patient is not None and patient["key"] != self._analysis.key.name

    def _check_key(self, matched: set[str]) -> None:
        """One folder has one key's pseudonyms, or a patient would count as two."""
        foreign = {identity for identity, result in self._store.summaries.items() if self._has_other_key(result)}
        if foreign - matched:
            raise UsageError(
                f"the pseudonyms in {self._store.out} were made with another key: give that key's file as --key, "
                "or name all of the folder's films to give them new pseudonyms"
            )
        if foreign:
            message = f"the pseudonyms in {self._store.out} were made with another key, and are replaced"
            warnings.warn(message, TubesegWarning, stacklevel=2)

    def _retire_leftovers(self, films: Mapping[str, Given], matches: Matches) -> None:
        """Take out second results of one film, and the failures of folders that can now be read."""
        store = self._store
        for identity in matches.duplicates:
            if not self._is_reviewed(identity):
                store.retire(identity)
        failures = [result for result in store.summaries.values() if result.get("error") and not result.get("stamp")]
        folders = {folder for path in films for folder in Path(os.path.realpath(path)).parents} if failures else set()
        for failure in failures:
            if folders.intersection(store.locations.places(failure)):
                store.retire(failure["id"])

    def _has_results_under(self, folder: str) -> bool:
        real = os.path.realpath(folder)
        results = self._store.summaries.values()
        return any(place.is_relative_to(real) for result in results for place in self._store.locations.places(result))

    def _names(self, films: Mapping[str, Given], matches: Matches) -> dict[str, str]:
        """Each film's path as given, with more of it where another film in the results has that name."""
        results = self._store.summaries
        names = {}
        for path, identity in matches.same.items():
            if os.path.realpath(results[identity]["source"]) == os.path.realpath(path):
                names[path] = results[identity]["source"]
        matched = {*matches.same.values(), *matches.earlier.values()}
        taken = {*names.values(), *(result["source"] for result in results.values() if result["id"] not in matched)}
        for path in films:
            if path not in names:
                names[path] = next((name for name in _longer_names(path) if name not in taken), path)
                taken.add(names[path])
        return names


def _has_failed(result: Record) -> bool:
    return bool(result.get("error") or result.get("failed_stages"))


def _longer_names(path: str) -> Iterator[str]:
    yield path
    parts = Path(os.path.realpath(path)).parts
    for length in range(2, len(parts) + 1):
        yield str(Path(*parts[-length:]))
