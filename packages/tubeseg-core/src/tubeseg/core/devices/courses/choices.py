"""A course's options: checked when given, and drawn at random when not."""

from collections.abc import Mapping

import numpy as np

from tubeseg.core.support.errors import UsageError

LEFT, RIGHT = 1, -1  # the sign of `left` on each side of the patient


def choose(rng: np.random.Generator, option: str, wanted: str | None, shares: Mapping[str, float]) -> str:
    """The `wanted` key of `shares`, or a random one in proportion to its share."""
    if wanted is None:
        limits = np.cumsum(list(shares.values()))
        return list(shares)[np.searchsorted(limits, rng.random() * limits[-1], side="right")]
    if wanted not in list(shares):
        raise UsageError(f"{option} must be one of {', '.join(shares)}, not {wanted!r}")
    return wanted


def choose_side(rng: np.random.Generator, wanted: str | None, *, left_share: float) -> int:
    """`LEFT` or `RIGHT`."""
    side = choose(rng, "side", wanted, {"left": left_share, "right": 1 - left_share})
    return LEFT if side == "left" else RIGHT


def choose_flag(rng: np.random.Generator, option: str, wanted: bool | None, *, share: float) -> bool:
    """`wanted`, or true by a chance of `share`."""
    if wanted not in (None, True, False):
        raise UsageError(f"{option} must be true or false, not {wanted!r}")
    return bool(rng.random() < share if wanted is None else wanted)


def check_number(option: str, value: object, low: float, high: float) -> float:
    """`value`, if it is a number from `low` to `high`."""
    if not isinstance(value, int | float | np.number) or not low <= float(value) <= high:
        raise UsageError(f"{option} must be a number from {low:.3g} to {high:.3g}, not {value!r}")
    return float(value)
