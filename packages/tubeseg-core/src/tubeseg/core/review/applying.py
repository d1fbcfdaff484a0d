"""Results as their reviewers left them."""

from collections.abc import Iterator
from dataclasses import replace

from tubeseg.core.findings import Corrections, Findings
from tubeseg.core.folder import read_records
from tubeseg.core.pipeline import judge_again
from tubeseg.core.review.history import History
from tubeseg.core.review.storage import ReviewStore
from tubeseg.core.support.files import StrPath


def corrected(out: StrPath, film_id: str, findings: Findings) -> Findings:
    """The model's `findings` on a film of the folder `out`, judged again with its corrections if it has any."""
    return apply_review(ReviewStore(out).read(film_id), findings)


def read_corrected(out: StrPath) -> Iterator[Findings]:
    """Yield each film's findings from an output folder, with its reviewer's corrections."""
    for record in read_records(out):
        findings = Findings.from_dict(record)
        yield corrected(out, record["id"], findings) if "id" in record else findings


def apply_review(history: History, findings: Findings) -> Findings:
    """The model's `findings` with the corrections that are in force in `history`."""
    if history.corrections == Corrections(accepted=True) and history.was_made_on(findings):
        findings = replace(findings, reviewed=True)  # the verdicts that were accepted stand, whatever made them
    elif history.corrections is not None:
        findings = judge_again(history.reviewed_findings(findings), corrections=history.corrections)
    return replace(findings, files=history.newest_files(findings.files)) if history.files else findings
