"""Handing a rough line to the follower, and believing it as far as the segmenter can."""

from dataclasses import replace

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, resample
from tubeseg.detect.configs.follower import BEHIND_PX, STRIP_PX
from tubeseg.detect.following import LineFollower, Trail, edge_margins, shortened
from tubeseg.detect.linking.maps import Maps, values_at
from tubeseg.detect.strips import strip_ahead

# Lengths are in the follower's pixels, of about 0.45 mm.
RAGGED_PX = 50
"""How much of each end of a rough line is followed again."""
RUN_UP_PX = 150
"""How much is followed again if that finds no tip."""
AT_EDGE_PX = 14
"""A line that starts this near the film's edge has no further to be followed back."""
FAN = np.array([(BEHIND_PX + 16, STRIP_PX[1] / 2 + aside) for aside in range(-14, 15, 4)])
"""Points across a strip, a little ahead of the line that it starts from."""
FULL_SUPPORT = 0.5
"""The segmenter's likelihood at which it fully agrees with the follower."""
FULL_TYPE_SUPPORT = 0.4
PLAIN_FROM = 0.55
"""A rough line ends where its chance of being of its type falls below this."""
SUPPORT_NEEDED = 0.3
SUPPORT_NEEDED_BACKWARDS = 0.9
UNSUPPORTED_PX = 50
"""How far the follower may go alone, if it then finds the tip or the film's edge."""
SURE_TIP_FROM = 0.35


class Completion:
    """Carries rough devices on to both of their ends, on one film. They lie in the pixels of its `maps`.

    The follower sees a strip of film, where a rib's edge or a lead looks much like a line. The
    segmenter knows those for what they are, so a trail is cut where it no longer sees anything.
    """

    def __init__(self, follower: LineFollower, film: Radiograph, maps: Maps) -> None:
        self.follower = follower
        self.pixels, self.fine = follower.image(film, maps.frame)
        self.maps = maps

    def __call__(self, rough: Device) -> Device:
        """`rough` from its entry to its end, with how it ends."""
        line = self.fine.to_frame(self._trimmed(rough))
        start = shortened(line, RAGGED_PX)
        forwards = self._followed(Trail(start, rough.type))
        run_up = shortened(line, RUN_UP_PX)
        if forwards.tip_chance < SURE_TIP_FROM and forwards.end != "leaves_film" and len(run_up) < len(start):
            # The rough line may have run on past the tip, or strayed.
            again = self._followed(Trail(run_up, rough.type))
            forwards = again if again.tip_chance >= SURE_TIP_FROM else forwards
        line = forwards.line
        if self._may_start_sooner(line):
            backwards = Trail(shortened(line[::-1], RAGGED_PX / 2), rough.type, backwards=True)
            line = self._followed(backwards).line[::-1]
        is_unsure = forwards.end == "tip" and forwards.tip_chance < SURE_TIP_FROM
        end = "lost" if is_unsure else forwards.end
        return replace(rough, centerline=self.fine.to_source(line), end=end)

    def _may_start_sooner(self, line: Array) -> bool:
        """Whether the segmenter sees anything in the fan behind the start of `line`."""
        if edge_margins(line[:1], self.pixels.shape) <= AT_EDGE_PX:
            return False
        fan = strip_ahead(line[::-1]).to_source(FAN)
        seen = values_at(self.maps.nearby, self.fine.to_source(fan)).max()
        return bool(seen >= SUPPORT_NEEDED_BACKWARDS * FULL_SUPPORT)

    def _trimmed(self, rough: Device) -> Array:
        """The rough line, less any piece of another type that was joined on past its end."""
        line = rough.centerline
        credit = np.cumsum(self.maps.type_at(rough.type, line) * values_at(self.maps.nearby, line) - PLAIN_FROM)
        return line[: max(int(credit.argmax()) + 1, len(line) // 2)]

    def _followed(self, start: Trail) -> Trail:
        trail = self.follower.follow(self.pixels, start, goes_on=lambda trail: self._cut(start, trail) is None)
        cut = self._cut(start, trail, is_finished=True)
        return trail if cut is None else replace(trail, line=cut, end="lost")

    def _support(self, trail: Trail, points: Array) -> Array:
        """How far the segmenter agrees at each point. Onwards, it must also see a line of this type."""
        support = np.minimum(values_at(self.maps.nearby, points) / FULL_SUPPORT, 1)
        if trail.backwards:
            return support
        return support * np.minimum(self.maps.type_at(trail.type, points) / FULL_TYPE_SUPPORT, 1)

    def _cut(self, start: Trail, trail: Trail, *, is_finished: bool = False) -> Array | None:
        """The line up to where the segmenter's support runs out, or None if it holds to the end."""
        added = resample(trail.line[len(start.line) - 1 :], 1.0)
        needed = SUPPORT_NEEDED_BACKWARDS if trail.backwards else SUPPORT_NEEDED
        credit = np.cumsum(self._support(trail, self.fine.to_source(added)) - needed)
        has_ended_well = trail.end == "leaves_film" or trail.tip_chance >= SURE_TIP_FROM
        allowed_px = UNSUPPORTED_PX if has_ended_well or not is_finished else 0
        if credit.max() - credit[-1] <= allowed_px * needed:
            return None
        return np.vstack([start.line, added[1 : credit.argmax() + 1]])
