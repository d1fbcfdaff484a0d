"""Things that look like catheters and are not."""

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.devices import Anatomy, CrossSection
from tubeseg.synth.recipe import Stroke


def _stroke(kind: str, anatomy: Anatomy, points_mm: ArrayLike, section: CrossSection) -> Stroke:
    return Stroke(kind=kind, is_device=False, points=tuple(anatomy.to_pixels(points_mm)), section=section)


def _ring(centre: ArrayLike, radii: ArrayLike, turns: float = 1.15) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi * turns, 11)
    return np.asarray(centre) + np.stack([np.sin(angles), np.cos(angles)], axis=1) * np.asarray(radii)


def ecg_leads(rng: np.random.Generator, anatomy: Anatomy) -> list[Stroke]:
    """Wires that fan out from one side of the film, each to a clip and a stud on the skin."""
    towards = rng.uniform(0, 2 * np.pi)
    hub = np.array([40 + 300 * np.sin(towards), 300 * np.cos(towards)])
    wire = CrossSection(rng.uniform(0.7, 2.2) * np.sqrt(anatomy.size), 0, wall_attenuation=rng.uniform(0.35, 1.1))
    strokes = []
    for _ in range(rng.integers(1, 4)):
        stud = np.array([rng.uniform(-110, 170), rng.choice([-1, 1]) * rng.uniform(45, 165)])
        path = np.linspace(hub, stud, 5)
        path[1:4] += rng.normal(0, 50, (3, 2))
        heading = (path[4] - path[3]) / np.linalg.norm(path[4] - path[3])
        clip = CrossSection(rng.uniform(4, 8) * anatomy.size, rng.uniform(0, 3.5) * anatomy.size, wall_attenuation=0.5)
        strokes += [
            _stroke("ecg lead", anatomy, path, wire),
            _stroke("ecg clip", anatomy, [stud - heading * rng.uniform(6, 16), stud + heading * 2], clip),
            _stroke(
                "ecg stud",
                anatomy,
                _ring(stud + heading * 6, rng.uniform(2.5, 5)),
                CrossSection(2, 0, 0, 1.2),
            ),
        ]
    return strokes


def outside_tubing(rng: np.random.Generator, anatomy: Anatomy) -> list[Stroke]:
    """Oxygen or ventilator tubing that lies across the patient and leaves the film at both ends."""
    side = rng.choice([-1, 1])
    ends = [(-300, rng.normal(0, 90)), (rng.uniform(-150, 330), side * 330)]
    path = np.linspace(np.array(ends[0]), np.array(ends[1]), 5)
    path[1:4] += rng.normal((40, 0), 55, (3, 2))
    outer_mm = rng.choice([5, 7, 22]) * anatomy.size
    section = CrossSection(outer_mm, outer_mm - min(2.4, outer_mm / 3), wall_attenuation=rng.uniform(0.06, 0.2))
    return [_stroke("outside tubing", anatomy, path, section)]


def sternal_wires(rng: np.random.Generator, anatomy: Anatomy) -> list[Stroke]:
    """A ladder of twisted steel loops over the midline."""
    top, left, lean = rng.uniform(-65, -30), rng.normal(0, 10), rng.normal(0, 1.5)
    steel = CrossSection(0.8, 0, wall_attenuation=rng.uniform(1.2, 3))
    strokes = []
    for rung in range(rng.integers(4, 8)):
        centre = (top + rung * 24 + rng.normal(0, 3), left + rung * lean)
        loop = _ring(centre, (rng.uniform(2, 7), rng.uniform(7, 14))) + rng.normal(0, 1.3, (11, 2))
        strokes.append(_stroke("sternal wire", anatomy, np.vstack([loop, loop[-1] + rng.normal(0, 6, 2)]), steel))
    return strokes


SHARES = ((ecg_leads, 0.35), (outside_tubing, 0.2), (sternal_wires, 0.1))


def random_distractors(rng: np.random.Generator, anatomy: Anatomy) -> list[Stroke]:
    """Each kind of distractor, by its own chance."""
    return [stroke for make, share in SHARES if rng.random() < share for stroke in make(rng, anatomy)]
