"""The things that plugins register."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from numpy.random import Generator

    from tubeseg.core.films import Radiograph
    from tubeseg.core.findings import Assessment, Device, Findings
    from tubeseg.core.geometry import Array, Point


class Stage(Protocol):
    """One step of a pipeline. `needs` and `gives` name kinds of finding, such as ``"ett_tip"``."""

    name: str
    needs: tuple[str, ...]
    gives: tuple[str, ...]

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        """Return `findings` with this stage's added. It may be called from several threads."""


@dataclass(frozen=True)
class StageOptions:
    """What the user chose for a stage. `threads` is set only in processes that tubeseg owns."""

    weights: Path | None = None
    device: str = "cpu"
    calibration: Path | None = None
    threads: int | None = None


@dataclass(frozen=True, kw_only=True)
class StageSpec:
    """A stage that loads on use.

    `order` places it in the default pipeline (the built-ins are 10, 20 and 30); None leaves it
    out. `weights` is its default weights file; a stage without one accepts none.
    """

    name: str
    load: Callable[[StageOptions], Stage]
    needs: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    order: int | None = 100
    weights: Path | None = None


class PlacementRule(Protocol):
    """Judges one type of device. If it is a dataclass, its fields are limits that users can set."""

    @property
    def name(self) -> str:
        """The type of device that it judges."""

    def __call__(self, film: Radiograph, findings: Findings) -> Assessment | None:
        """Return the verdict, or None when there is nothing to say."""


@dataclass(frozen=True, kw_only=True)
class Writer:
    """An output of ``tubeseg analyze``.

    `film` is called with each film, its findings, the output folder and a file stem unique to the
    film, and returns the paths that it wrote, by kind. `run` is called with the folder once all
    results are in it. A `default` writer runs unasked.
    """

    name: str
    film: Callable[[Radiograph, Findings, Path, str], Mapping[str, Path]] | None = None
    run: Callable[[Path], None] | None = None
    default: bool = False


class SyntheticFilm(Protocol):
    """What training takes from a synthesizer."""

    @property
    def image(self) -> Array:
        """The background with everything drawn on it, from 0 to 1."""

    @property
    def text_mask(self) -> Array:
        """True on letters."""

    @property
    def devices(self) -> tuple[Device, ...]:
        """The devices drawn, each with its `end` and any `position`."""

    @property
    def device_masks(self) -> Array:
        """(devices, rows, cols), true across the full width of each device."""


class SynthesizerRole(Protocol):
    """Draws labelled devices on films."""

    def __call__(
        self,
        background: Radiograph,
        *,
        rng: Generator,
        carina: Point | None = None,
        landmarks: Mapping[str, Point] | None = None,
        devices: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        options: Mapping[str, Mapping[str, object]] | None = None,
    ) -> SyntheticFilm:
        """Draw the named `devices`, or a random choice of the types not in `exclude`.

        They are fitted to `carina` and `landmarks`. `options` are keywords for each type's course.
        """

    def phantom(self, rng: Generator) -> tuple[Radiograph, Point]:
        """Return a background that needs no data, and its carina."""

    def labelled_phantom(
        self, rng: Generator, *, infant: bool | None = None, size_px: int = 512
    ) -> tuple[Radiograph, Point, Mapping[str, Point]]:
        """Return an adult's or a newborn's phantom, its carina and its other landmarks."""


@dataclass(frozen=True, kw_only=True)
class SynthesizerSpec:
    """A synthesizer that loads on use."""

    name: str
    load: Callable[[], SynthesizerRole]
