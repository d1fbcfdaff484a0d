"""Examples and loss for the catheter segmenter."""

from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.geometry import Array, Frame, draw_centerline, resample
from tubeseg.core.labels import Label
from tubeseg.core.plugins import installed
from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig
from tubeseg.detect.preprocessing import segmenter_channels
from tubeseg.detect.strips import draw_line, last_stretch
from tubeseg.detect.training.augment import OVERSAMPLING, degrade, random_fill, random_pose
from tubeseg.detect.training.films import Scene, TrainingFilms
from tubeseg.detect.training.losses import dice_loss, weighted_mean
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.task import Example

LINE_WIDTH_PX = 4
WINDOW_GRID_PX = 64
WHOLE_FILM_REDUCTION = 4
CLASS_WEIGHTS = (1.0, 1.5, 1.5)
BEYOND_LOST_PX = {"gastric": 160}
BEYOND_OTHER_LOST_PX = 60
WIDEST_DEVICE_MM = 11
PIXEL_MM = 0.75
# The channels of an example's masks. One for each type follows.
CATHETER, TEXT, UNKNOWN, TYPES = range(4)


def _weight(label: Label) -> float:
    if label.devices is None:
        return 0
    types = {device.type for device in label.devices}
    # These three are rare among the films, and are where lines are most often lost.
    has_abdomen = label.is_child and label.carina is None
    has_childs_tube = label.is_child and bool(types - {"venous"})
    has_gastric_tip = any(device.type == "gastric" and device.end == "tip" for device in label.devices)
    return 0.55 + 0.45 * len(types) + 4 * has_abdomen + 2 * has_childs_tube + has_gastric_tip


class SegmenterTask:
    """Whole traced films, each with a window for the finer scales, most often around a device."""

    kind = "segmenter"

    def __init__(self, labels: Sequence[Label], settings: Settings, config: SegmenterConfig) -> None:
        self.films = TrainingFilms(labels, settings, round(config.side_px * OVERSAMPLING), _weight)
        self.config, self.only_types = config, settings.only_types
        self.types = config.types or (UNKNOWN_TYPE,)
        self.side_px = WINDOW_GRID_PX * round(config.side_px / WINDOW_GRID_PX)
        self.window_px = min(WINDOW_GRID_PX * round(settings.crop_px / WINDOW_GRID_PX), self.side_px)

    def examples(self, rng: np.random.Generator) -> Iterator[Example]:
        scene = self.films.pick(rng)
        if self.only_types and rng.random() < 0.5:  # new types, beside those that they must not swallow
            others = rng.choice([name for name in self.types if name not in scene.label.taken_types], 2)
            scene = self.films.with_synthetic(rng, scene, [*self.only_types, *map(str, others)])
        elif rng.random() < (0.8 if scene.label.is_child else 0.45 if scene.label.devices else 0.75):
            scene = self.films.with_synthetic(rng, scene)
        while True:
            yield self._example(rng, scene)

    def _example(self, rng: np.random.Generator, scene: Scene) -> Example:
        pose = random_pose(rng, scene.pixels.shape[:2], 1 / OVERSAMPLING, mirror_share=0.08)
        spare = np.array(pose.shape) - self.side_px
        top, left = np.round(rng.uniform(np.minimum(spare, 0) - 8, np.maximum(spare, 0) + 8))
        whole = pose.crop(top, left, (self.side_px, self.side_px))
        corner = self._window(rng, scene.label, whole)
        window = whole.crop(corner[0], corner[1], (self.window_px, self.window_px))
        # Films are framed in many ways, so the position is only roughly what it would be in use.
        extent = pose.shape * rng.uniform(0.85, 1.15, 2)
        origin = (pose.shape - extent) / 2 + rng.normal(0, 22, 2) - (top, left)
        on_film = Frame.of(whole.shape).crop(origin[0], origin[1], (extent[0], extent[1]))
        pixels = degrade(rng, whole.apply(scene.pixels, fill=random_fill(rng)), losses=0.35)
        coarse_px = self.side_px // WHOLE_FILM_REDUCTION
        return {
            "image": segmenter_channels(pixels, self.config.preprocessing, on_film),
            "window": np.array([*corner, self.window_px]),
            "masks": self._masks(scene, window, LINE_WIDTH_PX),
            "whole_masks": self._masks(scene, whole.resize((coarse_px, coarse_px)), 1),
            "details": _details(scene, window),
        }

    def _window(self, rng: np.random.Generator, label: Label, whole: Frame) -> Array:
        """The top left corner of a window in `whole`."""
        centre = rng.uniform(0.1, 0.9, 2) * self.side_px
        if label.devices and rng.random() < 0.65:
            line = resample(label.devices[rng.integers(len(label.devices))].centerline, 10)
            centre = whole.to_frame(line[rng.integers(len(line))]) + rng.uniform(-0.25, 0.25, 2) * self.window_px
        corner = WINDOW_GRID_PX * np.round((centre - self.window_px / 2) / WINDOW_GRID_PX)
        return np.clip(corner, 0, self.side_px - self.window_px).astype(int)

    def _masks(self, scene: Scene, frame: Frame, width_px: int) -> Array:
        """(channels, rows, cols): where there is a catheter, text, no knowing, and each type."""
        masks = np.zeros((TYPES + len(self.types), *frame.shape), np.uint8)
        scale = frame.zoom * OVERSAMPLING
        for device in scene.label.devices or ():
            line = frame.to_frame(device.centerline)
            channel = TYPES + self.types.index(device.type if device.type in self.types else UNKNOWN_TYPE)
            draw_centerline(masks[channel], line, width_px=width_px)
            if device.end == "lost":
                _fill_beyond(masks[UNKNOWN], line, scale * BEYOND_LOST_PX.get(device.type, BEYOND_OTHER_LOST_PX))
        masks[CATHETER] = masks[TYPES:].max(axis=0)
        masks[UNKNOWN] &= 1 - masks[CATHETER]
        if scene.sample:
            masks[TEXT] = frame.apply(scene.sample.text_mask.view(np.uint8), fill=0)
        return masks

    def loss(self, network: nn.Module, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        windows = targets["window"].tolist() if self.window_px < self.side_px else None
        outputs = [logits.float() for logits in network(image, windows)]
        masks, total = targets["masks"].float(), image.new_zeros(())
        if self.config.detailed:
            total = _detail_loss(outputs.pop(), targets["details"], 1 - masks[:, UNKNOWN])
        if self.only_types:
            return self._type_loss(outputs[-1], _claims(masks, outputs[-1], LINE_WIDTH_PX))
        for coarseness, logits in enumerate(reversed(outputs)):
            if coarseness == 2:
                claims = _claims(targets["whole_masks"].float(), logits, 1)
            else:
                claims = _claims(masks, logits, LINE_WIDTH_PX)
            total = total + 0.3**coarseness * (_class_loss(logits, claims) + 2.5 * self._type_loss(logits, claims))
        return total

    def _type_loss(self, logits: Tensor, claims: Tensor) -> Tensor:
        learnt = [self.types.index(name) for name in self.only_types or self.config.types]
        if not learnt:
            return logits.new_zeros(())
        on_line = claims[:, CATHETER] > 0.3
        shares = claims[:, TYPES:].movedim(1, -1)[on_line] / claims[:, CATHETER][on_line][:, None]
        guesses = logits[:, len(CLASSES) :].movedim(1, -1)[on_line]
        losses = functional.binary_cross_entropy_with_logits(guesses, shares, reduction="none")[:, learnt]
        return losses.sum() / max(losses.numel(), 1)


def _fill_beyond(mask: Array, line: Array, reach_px: float) -> None:
    """Mark the fan ahead of a lost end, where the line may go on."""
    end = last_stretch(line, reach_px / 4)
    ahead = (end[-1] - end[0]) / max(np.hypot(*(end[-1] - end[0])), 1e-6)
    aside = np.array([-ahead[1], ahead[0]])
    fan = line[-1] + reach_px * np.array([(0, -0.06), (1, -0.4), (1, 0.4), (0, 0.06)]) @ np.stack([ahead, aside])
    cv2.fillConvexPoly(mask, np.round(fan[:, ::-1]).astype(np.int32), 1)


def _details(scene: Scene, frame: Frame) -> Array:
    """(3, rows, cols): the centrelines, the devices' whole width, and where that width is known.

    Only a synthetic device has an exact mask. Of a real one, the centreline is known, and how wide its type can be.
    """
    centerlines, body = np.zeros((2, *frame.shape), np.float32)
    near_real = np.zeros(frame.shape, np.uint8)
    devices = scene.label.devices or ()
    real_count = len(devices) - (len(scene.sample.devices) if scene.sample else 0)
    for number, device in enumerate(devices):
        line = frame.to_frame(device.centerline)
        np.maximum(centerlines, draw_line(frame.shape, line, 2), out=centerlines)
        if number < real_count:
            draw_centerline(near_real, line, width_px=_widest_px(device.type, frame))
    if real_count < len(devices):
        body = frame.apply(scene.sample.device_masks.any(0).astype(np.float32), fill=0)
    on_stripe = (centerlines > 0.99) & (near_real > 0)
    return np.stack([centerlines, np.maximum(body, on_stripe), (near_real == 0) | on_stripe], dtype=np.float32)


def _widest_px(device_type: str, frame: Frame) -> float:
    """The band that a real device must lie in. Its centreline may be a stripe in either of its walls."""
    kind = installed().device_types.get(device_type)
    width_mm = kind.width_mm if kind and device_type != UNKNOWN_TYPE else WIDEST_DEVICE_MM
    return 2 * width_mm / PIXEL_MM * frame.zoom * OVERSAMPLING


def _claims(masks: Tensor, logits: Tensor, width_px: int) -> Tensor:
    """`masks` on the cells of `logits`. A line that is thinner than a cell still claims it."""
    cell_px = masks.shape[2] // logits.shape[2]
    return (functional.avg_pool2d(masks, cell_px) * max(1, cell_px / width_px)).clamp(max=1)


def _class_loss(logits: Tensor, claims: Tensor) -> Tensor:
    catheter, known = claims[:, CATHETER], 1 - claims[:, UNKNOWN]
    text = claims[:, TEXT] * (1 - catheter)
    shares = torch.stack([(1 - catheter - text) * known, catheter, text], 1)
    log_chances = logits[:, : len(CLASSES)].log_softmax(1)
    wanted = shares * shares.new_tensor(CLASS_WEIGHTS)[:, None, None]
    cross_entropy = -(wanted * log_chances).sum() / wanted.sum()
    return 6 * cross_entropy + dice_loss((log_chances[:, 1].exp() * known)[:, None], (catheter * known)[:, None])


def _detail_loss(logits: Tensor, details: Tensor, known: Tensor) -> Tensor:
    wanted = details[:, :2]
    counted = known[:, None].repeat(1, 2, 1, 1)
    counted[:, 1] *= details[:, 2]
    losses = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return 6 * weighted_mean(losses, counted) + dice_loss(logits.sigmoid() * counted, wanted * counted)
