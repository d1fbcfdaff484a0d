"""What the user said about a film."""

from dataclasses import dataclass, replace

from tubeseg.core.geometry import Spacing
from tubeseg.core.support.json_lines import Record


@dataclass(frozen=True)
class Given:
    """A spacing and an age that override the film's header. None where the user gave none."""

    spacing: Spacing | None = None
    age_years: float | None = None
    age_is_from_table: bool = False

    @classmethod
    def of(cls, record: Record) -> Given:
        """What a stored result was given."""
        spacing = record.get("spacing")
        is_users = spacing and spacing["source"] == "user"
        return cls(
            spacing=Spacing(spacing["row_mm"], spacing["col_mm"]) if spacing and is_users else None,
            age_years=record.get("given_age_years"),
            age_is_from_table=record.get("given_age_from") == "table",
        )

    def over(self, other: Given) -> Given:
        """These values, and `other`'s where one is missing."""
        aged = other if self.age_years is None else self
        return replace(aged, spacing=self.spacing or other.spacing)

    def films_own(self) -> Given:
        """What an option for every film does not replace. A folder has only ever had one ``--spacing``."""
        return self if self.age_is_from_table else Given(self.spacing)

    def to_keys(self) -> Record:
        """The keys that `of` reads, besides the result's own spacing."""
        source = "table" if self.age_is_from_table else "option"
        return {"given_age_years": self.age_years, "given_age_from": None if self.age_years is None else source}

    def lacks(self, other: Given) -> list[str]:
        """The names of the values that only `other` has."""
        pairs = {"spacing": (self.spacing, other.spacing), "age": (self.age_years, other.age_years)}
        return [name for name, (ours, theirs) in pairs.items() if ours is None and theirs is not None]
