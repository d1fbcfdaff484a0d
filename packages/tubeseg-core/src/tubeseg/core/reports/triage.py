"""A folder's results as reports show them: corrected, counted, and most urgent first."""

import heapq
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from tubeseg.core.findings import Findings
from tubeseg.core.reports import wording
from tubeseg.core.review import read_corrected


def triaged_rows[Row](out: Path, row_of: Callable[[Findings], Row]) -> list[Row]:
    """A row for each film, most urgent first. Only the rows are held in memory."""
    ranked = [(wording.film_rank(findings), row_of(findings)) for findings in read_corrected(out)]
    return [row for _, row in sorted(ranked, key=lambda pair: pair[0])]


def most_urgent(out: Path, count: int) -> list[Findings]:
    """The `count` most urgent of the films that could be read."""
    read = (findings for findings in read_corrected(out) if not findings.error)
    return heapq.nsmallest(count, read, key=wording.film_rank)


def totals(out: Path) -> list[str]:
    """Lines for the terminal: the number of films, then each rule's verdicts, most urgent first."""
    films = 0
    counts: Counter[tuple[int, str, str]] = Counter()
    for findings in read_corrected(out):
        films += 1
        counts.update((status.urgency, status.subject, status.words) for status in wording.statuses(findings))
    tallies: dict[str, list[str]] = {}
    for (_, subject, words), count in sorted(counts.items()):
        tallies.setdefault(subject, []).append(f"{count} {words}")
    lines = [f"  {subject}: {', '.join(tally)}" for subject, tally in tallies.items()]
    return [f"{films} film{'' if films == 1 else 's'}", *lines]
