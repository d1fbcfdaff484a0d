"""What lies in the patient and is no catheter."""

import numpy as np

from tubeseg.core.devices import Anatomy, Markings
from tubeseg.core.devices.courses.choices import choose_side
from tubeseg.core.devices.courses.paths import cut_at_level, jitter, through
from tubeseg.core.devices.courses.stomach import oesophagus
from tubeseg.core.devices.courses.veins import cava_from_shoulder
from tubeseg.synth.clutter.shapes import Item, direction, loop, oval, plate, tube, wire


def sternal_wires(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """A ladder of twisted steel loops over the midline."""
    top, left, lean = rng.uniform(-65, -30), rng.normal(0, 10), rng.normal(0, 1.5)
    steel = wire(0.8 * np.sqrt(anatomy.size), rng.uniform(1.2, 3))
    items: list[Item] = []
    for rung in range(rng.integers(4, 8)):
        centre = (top + rung * 24 + rng.normal(0, 3), left + rung * lean)
        ring = jitter(rng, loop(centre, (rng.uniform(2, 7), rng.uniform(7, 14))), 1.3)
        items.append(tube("sternal wire", anatomy, np.vstack([ring, jitter(rng, ring[-1], 6)]), steel))
    return items


def clips(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """Surgical clips and ends of wire near the trachea, as short as the stub of a tube's stripe."""
    items: list[Item] = []
    for _ in range(rng.integers(1, 6)):
        centre = jitter(rng, (-25, 3), (38, 20))
        radii = np.array([rng.uniform(1.5, 5.5), rng.uniform(0.35, 0.8)]) / np.sqrt(anatomy.size)
        outline = oval(centre, radii, angle=rng.normal(0, 1.0), squareness=0.7)
        items.append(plate("clip", anatomy, outline, rng.uniform(0.7, 3.5)))
    return items


def oesophageal_probe(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """A temperature probe: a fine metal wire that ends in a bead, behind the trachea or the heart."""
    path = cut_at_level(through(oesophagus(rng, anatomy)), rng.uniform(-70, 75))
    path[:, 1] += rng.uniform(0, 1.2) * np.sin(path[:, 0] / rng.uniform(5, 12))  # it lies loose in its sheath
    bead = oval(path[-1], (rng.uniform(1.5, 4), rng.uniform(0.7, 1.3)), squareness=0.4)
    return [
        tube("oesophageal probe", anatomy, path, wire(rng.uniform(0.4, 0.8), rng.uniform(1.2, 3))),
        plate("probe sensor", anatomy, bead, rng.uniform(1.5, 4)),
    ]


def pacemaker(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """A generator under one collarbone, with leads to the right ventricle and often the atrium."""
    side = choose_side(rng, None, left_share=0.8)
    veins = cava_from_shoulder(rng, anatomy, side)
    can = jitter(rng, (veins[0, 0] + 45, side * 118), 10)
    radii, angle = rng.uniform(20, 31, 2), rng.uniform(0, np.pi)
    items: list[Item] = [
        plate("pacemaker", anatomy, oval(can, radii, angle=angle, squareness=0.25), rng.uniform(0.8, 2)),
        plate("battery", anatomy, oval(can + 9 * direction(angle), radii * (0.5, 0.8), angle=angle, squareness=0.4), 3),
    ]
    junction, floor = veins[-1], anatomy.landmark_mm("hiatus")[0]
    ventricle = [(floor - 35, junction[1] + 6), (floor - 12, 15), (floor - 8, rng.uniform(45, 80))]
    atrium = junction + np.array([(32, -4), (44, 10), (30, 22), (14, 20)])
    slack = can + (radii.max() + 4) * np.array([direction(side * turn) for turn in (-1.5, 0, 1.5)])
    for chamber in (ventricle, atrium)[: rng.integers(1, 3)]:
        path = through(can, jitter(rng, slack, 3), jitter(rng, veins, 1.5), jitter(rng, chamber, 3))
        shock_coil = ((22, 78),) if chamber is ventricle and rng.random() < 0.35 else ()
        electrodes = Markings(bands_mm=((0, 3), (11, 15), *shock_coil))
        lead = wire(rng.uniform(1.2, 2.2), rng.uniform(0.9, 1.8))
        items.append(tube("pacing lead", anatomy, path, lead, electrodes))
    return items
