"""The gate and then the rules, for new findings and for stored ones."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NoReturn, cast

from tubeseg.core.devices import DeviceType
from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Calibration, Corrections, Findings
from tubeseg.core.gate import claims_of, gated
from tubeseg.core.geometry import Spacing, SpacingLike
from tubeseg.core.pipeline.correcting import corrected, with_age, with_spacing
from tubeseg.core.plugins import Rule, installed
from tubeseg.core.rules.assessing import assess, doubted, fitness_of
from tubeseg.core.rules.limits import limit_names, with_limits
from tubeseg.core.support.errors import TubesegError


def judged(
    findings: Findings, film: Radiograph | None, rules: Sequence[Rule], types: Mapping[str, DeviceType]
) -> Findings:
    """`findings` with the gate's decision and every rule's assessments."""
    findings = gated(replace(findings, assessments=()))
    film = film or cast(Radiograph, _StoredFilm(findings))
    assessments = []
    for rule in rules:
        title = types[rule.name].title if rule.name in types else ""
        assessments += assess(rule, film, findings, title=title)
    return replace(findings, assessments=tuple(assessments))


def judge_again(
    findings: Findings,
    *,
    limits: Mapping[str, float | None] | None = None,
    spacing: SpacingLike | None = None,
    age_years: float | None = None,
    calibration: Calibration | None = None,
    corrections: Corrections | None = None,
    film: Radiograph | None = None,
) -> Findings:
    """Judge a stored result by the installed rules, with no pixels and no network. None keeps what is stored.

    Parameters
    ----------
    findings
        What the stages found, and not an earlier correction of it.
    limits
        In place of all the limits that it was judged by.
    corrections
        A reviewer's, which outrank the stages and the other arguments.
    film
        Needed only by a rule that reads pixels. It also supplies the header's claims to a result of release 0.1.0.
    """
    if findings.error:
        return findings
    registry = installed()
    stored = findings.assessments
    if film is not None and findings.fitness is None:
        findings = replace(findings, claims=claims_of(film))
    if spacing is not None:
        findings = with_spacing(findings, Spacing.of(spacing))
    if age_years is not None:
        findings = with_age(findings, age_years)
    if corrections is not None:
        findings = corrected(findings, corrections, registry.device_types)
    if limits is None:
        known = limit_names(registry.rules)
        limits = {key: value for key, value in findings.limits.items() if key in known}
    findings = replace(findings, limits=dict(limits), calibration=calibration or findings.calibration)
    if film is not None:
        film = copy.copy(film)
        film.spacing = findings.spacing

    findings = judged(findings, film, with_limits(registry.rules, limits), registry.device_types)
    listed = {device.type for device in findings.devices}
    orphans = [
        doubted(found, f"it was {found.words}, by a rule that is no longer installed")
        for found in stored
        if found.device not in registry.rules and found.device in listed
    ]
    return replace(findings, assessments=(*findings.assessments, *orphans))


class _StoredFilm:
    """Stands in for the film before a rule that takes one. Asking for more than is stored fails that rule alone."""

    def __init__(self, findings: Findings) -> None:
        fitness = fitness_of(findings)
        self.source = findings.source
        self.shape = findings.shape
        self.spacing = findings.spacing
        self.spacing_problem = fitness.spacing_problem
        self.is_child = fitness.age_group == "child"
        self.working_mm = findings.adult_mm

    def __getattr__(self, name: str) -> NoReturn:
        raise TubesegError(f"it reads the film's {name}, which a stored result does not hold")
