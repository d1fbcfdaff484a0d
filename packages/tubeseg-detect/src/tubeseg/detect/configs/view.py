"""The view network's settings and outputs."""

from dataclasses import dataclass

from tubeseg.core.support.errors import TubesegError

VIEWS = ("upright", "sideways", "upside_down", "negative", "other", "lateral")
ANATOMY = ("right_dome", "left_dome", "hiatus", "cavoatrial", "carina")
TRAITS = ("child", "airway_in_view", "log_size")
"""Two logits, and the logarithm of the film's side over `TYPICAL_WIDTH_MM`, were the patient an adult."""
ANATOMY_STRIDE = 4


@dataclass(frozen=True)
class ViewConfig:
    """What the view network sees and says.

    Attributes
    ----------
    anatomy
        Whether it also knows lateral views, places the `ANATOMY` and sizes the body.
    """

    anatomy: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.anatomy, bool):
            raise TubesegError(f"anatomy must be true or false, not {self.anatomy!r}")

    @property
    def side_px(self) -> int:
        """Films are squeezed into a square with this side."""
        return 160 if self.anatomy else 128

    @property
    def views(self) -> tuple[str, ...]:
        """The views that it tells apart."""
        return VIEWS if self.anatomy else VIEWS[:-1]
