"""The results of an output folder, for its one writer: one line a film, and safe against a kill at any moment."""

import codecs
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tubeseg.core.batch.settings import ORIGIN_KEYS, Settings
from tubeseg.core.folder.locations import Locations
from tubeseg.core.folder.output_folder import is_result
from tubeseg.core.patients import place_in_time
from tubeseg.core.support import json_lines
from tubeseg.core.support.errors import TubesegWarning, UsageError, errors_from
from tubeseg.core.support.files import check_format, replacing
from tubeseg.core.support.json_lines import Line, Record
from tubeseg.core.support.layout import LOCK, RESULTS, RUN_MARKER, SKIPPED, SUMMARIES, SUPERSEDED

FORMAT = 1
SUMMARY_KEYS = (
    *("id", "source", "error", "stamp", "spacing", "given_age_years", "given_age_from", "unfit", "failed_stages"),
    *("warnings", "files", "writers", "patient", "identifiers", "version", *ORIGIN_KEYS),
)
# Rewriting a large file is slow, so changes to lines are gathered: for this long, and this many times its cost.
LEAST_FLUSH_SECONDS = 2
FLUSH_PATIENCE = 20
MOST_FILMS_PLACED_AT_ONCE = 200
READER_WAITS_SECONDS = (0.1, 0.5, 1, 2, 5, 10)


class ResultStore:
    """Use `open`. A new film's line is appended at once. Changes to lines wait for `flush`.

    A line that gives way to another result is moved to superseded.jsonl, so none is ever lost.

    Attributes
    ----------
    summaries
        The small part of each result, by id, with waiting changes applied.
    """

    def __init__(self, out: Path, settings: Settings) -> None:
        self.out = out
        self.origin = settings.origin
        self.locations = Locations(out)
        self.summaries: dict[str, Record] = {}
        self.retired_ids = {record.get("id") for record in json_lines.intact_records(out / SUPERSEDED)}
        self._path = out / RESULTS
        self._offsets: dict[str, int] = {}
        self._films_of_patient: dict[str, set[str]] = defaultdict(set)
        self._unplaced_patients: set[str] = set()
        self._edits: dict[str, Record] = defaultdict(dict)
        self._additions: dict[str, Record] = {}
        self._superseded_offsets: set[int] = set()
        self._has_waste = False
        self._flush_due = time.monotonic() + LEAST_FLUSH_SECONDS

    @classmethod
    @contextmanager
    def open(cls, out: Path, settings: Settings) -> Iterator[ResultStore]:
        """Lock `out` for this run, refusing a folder that holds results of other `settings`."""
        from filelock import FileLock, Timeout

        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(f"another run is writing to {out}") from None
        try:
            store = cls(out, settings)
            store._claim(settings)
            try:
                yield store
            finally:
                store.flush()
        finally:
            lock.release()

    def _claim(self, settings: Settings) -> None:
        marker = self.out / RUN_MARKER
        if not marker.exists():
            for name in (RESULTS, SUPERSEDED, SKIPPED, *SUMMARIES):
                if (self.out / name).exists():
                    raise UsageError(f"{self.out / name} is not from an earlier run: choose another --out")
        elif self._path.exists():
            self._load()
        if any(not summary.get("error") for summary in self.summaries.values()):
            earlier = Settings.read(marker)
            settings.check_may_follow(earlier, self.out)
            for film_id, summary in self.summaries.items():
                if "packages" not in summary:  # release 0.1.0 named them only in the marker
                    self.edit(film_id, earlier.origin)
        self.flush()
        settings.write(marker)
        self._path.touch()

    def _load(self) -> None:
        tidy_bytes = 0
        with self._path.open("rb") as file:
            for line in json_lines.lines(file):
                self._load_line(line)
                tidy_bytes += len(_tidy(line.text))
        self._has_waste |= tidy_bytes != self._path.stat().st_size

    def _load_line(self, line: Line) -> None:
        self._has_waste |= not line.is_finished
        if line.record and "format" in line.record:
            with errors_from(self._path):
                check_format(line.record, FORMAT)
        if line.record and is_result(line.record):
            if line.record["id"] in self.summaries:
                self._remove(line.record["id"], keep_line=True)
            self._offsets[line.record["id"]] = line.offset
            self._note(line.record)
        elif line.is_finished:
            warnings.warn(f"{self._path}: a damaged line is moved to {SUPERSEDED}", TubesegWarning, stacklevel=2)
            self._superseded_offsets.add(line.offset)

    def get(self, film_id: str) -> Record:
        """A film's whole result."""
        record = self._additions.get(film_id)
        if record is None:
            with self._path.open("rb") as file:
                file.seek(self._offsets[film_id])
                record = json_lines.decode(file.readline()) or {}
        return {**record, **self._edits.get(film_id, {})}

    def edit(self, film_id: str, changes: Record) -> None:
        """Change some of the keys that a summary has."""
        self._edits[film_id].update(changes)
        self.summaries[film_id].update(changes)

    def retire(self, film_id: str) -> None:
        """Take a result out of the folder's results. Its files stay."""
        if not self.summaries[film_id].get("error"):
            self.retired_ids.add(film_id)
        self._remove(film_id, keep_line=True)

    def save(self, record: Record, *, replaces: str | None = None, completes: bool = False) -> bool:
        """Store a result in place of the one with the id `replaces`, and say whether it was stored.

        A failure never takes the place of fuller findings. A record that `completes` the earlier one has all that
        it had, so the earlier is not kept.
        """
        if replaces is not None:
            if _shortfall(record) > _shortfall(self.summaries[replaces]):
                return False
            if replaces == record["id"]:
                self._remove(replaces, keep_line=not completes)
            else:
                self.retire(replaces)
        film_id = record["id"]
        self._note(record)
        self._place_at_once(record)
        if replaces is None:
            try:
                self._offsets[film_id] = json_lines.append(self._path, [json_lines.encode(record)])
            except OSError:
                self._remove(film_id, keep_line=False)
                raise
        else:
            self._additions[film_id] = record
        if time.monotonic() > self._flush_due:
            self.flush()
        return True

    def _note(self, record: Record) -> None:
        self.summaries[record["id"]] = {key: record[key] for key in SUMMARY_KEYS if key in record}
        if patient := record.get("patient"):
            self._films_of_patient[patient["pseudonym"]].add(record["id"])
            self._unplaced_patients.add(patient["pseudonym"])

    def _remove(self, film_id: str, *, keep_line: bool) -> None:
        summary = self.summaries.pop(film_id)
        self._edits.pop(film_id, None)
        self._additions.pop(film_id, None)
        offset = self._offsets.pop(film_id, None)
        if offset is not None:
            self._has_waste = True
            if keep_line and not summary.get("error"):
                self._superseded_offsets.add(offset)
        if patient := summary.get("patient"):
            self._films_of_patient[patient["pseudonym"]].discard(film_id)
            self._unplaced_patients.add(patient["pseudonym"])

    def _timeline(self, pseudonym: str) -> dict[str, Record]:
        return place_in_time({film_id: self.summaries[film_id] for film_id in self._films_of_patient[pseudonym]})

    def _place_at_once(self, record: Record) -> None:
        """Put a new film among its patient's others, so that films that come in order need no rewrite."""
        patient = record.get("patient")
        if patient and len(self._films_of_patient[patient["pseudonym"]]) <= MOST_FILMS_PLACED_AT_ONCE:
            placed = self._timeline(patient["pseudonym"])[record["id"]]
            record["patient"] = self.summaries[record["id"]]["patient"] = placed

    def flush(self) -> None:
        """Make every waiting change, all at once."""
        started = time.monotonic()
        while self._unplaced_patients:
            for film_id, patient in self._timeline(self._unplaced_patients.pop()).items():
                if patient != self.summaries[film_id]["patient"]:
                    self.edit(film_id, {"patient": patient})
        if self._edits or self._additions or self._superseded_offsets or self._has_waste:
            self._keep_superseded()
            self._rewrite_when_free()
        finished = time.monotonic()
        self._flush_due = finished + max(LEAST_FLUSH_SECONDS, FLUSH_PATIENCE * (finished - started))

    def _keep_superseded(self) -> None:
        if self._superseded_offsets:
            with self._path.open("rb") as file:
                texts = (_line_at(file, offset) for offset in sorted(self._superseded_offsets))
                json_lines.append(self.out / SUPERSEDED, texts)
            self._superseded_offsets.clear()
            self._has_waste = True

    def _rewrite_when_free(self) -> None:
        """Windows will not replace a file while a reader has it open."""
        for wait_seconds in READER_WAITS_SECONDS if os.name == "nt" else ():
            with suppress(PermissionError):
                return self._rewrite()
            time.sleep(wait_seconds)
        return self._rewrite()

    def _rewrite(self) -> None:
        offsets = {}
        with replacing(self._path) as scratch, self._path.open("rb") as old, scratch.open("wb") as new:
            for film_id in (*self._offsets, *self._additions):
                offsets[film_id] = new.tell()
                if film_id in self._edits or film_id in self._additions:
                    new.write(json_lines.encode(self.get(film_id)))
                else:
                    new.write(_line_at(old, self._offsets[film_id]))
            new.flush()
            os.fsync(new.fileno())
        self._offsets = offsets
        self._has_waste = False
        self._edits.clear()
        self._additions.clear()


def _shortfall(record: Record) -> tuple[bool, bool]:
    """Orders results: a whole one, then one in which a stage failed, then one with no findings."""
    return bool(record.get("error")), bool(record.get("failed_stages"))


def _line_at(file: BinaryIO, offset: int) -> bytes:
    file.seek(offset)
    return _tidy(file.readline())


def _tidy(text: bytes) -> bytes:
    """A line without what an editor adds to it."""
    return text.removeprefix(codecs.BOM_UTF8).strip() + b"\n"
