"""Timing a function or a command, and printing the result as a table."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import psutil

MEMORY_POLL_SECONDS = 0.1


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """The median wall time of `work`, after one call to warm up."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


def run(*command: object) -> None:
    """Run a command, and show its output only if it fails."""
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[:2]} failed:\n{done.stdout}{done.stderr}")


def run_watched(*command: object) -> tuple[float, float]:
    """Run a command. Return its wall time, and the most megabytes that it or any one of its workers held."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL) as process:
        parent = psutil.Process(process.pid)
        while process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, *(each.memory_info().rss for each in [parent, *parent.children(recursive=True)]))
            with suppress(subprocess.TimeoutExpired):
                process.wait(MEMORY_POLL_SECONDS)
    if process.returncode:
        raise SystemExit(f"{command[:2]} failed")
    return time.perf_counter() - start, peak / 1e6


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))
