"""Routes of the built-in devices, in (down, left) millimetres from an adult's carina.

The ranges follow the centrelines traced on the training films, widened to the misplacements
that those films lack. Umbilical routes follow textbook anatomy.
"""

from tubeseg.core.devices.courses.airway import ett, tracheostomy
from tubeseg.core.devices.courses.flank import catheter
from tubeseg.core.devices.courses.stomach import gastric
from tubeseg.core.devices.courses.umbilical import uac, uvc
from tubeseg.core.devices.courses.veins import venous

__all__ = ["catheter", "ett", "gastric", "tracheostomy", "uac", "uvc", "venous"]
