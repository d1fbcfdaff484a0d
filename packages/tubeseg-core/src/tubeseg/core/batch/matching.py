"""Which stored result, if any, belongs to each of a run's films, wherever the films have moved."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tubeseg.core.films.names import path_parts, shared_ending
from tubeseg.core.folder.locations import Locations, file_digest, file_state
from tubeseg.core.folder.records import content_digest, film_id
from tubeseg.core.support.json_lines import Record

NANOSECONDS = 10**9


@dataclass
class Matches:
    """Results' ids by the film's source.

    Attributes
    ----------
    same
        The result was made from this very content.
    earlier
        The result was made from another file that had this one's place, or this one is missing.
    duplicates
        Further results of films that are in `same`. Release 0.1.0 made these when a folder was renamed.
    """

    same: dict[str, str] = field(default_factory=dict)
    earlier: dict[str, str] = field(default_factory=dict)
    duplicates: list[str] = field(default_factory=list)

    def add_same(self, source: str, identity: str) -> None:
        if self.same.setdefault(source, identity) != identity:
            self.duplicates.append(identity)


class Candidate(NamedTuple):
    """A film, and a result that may be its own."""

    source: str
    path: Path
    result: Record


def match_films(sources: Iterable[str], results: Mapping[str, Record], locations: Locations) -> Matches:
    """Match by place and content, then by content among results whose film has gone, then by place alone.

    Two copies of a file that both exist are two films.
    """
    paths = {source: Path(os.path.realpath(source)) for source in sources}
    unclaimed = dict(results)
    matches = Matches()

    by_place = _by_place(paths, results, locations)
    for source, path in paths.items():
        for result in by_place[path]:
            if result["id"] in unclaimed and locations.holds(path, result):
                matches.add_same(source, unclaimed.pop(result["id"])["id"])

    unmatched = {source: path for source, path in paths.items() if source not in matches.same}
    # Finding a film can mean reading it, so those with a digest are looked for only if a film needs a result.
    wanted = (result for result in unclaimed.values() if unmatched or not content_digest(result))
    orphans = {result["id"]: result for result in wanted if locations.find(result) is None}
    for source, identity in _likeliest_first(_by_digest(unmatched, orphans, locations)):
        if source not in matches.same and identity in orphans:
            matches.same[source] = orphans.pop(identity)["id"]
    for source, identity in _likeliest_first(_by_name_and_date(paths, orphans, locations)):
        if orphans.pop(identity, None):
            matches.add_same(source, identity)

    for source, path in unmatched.items():
        there_before = [result["id"] for result in by_place[path] if result["id"] in orphans]
        if there_before and source not in matches.same:
            matches.earlier[source] = orphans.pop(there_before[0])["id"]
    return matches


def _by_place(
    paths: Mapping[str, Path], results: Mapping[str, Record], locations: Locations
) -> dict[Path, list[Record]]:
    """The results that may be of each place. One whose id was made from that place comes first."""
    by_place: dict[Path, list[Record]] = defaultdict(list)
    for path in paths.values():
        result = results.get(film_id(path))
        if result and locations.size(result) is None:
            by_place[path].append(result)
    for result in results.values():
        for place in locations.places(result):
            by_place[place].append(result)
    return by_place


def _by_digest(paths: Mapping[str, Path], orphans: Mapping[str, Record], locations: Locations) -> Iterator[Candidate]:
    """The results that were made from each film's content."""
    by_digest: dict[str | None, list[Record]] = defaultdict(list)
    sizes = set()
    for result in filter(content_digest, orphans.values()):
        by_digest[content_digest(result)].append(result)
        sizes.add(locations.size(result))
    for source, path in paths.items():
        state = file_state(path)
        if state and sizes & {state[0], None}:  # so that most new films are not read here
            yield from (Candidate(source, path, result) for result in by_digest.get(file_digest(path), ()))


def _by_name_and_date(
    paths: Mapping[str, Path], orphans: Mapping[str, Record], locations: Locations
) -> Iterator[Candidate]:
    """The results of release 0.1.0 that were made from a file of each film's name, size and date."""
    by_name: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for result in orphans.values():
        if not content_digest(result):
            by_name[path_parts(result["source"])[-1:]].append(result)
    for source, path in paths.items():
        for result in by_name.get(path_parts(source)[-1:], ()):
            if not locations.holds(path, result):
                continue
            # Files out of one archive can share a name, a size and a date in whole seconds.
            is_date_exact = path.stat().st_mtime_ns % NANOSECONDS != 0
            if is_date_exact or shared_ending(str(path), result["source"]) > 1:
                yield Candidate(source, path, result)


def _likeliest_first(candidates: Iterable[Candidate]) -> list[tuple[str, str]]:
    """Each (source, id), starting with those whose paths end most alike."""
    ranked = sorted(candidates, key=lambda found: -shared_ending(str(found.path), found.result["source"]))
    return [(found.source, found.result["id"]) for found in ranked]
