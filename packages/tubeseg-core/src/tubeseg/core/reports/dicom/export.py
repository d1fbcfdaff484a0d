"""The ``dicom`` writer."""

from pathlib import Path

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.reports.dicom.edition import Edition, paths_of, read_identity
from tubeseg.core.reports.dicom.images import secondary_capture, segmentation
from tubeseg.core.reports.dicom.report import report
from tubeseg.core.reports.dicom.source import Source
from tubeseg.core.support.files import replacing
from tubeseg.core.support.privacy import withholding_library_text

BUILDERS = {"sc": secondary_capture, "seg": segmentation, "sr": report}


def write_dicom(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    """Export all three objects for a film that was read from DICOM. No earlier export is changed."""
    if film.header is None:
        return {}
    with withholding_library_text("cannot export to DICOM"):
        source = Source(film, film.header)
        edition = Edition.of(source, findings, out / "dicom", stem)
        paths = paths_of(out / "dicom", stem, edition.number)
        missing = {kind: BUILDERS[kind](edition) for kind, path in paths.items() if read_identity(path) is None}
        for kind, dataset in missing.items():
            source.adopt(dataset)
            with replacing(paths[kind]) as scratch:
                dataset.save_as(scratch, enforce_file_format=True)
    return {f"dicom_{kind}": path for kind, path in paths.items()}
