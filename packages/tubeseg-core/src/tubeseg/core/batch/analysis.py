"""What a worker does with one film."""

import hashlib
import threading
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tubeseg.core.films import read_radiograph
from tubeseg.core.films.discovery import output_stem
from tubeseg.core.findings import Findings
from tubeseg.core.geometry import Spacing
from tubeseg.core.pipeline import Pipeline, Plan
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import TubesegError, one_line

Record = dict[str, Any]
_loaded: dict[str, Pipeline] = {}
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Job:
    """One film. `stem` names its outputs, and `stamp` changes when its result would be out of date."""

    source: str
    path: str
    spacing: Spacing | None
    stem: str
    stamp: str

    def record(self, findings: Findings) -> Record:
        """The line for results.jsonl."""
        return {**findings.to_dict(), "source": self.source, "id": self.stem, "stamp": self.stamp}

    def failure(self, message: str) -> Record:
        """The line for a film that gave no findings."""
        return self.record(Findings(error=message))


@dataclass(frozen=True)
class Analysis:
    """A plan, the names of the writers, and the folder that they write to."""

    plan: Plan
    writers: tuple[str, ...]
    out: Path

    def job(self, source: str, spacing: Spacing | None) -> Job:
        """Describe the work on one file."""
        path = Path(source).absolute()
        try:
            version = (path.stat().st_size, path.stat().st_mtime_ns)
        except OSError:
            version = None
        stamp = hashlib.sha256(repr((version, spacing, sorted(self.writers))).encode()).hexdigest()[:12]
        return Job(source, str(path), spacing, output_stem(path), stamp)

    def pipeline(self) -> Pipeline:
        """The pipeline, loaded once per process. A cluster's worker outlives a run, so files' dates count."""
        files = [*self.plan.weights.values(), *filter(None, [self.plan.calibration])]
        key = repr((self.plan, [Path(file).stat().st_mtime_ns for file in files]))
        with _loading:
            if key not in _loaded:
                _loaded.clear()
                warnings.filterwarnings("ignore", module="pydicom|highdicom|PIL")  # they can quote identifiers
                _loaded[key] = Pipeline(**vars(self.plan))
            return _loaded[key]

    def __call__(self, job: Job) -> Record:
        """Analyse one film. Only bad settings and a failure to write are raised: they would fail every film."""
        pipeline = self.pipeline()
        try:
            film = read_radiograph(job.path, spacing=job.spacing)
            film.source = job.source
            findings = pipeline(film)
        except Exception as error:
            cause = "" if isinstance(error, TubesegError) else f"the analysis failed: {type(error).__name__}: "
            return job.failure(cause + one_line(error))
        files: dict[str, Path] = {}
        failures = []
        for writer in (installed().get("writers", name) for name in self.writers):
            try:
                files.update(writer.film(film, findings, self.out, job.stem) if writer.film else {})
            except OSError:
                raise
            except Exception as error:
                failures.append(f"the {writer.name} writer failed: {one_line(error)}")
        relative = {kind: path.relative_to(self.out).as_posix() for kind, path in files.items()}
        return job.record(replace(findings, files=relative, warnings=(*findings.warnings, *failures)))
