"""Decides once, from the header's claims and the pixels, whether a film is fit, whose it is, and if it can be measured.

Where the two conflict, the less permissive reading stands.
"""

from dataclasses import replace

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.films.age import is_childs_age
from tubeseg.core.films.plausibility import size_problem
from tubeseg.core.films.radiograph import TYPICAL_WIDTH_MM
from tubeseg.core.findings import Claims, Findings, Fitness
from tubeseg.core.findings.fitness import AgeBand

INFANT_UNDER_YEARS = 2
LIKELY_FROM = 0.5
RULED_OUT_BELOW = 0.05
NEWBORN_SIZE = 0.3
# The sizes that the spacing may give a body, against a typical adult's. They allow for the view check's own error.
BODY_SIZES: dict[AgeBand, tuple[float, float]] = {"infant": (0.15, 0.75), "child": (0.3, 1.25), "adult": (0.75, 1.25)}

CHILD_REASON = "the patient is a child, and the adult limits do not apply"


def claims_of(film: Radiograph) -> Claims:
    """What the gate needs to know of a film."""
    return Claims(
        age=age_band(film.age_years),
        age_placeholder=film.doubts.age_placeholder,
        age_conflict=film.doubts.age_conflict,
        spacing_conflict=film.doubts.spacing_conflict,
        objections=film.objections,
        abdomen=film.is_tagged_abdomen,
        content_shape=film.content.shape,
    )


def age_band(years: float | None) -> AgeBand | None:
    """The band that an age falls in, if it is known."""
    if years is None:
        return None
    if years < INFANT_UNDER_YEARS:
        return "infant"
    return "child" if is_childs_age(years) else "adult"


def gated(findings: Findings) -> Findings:
    """`findings` with the gate's decision. An unfit film keeps no landmark and no device."""
    fitness = _fitness(findings)
    reasons = (*findings.unfit, *findings.claims.objections, *_abdomen_objections(findings, fitness))
    decided = replace(findings, fitness=fitness, unfit=tuple(dict.fromkeys(reasons)))
    if decided.unfit:
        return replace(decided, landmarks={}, devices=(), conflicts=(), likelihood=None, width_map=None)
    return decided


def _fitness(findings: Findings) -> Fitness:
    band, age_doubt = _weigh_age(findings)
    # While the age is in doubt, the spacing must pass an adult's checks: a child's would excuse a stale one.
    spacing_problem = _spacing_problem(findings, band or "adult")
    return Fitness(
        age_group="unsure" if band is None else "adult" if band == "adult" else "child",
        age_doubt=age_doubt,
        spacing_problem=spacing_problem,
        body_size=None if spacing_problem else _body_size(findings, band),
        chest_in_view=(_chance(findings, "abdomen") or 0) < LIKELY_FROM,
    )


def _weigh_age(findings: Findings) -> tuple[AgeBand | None, str | None]:
    """The patient's age band, or else why it is in doubt."""
    claims = findings.claims
    chance = _chance(findings, "child")
    if claims.age_conflict:
        return None, claims.age_conflict
    if claims.age_placeholder and not _looks_like_a_small_child(findings):
        return None, "the header's age is zero, but the film does not look like a newborn's"
    if claims.age == "infant" and chance is not None and chance < RULED_OUT_BELOW:
        return None, "the age given is an infant's, but the film does not look like one"
    if claims.age in ("infant", "child"):
        return claims.age, None
    if not _looks_like_a_small_child(findings):
        return "adult", None
    if claims.age == "adult":
        return None, "the age given is an adult's, but the film looks like an infant's or a small child's"
    # With no age, it takes both the look and the size of a small child to be sure of one.
    if _size_by_anatomy(findings) is not None and _spacing_problem(findings, "infant") is None:
        return "infant", None
    return None, "the film looks like an infant's or a small child's, and the adult limits do not apply"


def _spacing_problem(findings: Findings, band: AgeBand) -> str | None:
    width_px = findings.content_shape[1]
    problem = findings.claims.spacing_conflict or size_problem(findings.spacing, width_px, child=band != "adult")
    size = _size_by_anatomy(findings)
    if problem or size is None:
        return problem
    smallest, largest = BODY_SIZES[band]
    if smallest <= size <= largest:
        return None
    or_a_child = ", or a child of unknown age" if size < smallest and findings.claims.age is None else ""
    return (
        f"implausible spacing: the body would be {size:.1f} times the size of a typical adult's "
        f"(a resized film with a stale spacing{or_a_child})"
    )


def _size_by_anatomy(findings: Findings) -> float | None:
    if findings.spacing is None or findings.adult_pixel_mm is None:
        return None
    return float(np.sqrt(findings.spacing.mm.prod())) / findings.adult_pixel_mm


def _body_size(findings: Findings, band: AgeBand | None) -> float | None:
    """With no estimate from the anatomy, a child is taken to fill the film as an adult does."""
    size = _size_by_anatomy(findings)
    if size is not None or findings.spacing is None or band not in ("infant", "child"):
        return size
    side_mm = np.sqrt(np.prod(findings.spacing.mm * findings.content_shape))
    return float(np.clip(side_mm / TYPICAL_WIDTH_MM, NEWBORN_SIZE, 1))


def _abdomen_objections(findings: Findings, fitness: Fitness) -> list[str]:
    """A child's lines are measured on an abdomen, and a newborn's chest is often on a film that is called one."""
    may_be_a_child = _looks_like_a_small_child(findings) and findings.claims.age != "adult"
    if fitness.age_group == "child" or may_be_a_child:
        return []
    if not fitness.chest_in_view:
        return ["not a chest: the film shows an abdomen alone"]
    return ["not a chest: the header says ABDOMEN"] if findings.claims.abdomen else []


def _looks_like_a_small_child(findings: Findings) -> bool:
    return (_chance(findings, "child") or 0) >= LIKELY_FROM


def _chance(findings: Findings, claim: str) -> float | None:
    """Any one stage's suspicion counts."""
    return max(findings.scores(claim).values(), default=None)
