"""From the segmenter's maps to devices: one for each physical line, of one type, from its entry to its end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE, DeviceType
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, from_entry, resample, simplify
from tubeseg.detect.linking.chains import chains
from tubeseg.detect.linking.confidence import as_a_whole, clarity
from tubeseg.detect.linking.cutoffs import Cutoffs
from tubeseg.detect.linking.maps import Maps, values_at
from tubeseg.detect.linking.resuming import next_piece, runs_back_into

SHORTEST_SEED_PX = 18
SHORTEST_PX = 35
FAR_END_PX = 70
DENIED_BELOW = 0.2
CLAIM_WIDTH_PX = 5
MOSTLY = 0.6
NAMED_FROM = 0.5
OVERLAP_FROM = 0.75
MOST_SEEDS = 14
MOST_RESUMPTIONS = 3
SAME_TIP_PX = 6
SEED_FROM = 0.85
"""The share of its type's cut-off that a rough line must reach to be worth following."""


@dataclass(frozen=True)
class Linker:
    """Turns one film's `maps` into devices, in the maps' pixels. `complete` follows a rough one to its ends."""

    maps: Maps
    device_types: Mapping[str, DeviceType]
    cutoffs: Cutoffs
    complete: Callable[[Device], Device]

    def devices(self) -> list[Device]:
        """Plainest first. Each rough line is followed unless an earlier device already accounts for it."""
        devices: list[Device] = []
        claimed = np.zeros(self.maps.frame.shape, np.uint8)
        seeds = [line for line in chains(self.maps, self._arching_types()) if len(line) >= SHORTEST_SEED_PX]
        for chain in seeds[:MOST_SEEDS]:
            rough = self._seed(chain, claimed)
            if rough is None or self._site_is_taken(rough, devices):
                continue
            device = self._completed(rough)
            if self._is_new(device, claimed) and self._is_sure(device) and not self._site_is_taken(device, devices):
                _claim(device, claimed)
                device = self._to_its_last_piece(device, seeds, claimed)
                end = "lost" if _borrows_tip(device, devices) else device.end
                devices.append(replace(device, centerline=_smoothed(device.centerline), end=end))
        return devices

    def _arching_types(self) -> list[str]:
        """Those that come in from the side. Lines of no known type are left out, as two drains meet at the apex."""
        return [name for name in self.maps.type_names if name != UNKNOWN_TYPE and self._type(name).entry == "outside"]

    def _to_its_last_piece(self, device: Device, seeds: list[Array], claimed: Array) -> Device:
        """`device`, with any pieces that lie beyond its end, which are then `claimed` too."""
        kind = self._type(device.type)
        if kind.site or kind.entry == "outside":  # beyond such a line's end there is more often a second one
            return device
        for _ in range(MOST_RESUMPTIONS):
            piece = next_piece(device, seeds, claimed, self.maps)
            if piece is None:
                break
            followed = self.complete(replace(device, centerline=piece))
            onwards = resample(followed.centerline, 1.0)
            onwards = onwards[np.hypot(*(onwards - piece[0]).T).argmin() :]
            if runs_back_into(onwards, device.centerline):
                break
            _claim(replace(device, centerline=piece), claimed)
            line = resample(np.vstack([device.centerline, onwards]), 1.0)
            device = replace(device, centerline=line, end=followed.end)
            _claim(device, claimed)
        return device

    def _seed(self, chain: Array, claimed: Array) -> Device | None:
        """The part of `chain` that is worth following, if any is."""
        rough = self._typed(chain)
        free = _longest_run(chain, values_at(claimed, chain) == 0)
        if len(free) <= (1 - MOSTLY) * len(chain) and not self._may_overlap(rough):
            if len(free) < SHORTEST_SEED_PX:
                return None
            rough = self._typed(free)
        return rough if rough.confidence >= SEED_FROM * self.cutoffs.least(rough.type) else None

    def _is_new(self, device: Device, claimed: Array) -> bool:
        is_free = values_at(claimed, device.centerline) == 0
        is_mostly_free = is_free.sum() >= max(0.7 * SHORTEST_PX, (1 - MOSTLY) * len(is_free))
        ends_alone = is_free[-FAR_END_PX:].sum() >= 0.9 * FAR_END_PX
        return bool(is_mostly_free or ends_alone) or self._may_overlap(device)

    def _may_overlap(self, device: Device) -> bool:
        """A gastric tube can lie behind an airway tube for all of its length."""
        return self._type(device.type).site is not None and device.confidence >= OVERLAP_FROM

    def _is_sure(self, device: Device) -> bool:
        return device.confidence >= self.cutoffs.least(device.type) and len(device.centerline) >= SHORTEST_PX

    def _completed(self, rough: Device) -> Device:
        """`rough`, followed. Its whole course then names its type, and a new type is followed afresh."""
        followed = self.complete(rough)
        typed = self._typed(resample(followed.centerline, 1.0))
        if typed.type != rough.type:
            followed = self.complete(typed)
        line = resample(followed.centerline, 1.0)
        followed = replace(followed, centerline=line, confidence=self._confidence(line, followed.type))
        if self._type(followed.type).site:  # such a tube is short by nature
            return followed
        return replace(followed, confidence=as_a_whole(self.maps, followed))

    def _typed(self, line: Array) -> Device:
        """`line` as the device that it looks most like, from entry to end.

        In the neck one tube is like another. So one whose far end is plainly not of that type takes its far end's.
        """
        name = _likeliest(self._shares(line))
        line = from_entry(line, self._type(name).entry, self.maps.frame.shape)
        far_end = self._shares(line[-FAR_END_PX:])
        if far_end[name] < DENIED_BELOW and self._type(_likeliest(far_end)).entry == self._type(name).entry:
            name = _likeliest(far_end)
        return Device(name, line, self._confidence(line, name))

    def _shares(self, line: Array) -> dict[str, float]:
        """How much of what is seen of `line` looks like each type."""
        seen = values_at(self.maps.likelihood, line)
        shares = values_at(self.maps.types, line) @ seen / max(seen.sum(), 1e-6)
        return dict(zip(self.maps.type_names, shares, strict=True))

    def _confidence(self, line: Array, name: str) -> float:
        alike = [other for other in self.maps.type_names if self._type(other).entry == self._type(name).entry]
        return clarity(self.maps, line, name, alike)

    def _site_is_taken(self, device: Device, others: list[Device]) -> bool:
        site = self._type(device.type).site
        return site is not None and any(self._type(other.type).site == site for other in others)

    def _type(self, name: str) -> DeviceType:
        return self.device_types.get(name, self.device_types[UNKNOWN_TYPE])


def _claim(device: Device, claimed: Array) -> None:
    cv2.polylines(claimed, [np.rint(device.centerline[:, ::-1]).astype(np.int32)], False, 1, CLAIM_WIDTH_PX)


def _borrows_tip(device: Device, earlier: list[Device]) -> bool:
    """Whether it ran into a plainer line of its type, and was followed to that one's tip. Its own was not seen."""
    tips = [other.centerline[-1] for other in earlier if other.type == device.type and other.end == "tip"]
    return device.end == "tip" and any(np.hypot(*(device.centerline[-1] - tip)) < SAME_TIP_PX for tip in tips)


def _likeliest(shares: Mapping[str, float]) -> str:
    named = {name: share for name, share in shares.items() if name != UNKNOWN_TYPE and share >= NAMED_FROM}
    candidates = named or shares
    return max(candidates, key=candidates.__getitem__)


def _longest_run(line: Array, wanted: Array) -> Array:
    starts, stops = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts):
        return line[:0]
    longest = (stops - starts).argmax()
    return line[starts[longest] : stops[longest]]


def _smoothed(line: Array) -> Array:
    smooth = cv2.blur(line, (1, 7), borderType=cv2.BORDER_REPLICATE)
    return simplify(np.vstack([line[:1], smooth[3:-3], line[-1:]]), 0.5)
