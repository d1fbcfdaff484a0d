"""What a worker does with one film."""

import threading
from dataclasses import dataclass, field, replace
from pathlib import Path

from tubeseg.core.batch.jobs import Job
from tubeseg.core.batch.settings import has_origin
from tubeseg.core.batch.writing import Written, write_film
from tubeseg.core.films import Radiograph, read_radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.folder import Record, writers_of
from tubeseg.core.folder.locations import file_digest
from tubeseg.core.folder.records import WRITER_FAILED
from tubeseg.core.patients import PseudonymKey
from tubeseg.core.patients.identity import identifiers_of, patient_of
from tubeseg.core.pipeline import Pipeline, Plan
from tubeseg.core.review import corrected
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import mute_file_libraries, safe_message

_loaded: dict[str, Pipeline] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class Analysis:
    """A plan, the names of the writers, the folder that they write to, and how patients are named."""

    plan: Plan
    writers: tuple[str, ...]
    out: Path
    key: PseudonymKey = field(default_factory=PseudonymKey.of_user)
    identifiers: bool = False

    def pipeline(self) -> Pipeline:
        """The pipeline, loaded once per process. A cluster's worker outlives a run, so files' dates count."""
        files = [*self.plan.weights_files().values(), *filter(None, [self.plan.calibration])]
        key = repr((self.plan, [Path(file).stat().st_mtime_ns for file in files]))
        with _loading:
            if key not in _loaded:
                _loaded.clear()
                mute_file_libraries()
                _loaded[key] = Pipeline(**vars(self.plan))
            return _loaded[key]

    def __call__(self, job: Job) -> Record:
        """Do one job. Only bad settings and a failure to write are raised: they would fail every film."""
        pipeline = self.pipeline()
        stamp = file_digest(Path(job.path))
        try:
            film = read_radiograph(job.path, spacing=job.given.spacing, age_years=job.given.age_years)
            film.source = job.source
            findings = _findings(job, film, pipeline)
            record = {**_line(job, findings, stamp), **self._about_patient(job, film)}
        except Exception as error:
            cause = "" if isinstance(error, TubesegError) else "the analysis failed: "
            return job.failure(cause + safe_message(error))
        if job.follows_whole_result and findings.failed_stages:
            return record  # it will not be stored, so it must not redraw the outputs
        about_film = {key: record.get(key) for key in ("id", "stamp", "patient")}
        shown = corrected(self.out, job.id, replace(findings, extra={**findings.extra, **about_film}))
        return _with_outputs(record, write_film(job.writers, film, shown, self.out, job.id))

    def _about_patient(self, job: Job, film: Radiograph) -> Record:
        about: Record = {"patient": patient_of(film.header, self.key), **job.given.to_keys()}
        if job.identifiers:
            about["identifiers"] = identifiers_of(film.header)
        return about


def _findings(job: Job, film: Radiograph, pipeline: Pipeline) -> Findings:
    if job.earlier is None:
        return pipeline(film)
    stored = Findings.from_dict(job.earlier)
    if stored.shape != film.shape:
        raise TubesegError("the file is not the film that its result was made from")
    if job.writers and has_origin(job.earlier, job.origin):
        again = pipeline(film)  # for the maps, which are not stored
        return replace(stored, likelihood=again.likelihood, width_map=again.width_map)
    return stored


def _line(job: Job, findings: Findings, stamp: str | None) -> Record:
    """The film's line, with only those outputs that this job leaves as they are."""
    if job.earlier is None:
        return {**job.record(findings, stamp), "writers": {}}
    line = {**job.earlier, "source": job.source, "stamp": stamp}
    writers = writers_of(job.earlier)
    redone_kinds = {kind for name in job.writers for kind in writers.pop(name, None) or ()}
    line["writers"] = writers
    line["files"] = {kind: file for kind, file in job.earlier["files"].items() if kind not in redone_kinds}
    line["warnings"] = [warning for warning in line["warnings"] if not _is_failure_of(job.writers, warning)]
    return line


def _is_failure_of(writers: tuple[str, ...], warning: str) -> bool:
    failure = WRITER_FAILED.match(warning)
    return failure is not None and failure[1] in writers


def _with_outputs(record: Record, written: Written) -> Record:
    return {
        **record,
        "files": {**record["files"], **written.files},
        "warnings": [*record["warnings"], *written.warnings],
        "writers": {**record["writers"], **written.writers},
    }
