"""What is attached to a device and is not part of its label."""

import numpy as np

from tubeseg.core.devices import Anatomy, Course, CrossSection
from tubeseg.core.devices.courses.paths import cut, jitter
from tubeseg.core.geometry import Array
from tubeseg.synth.clutter.outside import valve
from tubeseg.synth.clutter.shapes import Item, direction, loop, oval, plate, tube, wire


def fitting_at(rng: np.random.Generator, anatomy: Anatomy, course: Course) -> list[Item]:
    """The fitting of `course`, if it has one."""
    path = np.asarray(course.points_mm, dtype=float)
    backwards = path[0] - path[1]
    angle = float(np.arctan2(backwards[1], backwards[0]))
    match course.fitting:
        case "valve":
            return valve(rng, anatomy)
        case "hub":
            return _hub(rng, anatomy, path[0], angle)
        case "port":
            return _port(rng, anatomy, path[0], angle)
        case "cord":
            stump = oval(cut(path, course.outside_mm + 20)[-1], rng.uniform(14, 30, 2), angle=rng.uniform(0, np.pi))
            return [plate("cord", anatomy, stump, rng.uniform(0, 0.25))]
    return []


def _hub(rng: np.random.Generator, anatomy: Anatomy, entry: Array, angle: float) -> list[Item]:
    """A plastic wedge with stitching wings, and a faint extension for each lumen."""
    attenuation = rng.uniform(0.15, 0.7)
    body = oval(entry + 9 * direction(angle), (10, rng.uniform(2.5, 4.5)), angle=angle, squareness=0.5)
    wings = oval(entry + 4 * direction(angle), (3, rng.uniform(6, 11)), angle=angle)
    items: list[Item] = [plate("hub", anatomy, body, attenuation), plate("hub", anatomy, wings, attenuation / 2)]
    section = CrossSection.french(rng.uniform(6, 9) * np.sqrt(anatomy.size), wall_attenuation=rng.uniform(0.08, 0.3))
    for _ in range(rng.integers(0, 3)):
        headings = angle + np.cumsum(rng.normal(0, (0.01, 0.2, 0.7, 0.7)))
        steps = [size * direction(heading) for size, heading in zip((18, 25, 40, 50), headings, strict=True)]
        items.append(tube("extension", anatomy, entry + np.cumsum(steps, axis=0), section))
    return items


def _port(rng: np.random.Generator, anatomy: Anatomy, entry: Array, angle: float) -> list[Item]:
    """A chamber of plastic or titanium under the skin."""
    radius = rng.uniform(10, 14)
    centre = entry + radius * direction(angle)
    body = jitter(rng, oval(centre, (radius, radius * rng.uniform(0.7, 1)), angle=angle), 0.2)
    return [
        plate("port", anatomy, body, rng.lognormal(0, 0.7)),
        tube("port", anatomy, loop(centre, radius * 0.6), wire(2, rng.uniform(0.2, 1))),
    ]
