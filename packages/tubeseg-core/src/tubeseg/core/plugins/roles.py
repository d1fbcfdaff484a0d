"""The things that plugins register."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

if TYPE_CHECKING:
    from numpy.random import Generator

    from tubeseg.core.films import Radiograph
    from tubeseg.core.findings import Assessment, Device, Findings, Verdict
    from tubeseg.core.geometry import Array, Point


class Stage(Protocol):
    """Says what it sees on a film. `needs` and `gives` name kinds of finding, such as ``"ett_tip"``.

    It may also have the `includes` of a `StageSpec`, as names or as stages.
    """

    @property
    def name(self) -> str:
        """What its evidence, landmarks and devices are marked with."""

    @property
    def needs(self) -> tuple[str, ...]:
        """What it reads from earlier stages. It may change or remove only these."""

    @property
    def gives(self) -> tuple[str, ...]:
        """What it adds. A stage that gives ``"view"`` runs first."""

    def run(self, film: "Radiograph", findings: "Findings") -> "Findings":
        """Return `findings` with this stage's added. It may be called from several threads."""


@dataclass(frozen=True)
class StageOptions:
    """What the user chose for a stage. `threads` is set only in processes that tubeseg owns.

    `shared_weights` has a file for each name in the spec's, and `type_weights` one for each
    device type that brings its own.
    """

    weights: Path | None = None
    device: str = "cpu"
    calibration: Path | None = None
    threads: int | None = None
    shared_weights: Mapping[str, Path] = field(default_factory=dict)
    type_weights: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class StageSpec:
    """A stage that loads on use.

    Attributes
    ----------
    order
        Its place in the default pipeline (the built-ins are 0, 10, 20 and 30). None leaves it out.
    weights
        Its default weights file. A stage without one accepts none.
    shared_weights
        Further default files, by the names that ``--weights`` knows them by. Stages may share a name.
    includes
        The stages that run whenever this one does, such as ``"view"``.
    types
        Says which device types it would find with these options, without loading it.
    runs_type_weights
        Whether it runs the weights that device types bring.
    """

    name: str
    load: Callable[[StageOptions], Stage]
    needs: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    order: int | None = 100
    weights: Path | None = None
    shared_weights: Mapping[str, Path] = field(default_factory=dict)
    includes: tuple[str, ...] = ()
    types: Callable[[StageOptions], Iterable[str]] | None = None
    runs_type_weights: bool = False


class DeviceRule(ABC):
    """Judges each device of one type. If it is a dataclass, its fields are limits that users can set.

    It is never asked about an unfit film. Whatever it needs and lacks, and any error that it
    raises, makes that device ``indeterminate``.

    Attributes
    ----------
    name
        The type of device that it judges.
    verdicts
        All that it can say, besides ``indeterminate``.
    needs
        The landmarks that it reads.
    needs_spacing
        Whether it reads `Findings.spacing`.
    needs_tip
        Whether ``good`` needs the device's real tip to have been seen.
    judges_children
        Whether it allows for a child's size. If not, a child's device is ``indeterminate``.
    title
        What it judges, in reports. By default, the device type's title.
    """

    name: ClassVar[str]
    verdicts: "ClassVar[tuple[Verdict, ...]]"
    needs: ClassVar[tuple[str, ...]] = ()
    needs_spacing: ClassVar[bool] = True
    needs_tip: ClassVar[bool] = True
    judges_children: ClassVar[bool] = False
    title: ClassVar[str | None] = None

    @abstractmethod
    def judge(self, device: "Device", findings: "Findings") -> "Assessment":
        """Return the verdict on one device."""

    def judge_untraced(self, findings: "Findings") -> "Assessment | None":
        """Return the verdict on a film that lists no such device, or None when there is nothing to say."""
        return None


class PlacementRule(Protocol):
    """Judges all devices of one type together, and may read the pixels. Most rules are simpler as a `DeviceRule`.

    If it is a dataclass, its fields are limits that users can set. It may have a `DeviceRule`'s
    `verdicts`, `judges_children` and `title`.
    """

    @property
    def name(self) -> str:
        """The type of device that it judges."""

    def __call__(self, film: "Radiograph", findings: "Findings") -> "Assessment | None":
        """Return the verdict, or None when there is nothing to say."""


Rule = DeviceRule | PlacementRule


@dataclass(frozen=True, kw_only=True)
class Writer:
    """An output of ``tubeseg analyze``.

    `film` is called with each film, its findings, the output folder and a file stem unique to the
    film, and returns the paths that it wrote, by kind. `run` is called with the folder once all
    results are in it. A `default` writer runs unasked.
    """

    name: str
    film: "Callable[[Radiograph, Findings, Path, str], Mapping[str, Path]] | None" = None
    run: Callable[[Path], None] | None = None
    default: bool = False


class SyntheticFilm(Protocol):
    """What training takes from a synthesizer."""

    @property
    def image(self) -> "Array":
        """The background with everything drawn on it, from 0 to 1."""

    @property
    def text_mask(self) -> "Array":
        """True on letters."""

    @property
    def devices(self) -> "tuple[Device, ...]":
        """The devices drawn, each with its `end` and any `position`."""

    @property
    def device_masks(self) -> "Array":
        """(devices, rows, cols), true across the full width of each device."""


class SynthesizerRole(Protocol):
    """Draws labelled devices on films."""

    def __call__(
        self,
        background: "Radiograph",
        *,
        rng: "Generator",
        carina: "Point | None" = None,
        landmarks: "Mapping[str, Point] | None" = None,
        devices: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        options: Mapping[str, Mapping[str, object]] | None = None,
        contrast: float = 1.0,
    ) -> SyntheticFilm:
        """Draw the named `devices`, or a random choice of the types not in `exclude`.

        They are fitted to `carina` and `landmarks`. `options` are keywords for each type's course,
        and `contrast` scales how much they stand out.
        """

    def phantom(self, rng: "Generator") -> "tuple[Radiograph, Point]":
        """Return a background that needs no data, and its carina."""

    def labelled_phantom(
        self, rng: "Generator", *, infant: bool | None = None, size_px: int = 512
    ) -> "tuple[Radiograph, Point, Mapping[str, Point]]":
        """Return an adult's or a newborn's phantom, its carina and its other landmarks."""


@dataclass(frozen=True, kw_only=True)
class SynthesizerSpec:
    """A synthesizer that loads on use."""

    name: str
    load: Callable[[], SynthesizerRole]
