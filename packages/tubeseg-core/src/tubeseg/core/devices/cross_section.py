"""The five-parameter catheter cross-section of Yi et al."""

from dataclasses import dataclass

from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import finite


@dataclass(frozen=True)
class CrossSection:
    """A ring with a round radiopaque stripe in the middle of its wall.

    Attenuations are per millimetre, relative to a typical stripe's 1.0. A `stripe_mm` of 0 means
    no stripe, and an `inner_mm` of 0 a solid wire.
    """

    outer_mm: float
    inner_mm: float
    stripe_mm: float = 0.0
    wall_attenuation: float = 0.1
    stripe_attenuation: float = 1.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if finite(value) < 0:
                raise TubesegError(f"{name} must not be negative, and is {value}")
        if self.inner_mm >= self.outer_mm:
            raise TubesegError(f"inner_mm ({self.inner_mm:g}) must be less than outer_mm ({self.outer_mm:g})")
        if self.stripe_mm > self.wall_mm + 1e-9:
            raise TubesegError(f"stripe_mm ({self.stripe_mm:g}) is thicker than the wall ({self.wall_mm:g})")

    @classmethod
    def french(
        cls,
        size: float,
        *,
        bore: float = 0.6,
        stripe: float = 0.0,
        wall_attenuation: float = 0.1,
        stripe_attenuation: float = 1.0,
    ) -> CrossSection:
        """A catheter of `size` French (3 Fr = 1 mm).

        `bore` is the inner diameter as a share of the outer, and `stripe` a share of the wall.
        """
        outer_mm = size / 3
        stripe_mm = stripe * outer_mm * (1 - bore) / 2
        return cls(outer_mm, outer_mm * bore, stripe_mm, wall_attenuation, stripe_attenuation)

    @property
    def wall_mm(self) -> float:
        """The wall's thickness."""
        return (self.outer_mm - self.inner_mm) / 2

    @property
    def stripe_radius_mm(self) -> float:
        """The distance from the tube's axis to the stripe's centre; 0 without a stripe."""
        return (self.outer_mm + self.inner_mm) / 4 if self.stripe_mm else 0.0
