"""What each of the page's edits does to a film's corrections."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from tubeseg.core.findings import Corrections, Device, End, Findings, tip_name
from tubeseg.core.geometry import Point, Spacing
from tubeseg.core.pipeline.correcting import ending_at
from tubeseg.core.plugins import installed
from tubeseg.core.reports import wording
from tubeseg.core.review import History
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import finite
from tubeseg.serve.review.landmarks import TITLES, tipped_type

EDGE_SHARE = 0.01  # a line that ends this near the film's edge leaves the film
OLDEST_YEARS = 130


def edited(history: History, model: Findings, shown: Findings, edit: Mapping[str, Any]) -> History:
    """The history after `edit`, which is an ``action`` with its arguments. `shown` is what the reviewer saw."""
    arguments = dict(edit)
    action = arguments.pop("action", None)
    if action == "undo":
        return history.undone()
    if action == "redo":
        return history.redone()
    if action == "revert":
        return history.after(None, model)

    if model.error or model.shape is None:
        raise TubesegError("this film was not read, so it has no result to correct")
    edits = Edits(history.corrections or Corrections(), shown)
    methods = {name: method for name, method in inspect.getmembers(edits, inspect.ismethod) if name[0] != "_"}
    try:
        corrections = methods[action](**arguments)
    except TubesegError:
        raise
    except KeyError, TypeError, ValueError:
        raise TubesegError("this edit is not understood") from None
    return history.after(corrections, model)


class Edits:
    """Each public method is an action, and returns the corrections after it."""

    def __init__(self, before: Corrections, shown: Findings) -> None:
        self.before = before
        self.shown = shown

    def accept(self) -> Corrections:
        return replace(self.before, accepted=True)

    def place_landmark(self, name: str, point: Any) -> Corrections:
        self._check_landmark(name)
        landmarks = {**_without(self.before.landmarks, name), name: self._on_film(point)}
        return replace(self.before, landmarks=landmarks, absent=self._absent_but(tipped_type(name)))

    def remove_landmark(self, name: str) -> Corrections:
        self._check_landmark(name)
        return replace(self.before, landmarks={**self.before.landmarks, name: None})

    def move_tip(self, id: str, point: Any) -> Corrections:
        device, tip = self._device(id), self._on_film(point)
        return self._with(replace(ending_at(device, tip), end=self._end_at(tip)))

    def set_end(self, id: str, end: End) -> Corrections:
        return self._with(replace(self._device(id), end=end))

    def set_type(self, id: str, type: str) -> Corrections:
        device = self._device(id)
        # Naming a line's type does not say that its end is a real tip.
        after = self._with(replace(device, type=self._known_type(type), end=device.end or "lost"))
        was_only_one = type != device.type and wording.device_type(device.type).site is not None
        return replace(after, absent=(*after.absent, device.type)) if was_only_one else after

    def draw_device(self, type: str, points: Any) -> Corrections:
        line = [self._on_film(point) for point in points]
        if len(set(line)) < 2:
            raise TubesegError("a line needs two points or more")
        new_id = next(name for name in (f"r{number}" for number in count(1)) if name not in self.before.devices)
        return self._with(Device(self._known_type(type), np.array(line), end=self._end_at(line[-1]), id=new_id))

    def delete_device(self, id: str) -> Corrections:
        self._device(id)
        return replace(self.before, devices={**self.before.devices, id: None})

    def no_tube(self) -> Corrections:
        tubes = {device.id: None for device in self.shown.devices if device.type == "ett" and device.id}
        return replace(
            self.before,
            landmarks=_without(self.before.landmarks, tip_name("ett")),
            devices={**self.before.devices, **tubes},
            absent=(*self._absent_but("ett"), "ett"),
        )

    def set_spacing(self, row_mm: float, col_mm: float) -> Corrections:
        return replace(self.before, spacing=Spacing(finite(row_mm), finite(col_mm)))

    def set_age(self, years: float) -> Corrections:
        if not 0 <= finite(years) <= OLDEST_YEARS:
            raise TubesegError(f"an age must be from 0 to {OLDEST_YEARS} years")
        return replace(self.before, age_years=finite(years))

    def set_fit(self, fit: bool) -> Corrections:
        return replace(self.before, fit=fit is True)

    def _with(self, device: Device) -> Corrections:
        """The corrections with `device` as the reviewer's last word, which outranks any tip placed before for it."""
        assert device.id
        types = installed().device_types
        shown = self.shown.device(device.id) or device
        sites = {types[name].site for name in (shown.type, device.type) if name in types} - {None}
        outranked = [tip_name(name) for name, kind in types.items() if kind.site in sites]
        return replace(
            self.before,
            landmarks=_without(self.before.landmarks, *outranked),
            devices={**_without(self.before.devices, device.id), device.id: device},
            absent=self._absent_but(device.type),
        )

    def _absent_but(self, device_type: str | None) -> tuple[str, ...]:
        return tuple(other for other in self.before.absent if other != device_type)

    def _device(self, device_id: str) -> Device:
        device = self.shown.device(device_id)
        if device is None:
            raise TubesegError("this film has no such line")
        return device

    def _check_landmark(self, name: str) -> None:
        if name not in TITLES and name not in self.shown.landmarks:
            raise TubesegError("there is no such landmark")

    def _known_type(self, name: str) -> str:
        return installed().get("device_types", name).name

    def _on_film(self, point: Any) -> Point:
        row, col = (round(finite(at), 2) for at in point)
        rows, cols = self.shown.shape or (0, 0)
        if not (0 <= row < rows and 0 <= col < cols):
            raise TubesegError("that point is outside the film")
        return Point(row, col)

    def _end_at(self, point: Point) -> End:
        shares = np.divide(point, self.shown.shape or 1)
        return "leaves_film" if shares.min() < EDGE_SHARE or shares.max() > 1 - EDGE_SHARE else "tip"


def _without(corrections: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Corrections are applied in order, so one that is made again is taken out and put last."""
    return {name: value for name, value in corrections.items() if name not in names}
