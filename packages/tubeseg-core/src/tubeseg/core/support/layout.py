"""The names of the files in an output folder, and the record of which films it holds."""

from pathlib import Path

from tubeseg.core.support.json_lines import intact_records

RUN_MARKER = "tubeseg-run.json"
RESULTS = "results.jsonl"
SUPERSEDED = "superseded.jsonl"
SKIPPED = "tubeseg-skipped.txt"
LOCK = ".lock"
PRIVATE = ".private"
LOCATIONS = f"{PRIVATE}/locations.jsonl"
SUMMARIES = ("results.csv", "worklist.html")
WORKLIST_SCRIPT = "worklist/films-{}.js"


def private_folder(out: Path) -> Path:
    """The part of an output folder that is never to be shared. Only its owner can enter it."""
    folder = out / PRIVATE
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


class RecordedOutputs:
    """The files that runs have written in the output folder `out`, or were about to write when killed."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._ids: set[str] = set()
        self._files = {RUN_MARKER, RESULTS, SUPERSEDED, SKIPPED, LOCK, PRIVATE, *SUMMARIES}
        for name in (RESULTS, SUPERSEDED, LOCATIONS):
            for record in intact_records(out / name):
                if "id" in record:
                    self._ids.add(str(record["id"]))
                self._files.update(record.get("files", {}).values())

    def __contains__(self, path: Path) -> bool:
        film_id = path.name.partition(".")[0]
        if path.match(WORKLIST_SCRIPT.format("*")):
            return True
        return path.name == LOCK or film_id in self._ids or path.relative_to(self._out).as_posix() in self._files
