"""Draws recipes and renders them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tubeseg.core.devices import Anatomy, DeviceType
from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Point
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import UsageError
from tubeseg.synth import paper
from tubeseg.synth.background import estimate_anatomy
from tubeseg.synth.distractors import random_distractors
from tubeseg.synth.lettering import random_lettering
from tubeseg.synth.phantom import chest_phantom
from tubeseg.synth.recipe import Recipe, Stroke
from tubeseg.synth.sample import Sample

PRESETS = ("default", "paper")


@dataclass(frozen=True)
class Synthesizer:
    """Puts labelled catheters on radiographs.

    Parameters
    ----------
    preset
        ``"default"`` follows anatomy and physics. ``"paper"`` is the method of Yi et al.
    distractors
        Whether to add text and, by default, ECG leads, outside tubing and sternal wires.
    infant
        Force infant or adult sizes. By default the film's size or the patient's age decides.
    """

    preset: str = "default"
    distractors: bool = field(default=True, kw_only=True)
    infant: bool | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise UsageError(f"preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")

    def draw(
        self,
        background: Radiograph,
        *,
        rng: np.random.Generator,
        carina: Point | None = None,
        devices: Sequence[str | DeviceType] | None = None,
        exclude: Sequence[str] = (),
        options: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> Recipe:
        """Make every random choice for one sample.

        Parameters
        ----------
        carina
            Where it is on `background`. Without it, a typical position is used.
        devices
            One entry for each device to draw. By default, a random choice of at least one of the
            registered types that are not in `exclude`.
        options
            Keywords for a type's course, such as ``{"ett": {"distance_mm": 15}}``.
        """
        anatomy = estimate_anatomy(background, carina, infant=self.infant)
        if devices is None:
            devices = self._choose(rng, anatomy, exclude)
        kinds = [installed().get("device_types", kind) if isinstance(kind, str) else kind for kind in devices]
        if self.preset == "paper":
            strokes = [paper.paper_stroke(rng, kind.name, background.shape, anatomy.spacing) for kind in kinds]
        else:
            strokes = [_anatomical_stroke(rng, kind, anatomy, (options or {}).get(kind.name, {})) for kind in kinds]
            strokes += random_distractors(rng, anatomy) if self.distractors else []
        weights = paper.WEIGHTS if self.preset == "paper" else (0.25, 1.0)
        letter_count = rng.integers(0, 3) if self.distractors else 0
        return Recipe(
            shape=background.shape,
            spacing=anatomy.spacing,
            carina=anatomy.carina,
            strokes=tuple(strokes),
            letters=tuple(
                random_lettering(rng, background.shape, weight=rng.uniform(*weights)) for _ in range(letter_count)
            ),
            blend="paper" if self.preset == "paper" else "physical",
            seed=int(rng.integers(2**31)),
        )

    def render(self, recipe: Recipe, background: Radiograph) -> Sample:
        """Render `recipe`. Nothing here is random, and no plugin is needed."""
        return Sample(recipe, background)

    def __call__(self, background: Radiograph, *, rng: np.random.Generator, **choices: Any) -> Sample:
        """`draw` a recipe, with the same keywords, and `render` it."""
        return self.render(self.draw(background, rng=rng, **choices), background)

    def phantom(self, rng: np.random.Generator) -> tuple[Radiograph, Point]:
        """A chest phantom of this synthesizer's patient size, and its carina."""
        return chest_phantom(rng, infant=bool(self.infant))

    def _choose(self, rng: np.random.Generator, anatomy: Anatomy, exclude: Sequence[str]) -> list[DeviceType]:
        def share(kind: DeviceType) -> float:
            if self.preset == "paper":
                return 0.5 * (kind.name in paper.TYPES)
            return kind.infant_share if anatomy.is_infant else kind.adult_share

        allowed = [kind for kind in installed().device_types.values() if kind.name not in exclude and share(kind) > 0]
        by_site: dict[str, DeviceType] = {}
        while allowed and not by_site:
            for index in rng.permutation(len(allowed)):
                if rng.random() < share(kind := allowed[index]):
                    by_site.setdefault(kind.site or kind.name, kind)
        return list(by_site.values())


def _anatomical_stroke(
    rng: np.random.Generator, kind: DeviceType, anatomy: Anatomy, options: Mapping[str, Any]
) -> Stroke:
    course = kind.course(rng, anatomy, **options)
    return Stroke(
        kind=kind.name,
        is_device=True,
        points=tuple(anatomy.to_pixels(course.points_mm)),
        section=kind.cross_section(rng, anatomy),
        # A small patient scatters less, so the same tube stands out more.
        weight=rng.lognormal(0, 0.25) / anatomy.size**0.75,
        angle_deg=rng.uniform(0, 360),
        twist_deg_per_mm=rng.normal(0, 0.35) / anatomy.size,
        tip=course.tip,
        side_holes_mm=course.side_holes_mm,
        end_on=bool(course.end_on),
    )
