"""What a person or a model has marked on one film."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tubeseg.core.films import Radiograph, read_radiograph
from tubeseg.core.films.age import is_childs_age
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Frame, Point, Shape, Spacing
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import check_format, finite

FORMAT = 1
ANATOMY = ("right_dome", "left_dome", "hiatus", "cavoatrial")


@dataclass(frozen=True, kw_only=True)
class Label:
    """The labels of one film. None always means "not labelled", never "absent".

    Attributes
    ----------
    image, folder
        The film's path as the label file gives it, and the folder that it is relative to.
    airway_tube
        ``"ett"``, ``"tracheostomy"`` or ``"none"``. This, not `ett_tip`, says whether there is a tube.
    landmarks
        ``right_dome``, ``left_dome``, ``hiatus`` and ``cavoatrial``. One outside the film has no key.
    devices
        Every device on the film; empty if it has none.
    mask
        A picture in which catheter pixels are 1 (or 255), relative to `folder`.
    columns
        The record as it was read, for grouping by any of its keys. What it says of a point beyond
        its place, such as a carina's ``confidence``, is written back with that point.
    """

    image: str
    folder: Path = Path()
    split: str | None = None
    patient: str | None = None
    shape: Shape | None = None
    spacing: Spacing | None = None
    age_years: float | None = None
    airway_tube: str | None = None
    ett_tip: Point | None = None
    carina: Point | None = None
    landmarks: Mapping[str, Point] | None = None
    devices: tuple[Device, ...] | None = None
    mask: str | None = None
    columns: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if self.airway_tube not in ("ett", "tracheostomy", "none", None):
            raise TubesegError(f"airway_tube must be ett, tracheostomy, none or null, not {self.airway_tube!r}")
        if not isinstance(self.image, str) or not self.image:
            raise TubesegError(f"image must be a file name, not {self.image!r}")

    @property
    def is_child(self) -> bool:
        """Whether the patient is known to be under 16."""
        return is_childs_age(self.age_years)

    @property
    def points(self) -> dict[str, Point]:
        """Every labelled point by name: `ett_tip`, `carina` and the `landmarks`."""
        named = {"ett_tip": self.ett_tip, "carina": self.carina, **(self.landmarks or {})}
        return {name: point for name, point in named.items() if point is not None}

    @property
    def taken_types(self) -> tuple[str, ...]:
        """The types that must not be drawn on this film, because its airway may already hold a tube."""
        return () if self.airway_tube == "none" else ("ett", "tracheostomy")

    def moved(self, frame: Frame) -> Label:
        """These labels in `frame`'s pixels."""

        def move(point: Point) -> Point:
            return Point(*frame.to_frame(point).tolist())

        def move_device(device: Device) -> Device:
            width_px = device.width_px and device.width_px * frame.zoom
            return replace(device, centerline=frame.to_frame(device.centerline), width_px=width_px)

        return replace(
            self,
            shape=frame.shape,
            spacing=self.spacing and frame.spacing(self.spacing),
            ett_tip=self.ett_tip and move(self.ett_tip),
            carina=self.carina and move(self.carina),
            landmarks=self.landmarks and {name: move(point) for name, point in self.landmarks.items()},
            devices=self.devices and tuple(map(move_device, self.devices)),
            mask=None,
        )

    def with_devices(self, added: tuple[Device, ...]) -> Label:
        """These labels after more devices are drawn on the film. An untraced film stays untraced."""
        airway = airway_labels(added)
        return replace(
            self,
            devices=None if self.devices is None else self.devices + added,
            **({} if airway["airway_tube"] == "none" else airway),
        )

    def read_film(self) -> Radiograph:
        """Read the film, with this label's spacing and age where it has them."""
        with errors_from(self.folder / self.image):
            film = read_radiograph(self.folder / self.image, spacing=self.spacing, age_years=self.age_years)
            if self.shape not in (None, film.shape):
                raise TubesegError(f"the film is {film.shape} pixels but was labelled at {self.shape}")
        return film

    def to_dict(self) -> dict[str, Any]:
        """The line in a labels.jsonl."""
        as_read = self.columns.get("landmarks") or {}
        landmarks = {name: _point_record(point, as_read.get(name)) for name, point in (self.landmarks or {}).items()}
        return {
            "format": FORMAT,
            **self.columns,
            "image": self.image,
            "split": self.split,
            "patient": self.patient,
            "shape": self.shape and list(self.shape),
            "spacing_mm": self.spacing and self.spacing.mm.tolist(),
            "age_years": self.age_years,
            "airway_tube": self.airway_tube,
            "lines_seen": self.columns.get("lines_seen", None if self.devices is None else bool(self.devices)),
            "ett_tip": _point_record(self.ett_tip, self.columns.get("ett_tip")),
            "carina": _point_record(self.carina, self.columns.get("carina")),
            "landmarks": None if self.landmarks is None else landmarks,
            "devices": None if self.devices is None else [device.to_dict() for device in self.devices],
            "mask": self.mask,
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any], folder: Path) -> Label:
        """The inverse of `to_dict`. A record with no ``format`` is format 1."""
        check_format({"format": FORMAT, **record}, FORMAT)

        def optional(key: str, convert: Any) -> Any:
            return None if record.get(key) is None else convert(record[key])

        def path(name: Any) -> Any:
            return name.replace("\\", "/") if isinstance(name, str) else name

        devices = optional("devices", lambda found: tuple(map(Device.from_dict, found)))
        return cls(
            image=path(record["image"]),
            folder=folder,
            split=optional("split", str),
            patient=optional("patient", str),
            shape=optional("shape", lambda shape: (int(shape[0]), int(shape[1]))),
            spacing=optional("spacing_mm", Spacing.of),
            age_years=optional("age_years", finite),
            airway_tube=record.get("airway_tube"),
            ett_tip=optional("ett_tip", _point),
            carina=optional("carina", _point),
            landmarks=optional("landmarks", lambda marks: {name: _point(mark) for name, mark in marks.items() if mark}),
            devices=() if devices is None and record.get("lines_seen") is False else devices,
            mask=path(optional("mask", str)),
            columns=record,
        )


def _point(record: Mapping[str, Any]) -> Point:
    return Point(finite(record["row"]), finite(record["col"]))


def _point_record(point: Point | None, as_read: Any) -> dict[str, Any] | None:
    if point is None:
        return None
    notes = as_read if isinstance(as_read, Mapping) else {}
    return {**notes, **point._asdict()}


def airway_labels(devices: tuple[Device, ...]) -> dict[str, Any]:
    """The `airway_tube` and `ett_tip` that follow from a complete list of a film's devices."""
    tubes = {device.type: device for device in devices}
    if "ett" in tubes:
        tube = tubes["ett"]
        return {"airway_tube": "ett", "ett_tip": tube.tip if tube.end in (None, "tip") else None}
    return {"airway_tube": "tracheostomy" if "tracheostomy" in tubes else "none"}
