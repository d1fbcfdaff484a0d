"""Running the writers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import errors_from
from tubeseg.core.support.layout import private_folder
from tubeseg.core.support.privacy import muted_libraries, safe_message


@dataclass
class Written:
    """A film's outputs by kind, relative to the folder; what failed; and the kinds by writer, None if it failed."""

    files: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    writers: dict[str, list[str] | None] = field(default_factory=dict)


def write_film(writers: Iterable[str], film: Radiograph, findings: Findings, out: Path, film_id: str) -> Written:
    """Write one film's outputs. A writer's failure costs only its own files, but a failure of the disk is raised."""
    written = Written()
    for name in writers:
        try:
            write = installed().get("writers", name).film
            with muted_libraries():
                paths = write(film, findings, out, film_id) if write else {}
            written.files.update({kind: path.relative_to(out).as_posix() for kind, path in paths.items()})
            written.writers[name] = list(paths)
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise
            written.warnings.append(f"the {name} writer failed: {safe_message(error)}")
            written.writers[name] = None
    return written


def write_summaries(out: Path, writers: Iterable[str] = ()) -> None:
    """Write the default outputs that cover the whole folder, and those of `writers`. A run may be going on."""
    from filelock import FileLock

    asked = set(writers)
    with FileLock(private_folder(out) / "summaries.lock"):  # or an older table could overwrite a newer one
        for name, writer in installed().writers.items():
            if writer.run and (writer.default or name in asked):
                with errors_from(f"the {name} writer"):
                    writer.run(out)
