"""What lies on the patient."""

import numpy as np

from tubeseg.core.devices import Anatomy, CrossSection, Markings
from tubeseg.core.devices.courses.paths import jitter
from tubeseg.core.devices.courses.umbilical import navel
from tubeseg.core.geometry import Array
from tubeseg.synth.clutter.shapes import Item, direction, loop, oval, plate, slack, tube, wire


def _off_the_film(rng: np.random.Generator, anatomy: Anatomy) -> Array:
    centre, reach = ((200, 0), 620) if anatomy.is_infant else ((40, 0), 300)
    return centre + reach * direction(rng.uniform(0, 2 * np.pi))


def ecg_leads(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """Wires that fan out from one side of the film, each to an electrode on the skin."""
    start = _off_the_film(rng, anatomy)
    lead = wire(rng.uniform(0.7, 2.2) * np.sqrt(anatomy.size), rng.uniform(0.35, 1.1))
    items: list[Item] = []
    for _ in range(rng.integers(1, 4)):
        lowest = 380 if anatomy.is_infant else 170
        electrode = np.array([rng.uniform(-110, lowest), rng.choice([-1, 1]) * rng.uniform(45, 165)])
        path = slack(rng, start, electrode, 70 if anatomy.is_infant else 45)
        if anatomy.is_infant:  # the wire is crimped straight on to a pad of gel
            crimp = Markings(bands_mm=((0, rng.uniform(3, 8)),))
            pad = oval(electrode, rng.uniform(14, 30, 2))
            items += [tube("ecg lead", anatomy, path, lead, crimp), plate("ecg pad", anatomy, pad, rng.uniform(0, 0.3))]
            continue
        heading = (path[-1] - path[-2]) / np.linalg.norm(path[-1] - path[-2])
        clip = CrossSection(rng.uniform(4, 8), rng.uniform(0, 3.5), wall_attenuation=0.5)
        stud = oval(electrode + heading * 6, rng.uniform(2.5, 5.5))
        items += [
            tube("ecg lead", anatomy, path, lead),
            tube("ecg clip", anatomy, [electrode - heading * rng.uniform(6, 16), electrode + heading * 2], clip),
            plate("ecg stud", anatomy, stud, rng.uniform(1, 4)),
        ]
    return items


def tubing(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """Oxygen or ventilator tubing that lies across the patient and leaves the film at both ends."""
    end = (rng.uniform(-150, 330), rng.choice([-330.0, 330.0]).item())
    path = slack(rng, (-300, rng.normal(0, 90)), end, 50)
    outer_mm = rng.choice([4, 5, 7, 7, 18]) * np.sqrt(anatomy.size)
    section = CrossSection(outer_mm, outer_mm - min(2.4, outer_mm / 3), wall_attenuation=rng.uniform(0.06, 0.2))
    return [tube("outside tubing", anatomy, path, section)]


def valve(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """The spring in the valve of a cuff's pilot balloon, which often lies over the trachea."""
    centre = jitter(rng, (-70, 0), (40, 30))
    angle = rng.normal(0, 0.9)
    turns = rng.integers(4, 9)
    along = np.linspace(-1, 1, 2 * turns) * rng.uniform(3.5, 7)
    across = np.resize([-1, 1], 2 * turns) * rng.uniform(3, 5)
    zigzag = (
        centre + (np.outer(along, direction(angle)) + np.outer(across, direction(angle + np.pi / 2))) / anatomy.size
    )
    return [tube("valve spring", anatomy, zigzag, wire(0.5, rng.uniform(2, 5)))]


def temperature_probe(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """A fine wire to a bead or a disc on a newborn's belly, sometimes with a coil of slack."""
    sensor = np.array([rng.uniform(150, 380), rng.uniform(-130, 130)])
    path = slack(rng, _off_the_film(rng, anatomy), sensor, 60)
    if rng.random() < 0.3:
        path = np.vstack([path[:-1], loop(sensor, rng.uniform(20, 45, 2)), sensor])
    size = rng.uniform(3, 15)
    return [
        tube("temperature probe", anatomy, path, wire(rng.uniform(0.4, 1), rng.uniform(0.6, 1.8))),
        plate("probe sensor", anatomy, oval(sensor, (size, size * rng.uniform(0.5, 1))), rng.uniform(0.8, 3)),
    ]


def cord_clamp(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """Two plastic jaws and the ring that hinges them."""
    angle = rng.uniform(0, 2 * np.pi)
    hinge = jitter(rng, navel(rng, anatomy), 30) - 60 * direction(angle)
    attenuation = rng.uniform(0.08, 0.25)
    items: list[Item] = [tube("cord clamp", anatomy, loop(hinge, 17), wire(2.5, attenuation))]
    for side in (-1, 1):
        start = hinge + 15 * direction(angle) + 6 * side * direction(angle + np.pi / 2)
        items.append(tube("cord clamp", anatomy, [start, start + 120 * direction(angle)], wire(3.2, attenuation)))
    return items
