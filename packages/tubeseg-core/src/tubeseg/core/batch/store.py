"""The results file of an output folder: appended to, and safe against being killed at any moment."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tubeseg.core.batch.analysis import Job, Record
from tubeseg.core.films.discovery import RUN_MARKER
from tubeseg.core.findings import RESULTS_NAME
from tubeseg.core.support.errors import UsageError, errors_from
from tubeseg.core.support.files import check_format, read_text, replacing, write_json

FORMAT = 1
RESERVED = (RESULTS_NAME, "results.csv", "worklist.html")


class ResultStore:
    """Use `open`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    @contextmanager
    def open(cls, out: Path, settings: Mapping[str, Any]) -> Iterator["ResultStore"]:
        """Lock `out` for this run, refusing a folder that holds results of other `settings`."""
        from filelock import FileLock, Timeout

        out.mkdir(parents=True, exist_ok=True)
        lock, store = FileLock(out / ".lock", blocking=False), cls(out / RESULTS_NAME)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(f"another run is writing to {out}") from None
        try:
            store._claim(out / RUN_MARKER, json.loads(json.dumps(settings)))
            yield store
        finally:
            lock.release()

    def _claim(self, marker: Path, settings: dict[str, Any]) -> None:
        if not marker.exists():
            if taken := [name for name in RESERVED if marker.with_name(name).exists()]:
                raise UsageError(f"{marker.with_name(taken[0])} is not from an earlier run: choose another --out")
        elif self.path.exists() and self.path.stat().st_size:
            with errors_from(marker):
                before = json.loads(read_text(marker))
                check_format(before, FORMAT)
            if changed := [key for key, value in settings.items() if before.get(key) != value]:
                raise UsageError(
                    f"{marker.parent} holds results made with other {', '.join(changed)}: choose another --out"
                )
            return
        write_json(marker, {"format": FORMAT, **settings})
        self.path.touch()

    def remaining(self, jobs: Sequence[Job]) -> list[Job]:
        """The jobs still to do. Their old results (errors, changed files) and any half-written line are removed."""
        waiting, dropped = {job.stem: job for job in jobs}, set()
        outdated: list[Path] = []
        with self.path.open("rb") as lines:
            for number, line in enumerate(lines):
                if not line.endswith(b"\n"):
                    dropped.add(number)
                    continue
                with errors_from(f"{self.path}, line {number + 1}"):
                    record = json.loads(line)
                    job = waiting.get(record["id"])
                if job and (record["error"] or record["warnings"] or record["stamp"] != job.stamp):
                    dropped.add(number)
                    outdated += [self.path.parent / file for file in record["files"].values() if job.stem in file]
                elif job:
                    del waiting[job.stem]
        if dropped:
            with replacing(self.path) as scratch, self.path.open("rb") as old, scratch.open("wb") as new:
                new.writelines(line for number, line in enumerate(old) if number not in dropped)
        for path in outdated:
            if path.resolve().is_relative_to(self.path.parent.resolve()):
                path.unlink(missing_ok=True)
        return list(waiting.values())

    def append(self, record: Record) -> None:
        """Add one line, whole or not at all."""
        line = memoryview(json.dumps(record, allow_nan=False).encode() + b"\n")
        with self.path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError as error:
                file.truncate(size)
                raise OSError(error.errno, error.strerror, str(self.path)) from error
