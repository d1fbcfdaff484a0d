"""Examples and loss for the follower: strips along real and synthetic lines, most of them near an end."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, arc_lengths, resample
from tubeseg.core.labels import Label
from tubeseg.detect.configs.follower import BEHIND_PX, STRIDE, STRIP_PX, FollowerConfig
from tubeseg.detect.strips import draw_line, last_stretch, stretch_of, strip_ahead, strip_channels, strip_pixels
from tubeseg.detect.training.augment import degrade, log_uniform
from tubeseg.detect.training.films import Scene, TrainingFilms
from tubeseg.detect.training.losses import dice_loss
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.stripes import Stripe
from tubeseg.detect.training.task import Example

TYPE_WEIGHTS = {"ett": 3.0, "tracheostomy": 1.0, "gastric": 2.2, "venous": 1.0}
OTHER_TYPE_WEIGHT = 0.5
EMPTY_FILM_WEIGHT = 4.0
ETT_ALONE_SHARE = 0.8
"""Of the empty films. Real tubes with a gap are too few to teach that a stub may follow round a bend."""
STUB_SHARE = 0.35
"""Of those tubes, the ones that are given a stub on purpose. Some of the others have one too."""
SYNTHETIC_SHARE = 0.15
BACKWARDS_SHARE = 0.14
NEAR_END_SHARE = 0.6
BEND_STEP_PX = 24
STRAIGHT_RADIANS = 0.06
"""A straight step is drawn as often as one that turns this much."""
SHORTEST_PX = 50
AHEAD_PX = STRIP_PX[0] - BEHIND_PX
TIP_SPREAD_CELLS = 1.2
STRIPE_EDITS = {Stripe.with_gap: 0.3, Stripe.faded: 0.15, Stripe.with_false_stub: 0.12}
NO_TIP = (np.nan, np.nan)


def _type_weight(device: Device) -> float:
    return TYPE_WEIGHTS.get(device.type, OTHER_TYPE_WEIGHT)


class FollowerTask:
    """Each example marks a stretch of one line, as a rough trace would, and asks where that line goes."""

    kind = "follower"

    def __init__(self, labels: Sequence[Label], settings: Settings, config: FollowerConfig) -> None:
        def weight(label: Label) -> float:
            if label.devices:
                return sum(map(_type_weight, label.devices))
            return EMPTY_FILM_WEIGHT * (label.devices == () and settings.synthesizer is not None)

        self.films = TrainingFilms(labels, settings, config.side_px, weight)

    def examples(self, rng: np.random.Generator) -> Iterator[Example]:
        scene = self.films.pick(rng)
        real = scene.label.devices or ()
        if not real and "ett" not in scene.label.taken_types and rng.random() < ETT_ALONE_SHARE:
            options = {"ett": {"stub": True}} if rng.random() < STUB_SHARE and not scene.label.is_child else None
            scene = self.films.with_synthetic(rng, scene, ["ett"], options)
        elif not real or rng.random() < SYNTHETIC_SHARE:
            scene = self.films.with_synthetic(rng, scene)
        lines = [device for device in scene.label.devices or () if arc_lengths(device.centerline)[-1] > SHORTEST_PX]
        weights = np.array([_type_weight(device) for device in lines])
        while lines:
            device = lines[rng.choice(len(lines), p=weights / weights.sum())]
            yield self._example(rng, scene, device, is_real=any(device is other for other in real))

    def _example(self, rng: np.random.Generator, scene: Scene, device: Device, *, is_real: bool) -> Example:
        backwards = rng.random() < BACKWARDS_SHARE * (0.4 if device.type == "ett" else 1)
        line = device.centerline[::-1] if backwards else device.centerline
        length = arc_lengths(line)[-1]
        left_px = rng.uniform(3, AHEAD_PX) if rng.random() < NEAR_END_SHARE else _before_bend(rng, line)
        followed = max(length - max(left_px, 3), rng.uniform(20, 40))
        zoom = log_uniform(rng, 0.78, 1.25)
        behind = _roughened(rng, stretch_of(line, followed - 1.3 * BEHIND_PX, followed))
        frame = strip_ahead(behind, zoom=zoom, turn_deg=rng.normal(0, 5))
        frame = frame.mirror() if rng.random() < 0.5 else frame
        pixels = strip_pixels(scene.pixels, frame)

        course, ends_here = _within_strip(frame.to_frame(stretch_of(line, followed - BEHIND_PX / zoom + 4, length)))
        has_tip = ends_here and not backwards and device.end in ("tip", None)
        if has_tip and is_real and device.type == "ett" and Stripe.fits(pixels, course):
            pixels = _with_edited_stripe(rng, pixels, course)
        is_lost = ends_here and not backwards and device.end == "lost"
        return {
            "image": strip_channels(
                degrade(rng, pixels, losses=0.5, noise=0.011), frame.to_frame(behind), device.type, backwards=backwards
            ),
            "course": draw_line(STRIP_PX, course, 3),
            "known": _before_end(course) if is_lost else np.ones(STRIP_PX, bool),
            "tip": np.array(course[-1] if has_tip else NO_TIP, np.float32),
        }

    def loss(self, network: nn.Module, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        course, tip, no_tip = (output.float() for output in network(image))
        drawn = functional.avg_pool2d(targets["course"], STRIDE)
        known = targets["known"][:, ::STRIDE, ::STRIDE].float()
        course_loss = 12 * functional.binary_cross_entropy_with_logits(course, drawn, known)
        course_loss = course_loss + 2 * dice_loss((course.sigmoid() * known)[:, None], (drawn * known)[:, None])

        has_tip = targets["tip"][:, :1].isfinite()
        cells = (targets["tip"].nan_to_num() + 0.5) / STRIDE - 0.5
        grid = torch.cartesian_prod(*(torch.arange(side, device=tip.device) for side in tip.shape[1:]))
        blobs = (-((grid - cells[:, None]) ** 2).sum(-1) / (2 * TIP_SPREAD_CELLS**2)).softmax(-1)
        wanted = torch.cat([blobs * has_tip, ~has_tip], 1)
        log_chances = torch.cat([tip.flatten(1), no_tip], 1).log_softmax(1)
        return course_loss + functional.kl_div(log_chances, wanted, reduction="batchmean")


def _before_bend(rng: np.random.Generator, line: Array) -> float:
    """How far from its end to start on `line`. Lines are lost at their bends, so most starts have one ahead."""
    steps = np.diff(resample(line[::-1], BEND_STEP_PX), axis=0) @ np.array([1, 1j])
    weights = STRAIGHT_RADIANS + np.abs(np.angle(steps[1:] * steps[:-1].conj()))
    bend_px = (1 + rng.choice(len(weights), p=weights / weights.sum())) * np.abs(steps).mean()
    return float(bend_px + rng.uniform(-0.15, 0.6) * AHEAD_PX)


def _roughened(rng: np.random.Generator, line: Array) -> Array:
    """`line` as another network would have traced it: a little to one side, and a little bent."""
    error_px = 3.5 if rng.random() < 0.25 else 1.2
    points = resample(line, 16)
    first, last = rng.normal(0, error_px, (2, 2))
    return points + np.linspace(first, last, len(points)) + rng.normal(0, 0.4, points.shape)


def _within_strip(line: Array) -> tuple[Array, bool]:
    """`line` until it first runs out of the strip's sides or bottom, and whether it never does."""
    line = resample(line, 2)
    outside = (line[:, 0] > STRIP_PX[0] - 1) | (line[:, 1] < 0) | (line[:, 1] > STRIP_PX[1] - 1)
    leaves = np.flatnonzero(outside & (line[:, 0] > BEHIND_PX / 2))
    return (line[: max(int(leaves[0]), 1) + 1], False) if len(leaves) else (line, True)


def _before_end(line: Array) -> Array:
    """The pixels that are not ahead of the end of `line`. What lies beyond a lost end is unknown."""
    end = last_stretch(line, 16)
    rows, cols = np.indices(STRIP_PX, sparse=True)
    down, right = end[-1] - end[0]
    return (rows - line[-1, 0]) * down + (cols - line[-1, 1]) * right <= 0


def _with_edited_stripe(rng: np.random.Generator, pixels: Array, course: Array) -> Array:
    choice = rng.random()
    for edit, share in STRIPE_EDITS.items():
        if choice < share:
            return edit(Stripe(pixels, course), rng)
        choice -= share
    return pixels
