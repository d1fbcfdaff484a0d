"""Things that look like catheters and are not."""

import numpy as np

from tubeseg.core.devices import Anatomy
from tubeseg.synth.clutter import implants, outside
from tubeseg.synth.clutter.fittings import fitting_at
from tubeseg.synth.clutter.shapes import Item

__all__ = ["Item", "fitting_at", "random_clutter"]

# Each kind, and its chance on an adult's film and on an infant's.
SHARES = (
    (outside.ecg_leads, 0.35, 0.6),
    (outside.tubing, 0.2, 0.2),
    (outside.valve, 0.06, 0.0),
    (outside.temperature_probe, 0.0, 0.4),
    (outside.cord_clamp, 0.0, 0.2),
    (implants.sternal_wires, 0.1, 0.03),
    (implants.clips, 0.2, 0.05),
    (implants.oesophageal_probe, 0.1, 0.03),
    (implants.pacemaker, 0.08, 0.0),
)


def random_clutter(rng: np.random.Generator, anatomy: Anatomy) -> list[Item]:
    """Each kind of clutter, by its own chance."""
    items: list[Item] = []
    for make, adult_share, infant_share in SHARES:
        if rng.random() < (infant_share if anatomy.is_infant else adult_share):
            items += make(rng, anatomy)
    return items
