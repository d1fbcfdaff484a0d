"""The choices of one training run."""

import math
from dataclasses import dataclass

from tubeseg.core.support.errors import UsageError

NEW_STARTS = ("imagenet", "random")
OPTIMIZERS = ("muon", "adamw")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With the labels and the starting weights, these fix a run's result.

    Attributes
    ----------
    crop_px
        The side of a training crop, a multiple of 32.
    crops_per_film
        How many of a batch's crops come from each film that is prepared.
    validate_every
        The steps between checks on the `val` split. The weights that do best there are kept.
    precision
        ``"float32"``, or ``"bf16"``, which is faster only on hardware made for it.
    optimizer
        ``"muon"`` or ``"adamw"``. The paper's recipe and `only_types` always use Adam.
    synthesizer
        A registered synthesizer's name, or None for real devices only.
    real_devices
        False trains on films without catheters only, so that every device seen is synthetic.
    only_types
        Learn to name these device types, and leave all else that the segmenter knows as it is.
    recipe
        ``"default"``, or the ``"paper"``'s augmentations, loss, optimiser and schedule.
    """

    steps: int = 4000
    batch_size: int = 8
    learning_rate: float = 1.5e-3
    crop_px: int = 256
    crops_per_film: int = 1
    validate_every: int = 250
    precision: str = "float32"
    optimizer: str = "muon"
    seed: int = 0
    synthesizer: str | None = "default"
    real_devices: bool = True
    only_types: tuple[str, ...] = ()
    recipe: str = "default"

    def __post_init__(self) -> None:
        if self.crop_px % 32 or self.crop_px < 128:
            raise UsageError(f"the crop must be a multiple of 32 from 128, not {self.crop_px}")
        if min(self.steps, self.batch_size, self.learning_rate, self.crops_per_film, self.validate_every) <= 0:
            raise UsageError(
                "steps, batch size, learning rate, crops per film and steps between checks must be positive"
            )
        if self.precision not in ("float32", "bf16"):
            raise UsageError(f"precision must be float32 or bf16, not {self.precision!r}")
        if self.optimizer not in OPTIMIZERS:
            raise UsageError(f"optimizer must be muon or adamw, not {self.optimizer!r}")
        if not (self.real_devices or self.synthesizer):
            raise UsageError("with neither real nor synthetic devices there is nothing to learn")

    @classmethod
    def paper(cls, films: int) -> Settings:
        """Yi et al.'s run over `films` backgrounds: 50 epochs in batches of 2, on synthetic catheters."""
        return cls(
            steps=25 * films,
            batch_size=2,
            learning_rate=1e-4,
            crop_px=512,
            synthesizer="paper",
            real_devices=False,
            recipe="paper",
        )

    def rate_at(self, step: int) -> float:
        """The learning rate: a tenth after each fifth of the paper's run, else warm-up and a cosine."""
        if self.recipe == "paper":
            return self.learning_rate * 0.1 ** (5 * step // self.steps)
        warm = min(1, (step + 1) / min(100, self.steps / 10))
        return self.learning_rate * warm * (0.51 + 0.49 * math.cos(math.pi * step / self.steps))
