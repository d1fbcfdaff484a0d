"""From the stages' observations to one set of findings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE, DeviceType
from tubeseg.core.findings import Conflict, Device, Findings, Landmark, tip_name
from tubeseg.core.fusion.observation import Observation, is_among
from tubeseg.core.fusion.traces import SAME_POINT_MM, Trace, gap_mm, merge_traces
from tubeseg.core.gate import LIKELY_FROM, gated

DENIED_BELOW = 0.3
"""A stage that scores a claim below this denies it."""
CHEST_LANDMARKS = ("carina", "cavoatrial")


def fuse(blank: Findings, observations: Sequence[Observation], types: Mapping[str, DeviceType]) -> Findings:
    """Add `observations` to the findings of a film that no stage has seen. Their order makes no difference.

    A type that has a `site` is on a film once at most, so the stages' scores, tips and traces of it
    are all about one tube.
    """
    observations = _without_withdrawn(sorted(observations, key=lambda seen: seen.stage))
    sited = [name for name, kind in types.items() if kind.site]
    findings = gated(_with_scores(blank, observations, sited))
    findings = _with_landmarks(findings, observations)

    has_chest = findings.fitness is None or findings.fitness.chest_in_view
    unlikely = [tip_name(name) for name in sited if not has_chest or is_unlikely(findings, name)]
    dropped = unlikely if has_chest else [*unlikely, *CHEST_LANDMARKS]
    findings = replace(findings, landmarks={n: mark for n, mark in findings.landmarks.items() if n not in dropped})

    traces = []
    for seen in observations:
        for device in seen.devices:
            from_tip = tip_name(device.type) in seen.needs
            if from_tip and tip_name(device.type) in dropped:
                continue
            if device.type in sited:
                device = replace(device, type=_settled_type(device, findings, types) if has_chest else UNKNOWN_TYPE)
            traces.append(Trace(device, seen.stage, from_tip))
    return merge_traces(findings, traces, types)


def is_unlikely(findings: Findings, device_type: str) -> bool:
    """Whether the evidence is against there being a device of this type."""
    presence = findings.presence(device_type)
    return presence is not None and presence < LIKELY_FROM


def _without_withdrawn(observations: Sequence[Observation]) -> list[Observation]:
    withdrawn = [part for seen in observations for part in seen.withdrawn]
    return [
        replace(
            seen,
            landmarks={name: mark for name, mark in seen.landmarks.items() if not is_among(mark, withdrawn)},
            devices=tuple(device for device in seen.devices if not is_among(device, withdrawn)),
        )
        for seen in observations
    ]


def _with_scores(findings: Findings, observations: Sequence[Observation], sited: Sequence[str]) -> Findings:
    """Gather all that needs no comparing."""
    for seen in observations:
        evidence = {**findings.evidence, **_implied_presence(seen, sited), **seen.evidence}
        findings = replace(
            findings,
            evidence=dict(sorted(evidence.items())),
            unfit=(*findings.unfit, *seen.unfit),
            warnings=(*findings.warnings, *seen.warnings),
            **seen.values,
        )
    return findings


def _implied_presence(seen: Observation, sited: Sequence[str]) -> dict[str, float]:
    """A stage that finds a tube by itself, and gives no score for its presence, is as sure of it as of its find."""
    scored = {key.partition(".")[0] for key in seen.evidence}
    implied = {}
    for name in sited:
        if name in scored or tip_name(name) in seen.needs or "devices" in seen.needs:
            continue
        finds: list[Landmark | Device] = [device for device in seen.devices if device.type == name]
        if tip_name(name) in seen.landmarks:
            finds.append(seen.landmarks[tip_name(name)])
        if finds:
            implied[f"{name}.{seen.stage}"] = max(find.confidence for find in finds)
    return implied


def _with_landmarks(findings: Findings, observations: Sequence[Observation]) -> Findings:
    """Of several opinions on a landmark the surest stands, and one far from it is a conflict."""
    opinions: dict[str, list[Landmark]] = {}
    for seen in observations:
        for name, mark in seen.landmarks.items():
            opinions.setdefault(name, []).append(replace(mark, found_by=seen.stage))
    landmarks, conflicts = {}, []
    for name, marks in opinions.items():
        surest = marks[int(np.argmax([mark.confidence for mark in marks]))]
        landmarks[name] = surest
        if any(gap_mm(mark.point, surest.point, findings) > SAME_POINT_MM for mark in marks):
            conflicts.append(Conflict(name, f"the stages disagree about where the {name.replace('_', ' ')} is"))
    return replace(findings, landmarks=landmarks, conflicts=tuple(conflicts))


def _settled_type(device: Device, findings: Findings, types: Mapping[str, DeviceType]) -> str:
    """A trace of an unlikely type takes a likely one of the same site. If every stage denies its type, it has none."""
    if not is_unlikely(findings, device.type):
        return device.type
    rivals = [name for name, kind in types.items() if kind.site == types[device.type].site]
    likeliest = max(rivals, key=lambda name: findings.presence(name) or 0)
    if (findings.presence(likeliest) or 0) >= LIKELY_FROM:
        return likeliest
    return UNKNOWN_TYPE if max(findings.scores(device.type).values()) < DENIED_BELOW else device.type
