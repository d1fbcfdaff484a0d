"""The RetinaNet's settings and outputs."""

from dataclasses import dataclass

from tubeseg.core.support.errors import TubesegError

LANDMARKS = ("ett_tip", "carina", "tracheostomy_tip")
"""A tracheostomy's tip is a class of its own, so that it is not taken for an ETT's."""
COURSES = ("ett", "tracheostomy", "other")
STRIDE = 8
COURSE_STRIDE = 4


@dataclass(frozen=True)
class DetectorConfig:
    """The backbone, ``"light"`` or the paper's ``"resnet50"``, and what follows from it."""

    backbone: str = "light"

    def __post_init__(self) -> None:
        if self.backbone not in ("light", "resnet50"):
            raise TubesegError(f"backbone must be light or resnet50, not {self.backbone!r}")

    @property
    def side_px(self) -> int:
        """Films are resized to the area of a square with this side."""
        return 512 if self.backbone == "light" else 608

    @property
    def anchor_px(self) -> float:
        """The paper's 40 mm box, on a typical adult film."""
        return self.side_px * 40 / 385
