"""What the user said about a film."""

from dataclasses import dataclass

from tubeseg.core.geometry import Spacing
from tubeseg.core.support.json_lines import Record


@dataclass(frozen=True)
class Given:
    """A spacing and an age that override the film's header. None where the user gave none."""

    spacing: Spacing | None = None
    age_years: float | None = None

    @classmethod
    def of(cls, record: Record) -> "Given":
        """What a stored result was given."""
        spacing = record.get("spacing")
        is_users = spacing and spacing["source"] == "user"
        return cls(
            spacing=Spacing(spacing["row_mm"], spacing["col_mm"]) if spacing and is_users else None,
            age_years=record.get("given_age_years"),
        )

    def over(self, other: "Given") -> "Given":
        """These values, and `other`'s where one is missing."""
        return Given(
            spacing=self.spacing or other.spacing,
            age_years=other.age_years if self.age_years is None else self.age_years,
        )

    def lacks(self, other: "Given") -> list[str]:
        """The names of the values that only `other` has."""
        pairs = {"spacing": (self.spacing, other.spacing), "age": (self.age_years, other.age_years)}
        return [name for name, (ours, theirs) in pairs.items() if ours is None and theirs is not None]
