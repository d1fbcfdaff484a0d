"""What a line of results says about its file and its outputs, whichever release wrote it.

Release 0.1.0 recorded neither the file's digest nor the writers, so both are inferred for its lines.
"""

import hashlib
import os
import re
from itertools import combinations
from pathlib import Path

from tubeseg.core.folder.given import Given
from tubeseg.core.support.json_lines import Record

WRITER_FAILED = re.compile(r"the (\S+) writer failed")
SHA256_LENGTH = 64

# The writers of release 0.1.0, and the subfolders that they filled.
FIRST_DEFAULT_WRITERS = ("csv", "overlay", "worklist")
FIRST_EXPORTS = ("dicom", "maps", "masks")
FIRST_SUBFOLDERS = {"overlays": "overlay", "thumbnails": "worklist"} | {name: name for name in FIRST_EXPORTS}


def writers_of(record: Record) -> dict[str, list[str] | None]:
    """The writers that were run on a film, each with the kinds of file that it made, or None if it failed."""
    if "writers" in record:
        return dict(record["writers"])
    kinds: dict[str, list[str]] = {}
    for kind, file in record.get("files", {}).items():
        if writer := FIRST_SUBFOLDERS.get(file.partition("/")[0]):
            kinds.setdefault(writer, []).append(kind)
    failures = filter(None, map(WRITER_FAILED.match, record.get("warnings", ())))
    return {**kinds, **{failure[1]: None for failure in failures}}


def content_digest(record: Record) -> str | None:
    """The SHA-256 of the file that the result is of, if the line has it."""
    stamp = record.get("stamp") or ""
    return stamp if len(stamp) == SHA256_LENGTH else None


def has_first_release_stamp(record: Record, status: os.stat_result) -> bool:
    """Whether release 0.1.0 made this line from a file of this size and date."""
    spacing = Given.of(record).spacing
    described = spacing and f"Spacing(row_mm={spacing.row_mm!r}, col_mm={spacing.col_mm!r}, source='user')"
    for count in range(len(FIRST_EXPORTS) + 1):
        for exports in combinations(FIRST_EXPORTS, count):
            writers = sorted(FIRST_DEFAULT_WRITERS + exports)
            text = f"(({status.st_size}, {status.st_mtime_ns}), {described}, {writers})"
            if hashlib.sha256(text.encode()).hexdigest()[:12] == record.get("stamp"):
                return True
    return False


def film_id(path: Path, version: int = 0) -> str:
    """A safe file stem for the outputs of the film first seen at `path`. `version` counts the films there before it."""
    real = Path(os.path.realpath(path))
    name = re.sub(r"[^\w-]+", "_", real.stem, flags=re.ASCII)[:64].strip("-_") or "film"
    unique = os.fsencode(real) + (f"\0{version}".encode() if version else b"")
    return f"{name}-{hashlib.sha256(unique).hexdigest()[:12]}"
