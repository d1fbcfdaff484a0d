"""How sure the segmenter must be before a line is reported. Fitted ones are stored with the weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

HEADER_KEY = "cutoffs"
UNFITTED = {"ett": 0.6, "tracheostomy": 0.35, "uvc": 0.5, "uac": 0.5}
"""Leads seldom mimic these types, so they need less than the others."""


@dataclass(frozen=True, kw_only=True)
class Cutoffs:
    """The least confidence of a device, by its type. The defaults suit weights that store none."""

    by_type: Mapping[str, float] = field(default_factory=dict)
    others: float = 0.87

    @classmethod
    def of(cls, header: Mapping[str, Any]) -> Cutoffs:
        """Those in a weights file's `header`."""
        return cls(**header.get(HEADER_KEY, {}))

    def least(self, device_type: str) -> float:
        """The cut-off for one type."""
        return {**UNFITTED, **self.by_type}.get(device_type, self.others)
