"""Turns a device type into a stroke on one patient."""

import inspect
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tubeseg.core.devices import Anatomy, Course, DeviceType
from tubeseg.core.geometry import arc_lengths
from tubeseg.core.support.errors import UsageError
from tubeseg.synth.recipe import Stroke


def check_options(kind: DeviceType, options: Mapping[str, object]) -> None:
    """Refuse any of `options` that the course of `kind` does not take."""
    if not isinstance(options, Mapping):
        raise UsageError(f"the options of {kind.name} must be a mapping of names to values, not {options!r}")
    parameters = list(inspect.signature(kind.course).parameters.values())[2:]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    names = [parameter.name for parameter in parameters]
    for name in options:
        if name not in names:
            raise UsageError(f"{kind.name} has no option {name!r}; it has {', '.join(names) or 'none'}")


def device_stroke(rng: np.random.Generator, kind: DeviceType, anatomy: Anatomy, course: Course) -> Stroke:
    """A device of a random build along `course`."""
    angle_deg, twist = rng.uniform(0, 360), rng.normal(0, 0.35) / anatomy.size
    if course.markings.coils_mm:  # a wire-reinforced tube is traced along its middle
        angle_deg, twist = rng.uniform(65, 115), 0.0
    stroke = Stroke(
        kind=kind.name,
        is_device=True,
        points=tuple(anatomy.to_pixels(course.points_mm)),
        section=kind.cross_section(rng, anatomy),
        weight=rng.lognormal(0, 0.25),
        motion_mm=rng.uniform(0.15, 0.55) * anatomy.size if rng.random() < 0.25 else 0.0,
        angle_deg=angle_deg,
        twist_deg_per_mm=twist,
        tip=course.tip,
        side_holes_mm=course.side_holes_mm,
        end_on=bool(course.end_on),
        markings=course.markings,
        position=course.position,
        outside_mm=course.outside_mm * anatomy.size,
    )
    return _labelled_from_last_entry(stroke, anatomy)


def _labelled_from_last_entry(stroke: Stroke, anatomy: Anatomy) -> Stroke:
    """If `stroke` dips off the film and returns, label only what follows, so that no label runs along the edge."""
    if anatomy.shape is None:
        return stroke
    path = np.array(stroke.points)
    on_film = ((path >= 0) & (path <= np.array(anatomy.shape) - 1)).all(axis=1)
    entries = np.flatnonzero(~on_film[:-1] & on_film[1:])
    if not len(entries):
        return stroke
    along_mm = arc_lengths(path * anatomy.spacing.mm)
    last_entry = entries[-1]
    if on_film[last_entry:].sum() < on_film[:last_entry].sum() / 4:
        return stroke
    return replace(stroke, outside_mm=max(stroke.outside_mm, float(along_mm[last_entry])))
