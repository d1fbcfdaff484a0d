"""Asks one rule for its verdicts, so that it can neither pass a film in doubt nor spoil another rule's."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import (
    GOOD,
    INDETERMINATE,
    NO_TUBE,
    NOT_ASSESSED,
    REVIEWER,
    Assessment,
    Device,
    Findings,
    Fitness,
    Verdict,
    tip_name,
)
from tubeseg.core.gate import CHILD_REASON
from tubeseg.core.plugins import DeviceRule, Rule
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import muted_libraries, safe_message

logger = logging.getLogger(__name__)

Question = Callable[[], Assessment | None]

LANDMARK_WORDS = {"cavoatrial": "cavoatrial junction"}
END_DOUBTS = {
    "leaves_film": "it leaves the film, so its tip is not seen",
    "lost": "it is lost from sight, so its tip is not seen",
    None: "no stage said whether its end is the real tip",
}


def assess(rule: Rule, film: Radiograph, findings: Findings, *, title: str = "") -> list[Assessment]:
    """All that `rule` says about findings that have passed through the gate. `title` is its device type's."""
    devices = _devices_of(rule, findings)
    assessments = []
    for device, ask in questions(rule, film, findings):
        answer = _isolated(rule, ask)
        if answer is None:
            continue
        answer = _gated(answer, rule, [device] if device else devices, findings)
        assessments.append(
            replace(
                answer,
                device_id=device.id if device else None,
                title=getattr(rule, "title", None) or title or answer.title,
                meaning=_declared(rule).get(answer.verdict),
            )
        )
    return assessments


def questions(rule: Rule, film: Radiograph, findings: Findings) -> list[tuple[Device | None, Question]]:
    """The calls that `rule` is due, each with the one device that it is about. They raise on a malformed answer."""
    devices = _devices_of(rule, findings)
    if not isinstance(rule, DeviceRule):
        return [(devices[0] if len(devices) == 1 else None, lambda: _checked(rule, rule(film, findings)))]
    if not devices:
        return [(None, lambda: _checked(rule, rule.judge_untraced(findings)))]
    return [(device, partial(_judge_if_supplied, rule, device, findings)) for device in devices]


def indeterminate(name: str, *reasons: str) -> Assessment:
    """No verdict and no measurement."""
    return Assessment(name, INDETERMINATE.name, reasons=tuple(dict.fromkeys(reasons)))


def doubted(assessment: Assessment, *reasons: str) -> Assessment:
    """`assessment` with its measurements, but with `reasons` in place of its verdict and advice."""
    earlier = assessment.reasons if assessment.verdict == INDETERMINATE.name else ()
    reasons = tuple(dict.fromkeys((*earlier, *reasons)))
    return replace(assessment, verdict=INDETERMINATE.name, reasons=reasons, move_mm=None, side=None)


def landmark_words(name: str) -> str:
    """A landmark's name within a sentence."""
    return LANDMARK_WORDS.get(name, name.replace("_", " "))


def landmark_doubts(findings: Findings, names: Iterable[str], *, sure_from: float = 0.0) -> list[str]:
    """Why these landmarks cannot be measured from."""
    doubts = []
    for name in names:
        words = landmark_words(name)
        if name not in findings.landmarks:
            doubts.append(f"the {words} was not found")
        elif findings.landmarks[name].confidence < sure_from:
            doubts.append(f"unsure where the {words} is")
        doubts += [conflict.reason for conflict in findings.conflicts if conflict.about == name]
    return doubts


def fitness_of(findings: Findings) -> Fitness:
    """The gate's decision, which every rule is given."""
    if findings.fitness is None:
        raise TubesegError("these findings have not been through the gate: use judge_again")
    return findings.fitness


def _devices_of(rule: Rule, findings: Findings) -> list[Device]:
    return [device for device in findings.devices if device.type == rule.name]


def _judge_if_supplied(rule: DeviceRule, device: Device, findings: Findings) -> Assessment:
    missing = landmark_doubts(findings, rule.needs)
    spacing_problem = fitness_of(findings).spacing_problem
    if rule.needs_spacing and spacing_problem:
        missing.append(spacing_problem)
    if missing:
        return indeterminate(rule.name, *missing)
    answer = _checked(rule, rule.judge(device, findings))
    if answer is None:
        raise TubesegError("it gave no assessment")
    if answer.verdict == GOOD.name and rule.needs_tip and device.end != "tip":
        return doubted(answer, END_DOUBTS[device.end])
    return answer


def _isolated(rule: Rule, ask: Question) -> Assessment | None:
    try:
        with muted_libraries():
            return ask()
    except Exception as error:
        failure = f"the {rule.name} rule failed: {safe_message(error)}"
        logger.warning(failure)
        return indeterminate(rule.name, failure)


def _checked(rule: Rule, answer: object) -> Assessment | None:
    if answer is None:
        return None
    if not isinstance(answer, Assessment):
        raise TubesegError("it must return an Assessment or None")
    if answer.device != rule.name:
        raise TubesegError("it judged another device")
    if hasattr(rule, "verdicts") and answer.verdict not in _declared(rule):
        raise TubesegError(f"it does not declare the verdict {answer.verdict!r}")
    json.dumps(answer.to_dict())  # one that cannot be stored would cost the film its whole result
    return answer


def _declared(rule: Rule) -> dict[str, Verdict]:
    return {verdict.name: verdict for verdict in (INDETERMINATE, *getattr(rule, "verdicts", ()))}


def _gated(answer: Assessment, rule: Rule, devices: list[Device], findings: Findings) -> Assessment:
    """Overrule whatever the gate's decision, a conflict or a missing check does not allow."""
    if findings.unfit:
        return indeterminate(rule.name, *findings.unfit)
    spacing_problem = fitness_of(findings).spacing_problem
    lengths_mm = [answer.distance_mm, *(measured.value_mm for measured in answer.measurements)]
    if spacing_problem and any(length is not None for length in lengths_mm):
        return indeterminate(rule.name, spacing_problem)

    doubts = []
    if answer.verdict not in (NO_TUBE.name, NOT_ASSESSED.name):
        doubts += _age_doubts(rule, findings)
        subjects = {rule.name, tip_name(rule.name), *(device.id for device in devices)}
        doubts += [conflict.reason for conflict in findings.conflicts if conflict.about in subjects]
    if answer.verdict == NO_TUBE.name and devices:
        doubts.append("unsure that there is a tube, though one was traced")
    meaning = _declared(rule).get(answer.verdict)
    if replace(answer, meaning=meaning).urgency.is_reassuring and answer.verdict != NOT_ASSESSED.name:
        doubts += _missing_checks(rule, devices, findings)
    return doubted(answer, *doubts) if doubts else answer


def _age_doubts(rule: Rule, findings: Findings) -> list[str]:
    fitness = fitness_of(findings)
    if fitness.age_doubt:
        return [fitness.age_doubt]
    return [CHILD_REASON] if fitness.age_group == "child" and not getattr(rule, "judges_children", False) else []


def _missing_checks(rule: Rule, devices: list[Device], findings: Findings) -> Iterator[str]:
    """A stage that failed might have objected, unless it gives only what this rule has no use for."""
    if REVIEWER in findings.scores(rule.name) or any(device.found_by == REVIEWER for device in devices):
        return
    useful = {"view", "devices", tip_name(rule.name), *getattr(rule, "needs", ())}
    for stage, gives in findings.failed_stages.items():
        if not gives or useful.intersection(gives):
            yield f"the {stage} stage failed, so its check is missing"
