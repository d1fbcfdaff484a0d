"""From likelihood maps to devices. Lengths here are pixels of a film of 512², about 0.75 mm each."""

from tubeseg.detect.linking.devices import devices_from_maps

__all__ = ["devices_from_maps"]
