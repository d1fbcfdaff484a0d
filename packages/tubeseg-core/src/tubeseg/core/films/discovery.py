"""Finding the films among whatever else a folder holds."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tubeseg.core.films.reading import sniff
from tubeseg.core.support.files import StrPath

RUN_MARKER = "tubeseg-run.json"
OUTPUT_NAME = re.compile(r"-[0-9a-f]{12}\.")  # as `output_stem` ends
SOFTWARE_NAME = "tubeseg"
FILM_SUFFIXES = (".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".tif", ".tiff")
DICOMDIR = "1.2.840.10008.1.3.10"
# Presentation states, segmentations, reports and documents.
NOT_IMAGES = tuple(f"1.2.840.10008.5.1.4.1.1.{branch}." for branch in (11, 66, 88, 104))


@dataclass
class FoundFilms:
    """Paths in a stable order, and how many other files were passed over."""

    paths: list[str] = field(default_factory=list)
    skipped: int = 0


def find_films(paths: Iterable[StrPath]) -> FoundFilms:
    """List each film once. A file that is named outright always counts, so that it gets a result.

    In folders, hidden files, DICOM objects that are not images, other kinds of file and the
    outputs of ``tubeseg analyze`` are skipped. A damaged file with a film's suffix is not.
    """
    found, seen = FoundFilms(), set()
    for given in map(Path, paths):
        for path, wanted in _walk(given) if given.is_dir() else [(given, True)]:
            if not wanted:
                found.skipped += 1
            elif (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                found.paths.append(str(path))
    return found


def output_stem(path: StrPath) -> str:
    """A safe file stem for a film's outputs, which no other film shares."""
    real = Path(os.path.realpath(path))
    name = re.sub(r"[^\w-]+", "_", real.stem, flags=re.ASCII)[:64].strip("-_") or "film"
    return f"{name}-{hashlib.sha256(os.fsencode(real)).hexdigest()[:12]}"


def _walk(folder: Path, *, skipping: bool = False, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, bool]]:
    if (real := folder.resolve()) in above:  # a link back to a parent
        return
    holds_outputs = (folder.parent / RUN_MARKER).exists()
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder, not skipping  # reading it will record why it cannot be opened
        return
    for path in entries:
        hidden = skipping or path.name.startswith(".")
        if path.is_dir():
            yield from _walk(path, skipping=hidden, above=(*above, real))
        else:
            is_output = holds_outputs and OUTPUT_NAME.search(path.name)
            yield path, not (hidden or is_output) and _is_film(path)


def _is_film(path: Path) -> bool:
    named_as_film = path.suffix.lower() in FILM_SUFFIXES
    if not path.is_file():
        return named_as_film and not path.exists()  # report a broken link, and never open a pipe
    with suppress(Exception), path.open("rb") as file:
        if (kind := sniff(file)) != "dicom":
            return named_as_film or kind is not None
        from pydicom.filereader import read_partial

        header = read_partial(file, lambda tag, vr, length: tag > 0x00080070, force=True)
        sop_class = str(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID"))
        return not (sop_class.startswith((DICOMDIR, *NOT_IMAGES)) or header.get("Manufacturer") == SOFTWARE_NAME)
    return True  # it could not be examined, and reading it will say why
