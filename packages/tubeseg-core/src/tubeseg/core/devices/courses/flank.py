"""A catheter of no particular type."""

import numpy as np

from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.course import Course
from tubeseg.core.devices.courses.choices import choose_side
from tubeseg.core.devices.courses.paths import jitter


def catheter(rng: np.random.Generator, anatomy: Anatomy) -> Course:
    """In from the flank to anywhere in that half of the chest."""
    side = choose_side(rng, None, left_share=0.5)
    return Course(jitter(rng, [(200, 220), (120, 130), (40, 85), (-30, 60)], 28) * (1, side))
