"""Which films a run fits, and which check it."""

import hashlib
from collections.abc import Sequence

from tubeseg.core.labels import Label

VAL_SHARE = 0.2
FEWEST_PATIENTS = 10


def train_and_val(labels: Sequence[Label]) -> tuple[list[Label], list[Label]]:
    """The ``train`` split, with the films that have none, and the ``val`` split.

    With no ``val``, a fifth of the patients become it, if there are ten. A film that names no patient is its own.
    """
    train = [label for label in labels if label.split in ("train", None)]
    val = [label for label in labels if label.split == "val"]
    patients = sorted({_patient(label) for label in train})
    if val or len(patients) < FEWEST_PATIENTS:
        return train, val
    held_out = set(patients[: round(VAL_SHARE * len(patients))])
    val = [label for label in train if _patient(label) in held_out]
    return [label for label in train if _patient(label) not in held_out], val


def _patient(label: Label) -> bytes:
    """A key that shuffles patients the same way every time."""
    return hashlib.sha256((label.patient or label.image).encode()).digest()
