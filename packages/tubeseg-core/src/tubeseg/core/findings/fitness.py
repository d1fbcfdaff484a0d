"""What a film's header claims, and what the gate made of it."""

from dataclasses import dataclass
from typing import Literal

from tubeseg.core.findings.records import Record
from tubeseg.core.geometry import Shape

AgeBand = Literal["infant", "child", "adult"]


@dataclass(frozen=True, kw_only=True)
class Claims(Record):
    """All that the gate needs from a film and its header, so that a result can be judged again without them.

    Attributes
    ----------
    age
        Only the band is kept, since an exact age helps to identify a patient.
    age_placeholder
        Whether the age is zero, which is also what many systems write when they do not know.
    age_conflict, spacing_conflict
        How the header contradicts itself, if it does.
    objections
        Why the header says that this is not a frontal chest.
    abdomen
        Whether the header calls the film an abdomen.
    content_shape
        The film's (rows, cols), less any flat border.
    """

    age: AgeBand | None = None
    age_placeholder: bool = False
    age_conflict: str | None = None
    spacing_conflict: str | None = None
    objections: tuple[str, ...] = ()
    abdomen: bool = False
    content_shape: Shape | None = None


@dataclass(frozen=True, kw_only=True)
class Fitness(Record):
    """The gate's decision on whose film it is, and whether it can be measured.

    Attributes
    ----------
    age_group, age_doubt
        Adult limits apply only to ``"adult"``. For ``"unsure"``, the doubt says why.
    spacing_problem
        Why millimetres cannot be trusted, or None if they can.
    body_size
        1 for a typical adult and about 0.3 for a newborn; None if it is not known.
    chest_in_view
        False for an abdomen alone.
    """

    age_group: Literal["adult", "child", "unsure"] = "adult"
    age_doubt: str | None = None
    spacing_problem: str | None = None
    body_size: float | None = None
    chest_in_view: bool = True

    @property
    def scale(self) -> float:
        """What to multiply an adult's lengths and errors by. It is 1 for all but a known child."""
        return min(self.body_size or 1.0, 1.0) if self.age_group == "child" else 1.0
