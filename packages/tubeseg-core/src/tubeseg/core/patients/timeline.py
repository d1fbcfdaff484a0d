"""The order of one patient's films, and the hours between them."""

from collections.abc import Mapping
from itertools import groupby

from tubeseg.core.support.json_lines import Record

SECONDS_PER_HOUR = 3600
UNPLACED = {"order": None, "previous": None, "hours_since_previous": None, "hours_since_first": None}


def place_in_time(results: Mapping[str, Record]) -> dict[str, Record]:
    """Give the `patient` record of each of one patient's results, by id, with its place among the others.

    Films that cannot be told apart in time share an `order`. `previous` is the latest earlier film that is fit
    to compare with, so a lateral between two frontal films does not hide a change.
    """
    clocks = {film: result["patient"]["clocks"] for film, result in results.items()}
    dated = [film for film in clocks if "day" in clocks[film]]
    is_universal = all("universal" in clocks[film] for film in dated)
    untimed_days = {clocks[film]["day"] for film in dated if "local" not in clocks[film]}

    def moment(film: str) -> tuple[int, ...]:
        clock = clocks[film]
        if is_universal:
            return (clock["universal"],)
        return (clock["day"],) if clock["day"] in untimed_days else (clock["day"], clock["local"])

    placed = {film: {**result["patient"], **UNPLACED} for film, result in results.items()}
    in_order = sorted(dated, key=lambda film: (moment(film), film))
    previous: str | None = None
    order = 1
    for _, group in groupby(in_order, key=moment):
        films = list(group)
        for film in films:
            placed[film].update(
                order=order,
                previous=previous,
                hours_since_previous=_hours(clocks[previous], clocks[film]) if previous else None,
                hours_since_first=_hours(clocks[in_order[0]], clocks[film]),
            )
        order += len(films)
        previous = next((film for film in reversed(films) if not results[film].get("unfit")), previous)
    return placed


def _hours(earlier: Record, later: Record) -> float | None:
    """Universal time comes first, as it is right across a change of the clocks."""
    for clock in ("universal", "local"):
        if clock in earlier and clock in later:
            return round((later[clock] - earlier[clock]) / SECONDS_PER_HOUR, 2)
    return None
