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
    """The backbone, ``"light"``, ``"resnet18"`` or the paper's ``"resnet50"``, and what follows from it.

    If it is `followed`, the follower looks closely at each tube that it finds, and has the last word on the tip.
    If it is `guided`, the view network shows it where to look, and has an equal say in where the carina is.
    """

    backbone: str = "light"
    followed: bool = False
    guided: bool = False

    def __post_init__(self) -> None:
        if self.backbone not in ("light", "resnet18", "resnet50"):
            raise TubesegError(f"backbone must be light, resnet18 or resnet50, not {self.backbone!r}")

    @property
    def side_px(self) -> int:
        """Films are resized to the area of a square with this side."""
        return 608 if self.backbone == "resnet50" else 512

    @property
    def anchor_px(self) -> float:
        """The paper's 40 mm box, on a typical adult film."""
        return self.side_px * 40 / 385
