"""Examples and loss for the catheter segmenter."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.geometry import Array, Frame, draw_centerline, resample
from tubeseg.core.labels import Label
from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig
from tubeseg.detect.preprocessing import segmenter_channels
from tubeseg.detect.training.augment import degrade, paper_pose, random_fill, random_pose, with_abdomen
from tubeseg.detect.training.films import OVERSAMPLING, TrainingFilms
from tubeseg.detect.training.losses import dice_loss
from tubeseg.detect.training.settings import Settings

LINE_WIDTH_PX = 4
CLASS_WEIGHTS = {"default": (1.0, 1.5, 1.5), "paper": (1.0, 40.0, 80.0)}


class SegmenterTask:
    """Crops of traced films, most of them around a device. Untraced films are left out."""

    kind = "segmenter"

    def __init__(self, labels: Sequence[Label], settings: Settings, config: SegmenterConfig) -> None:
        def weight(label: Label) -> float:
            if label.devices is None:
                return 0
            return 0.6 + 0.4 * len({device.type for device in label.devices}) + 0.3 * label.is_child

        self.films = TrainingFilms(labels, settings, config.side_px, weight)
        self.config, self.settings = config, settings

    def example(self, rng: np.random.Generator) -> dict[str, Array]:
        side, is_paper = self.settings.crop_px, self.settings.recipe == "paper"
        scene = self.films.pick(rng)
        if scene.label.is_child and not (scene.label.devices or is_paper) and rng.random() < 0.6:
            scene = replace(scene, pixels=with_abdomen(rng, scene.pixels))
        on_empty_film = 1.0 if is_paper else 0.85 if scene.label.is_child else 0.55
        scene = self.films.furnish(rng, scene, 0.15 if scene.label.devices else on_empty_film)
        shape, devices = scene.pixels.shape[:2], scene.label.devices or ()
        zoom = (0.8 if scene.label.is_child else 1) / OVERSAMPLING
        pose = paper_pose(rng, shape, 1 / OVERSAMPLING) if is_paper else random_pose(rng, shape, zoom, mirror_share=0.1)
        centre = rng.uniform(0.1, 0.9, 2) * pose.shape
        if devices and rng.random() < 0.6:
            line = resample(devices[rng.integers(len(devices))].centerline, 10)
            centre = pose.to_frame(line[rng.integers(len(line))]) + rng.uniform(-0.35, 0.35, 2) * side
        slack = np.array(pose.shape) - side
        top, left = np.clip(centre - side / 2, np.minimum(slack, 0) - 12, np.maximum(slack, 0) + 12)
        frame = pose.crop(top, left, (side, side))

        pixels = frame.apply(scene.pixels, fill=0 if is_paper else random_fill(rng))
        # Films are framed in many ways, so the position is only roughly what it would be at inference.
        extent = self.config.side_px * rng.uniform(0.85, 1.15, 2) * np.divide(shape, np.sqrt(np.prod(shape)))
        corner = (pose.shape - extent) / 2 + rng.normal(0, 30, 2) - (top, left)
        on_film = Frame.of(frame.shape).crop(corner[0], corner[1], (extent[0], extent[1]))
        types = self.config.types or (UNKNOWN_TYPE,)
        lines = np.zeros((len(types), side, side), np.uint8)
        for device in devices:
            channel = types.index(device.type if device.type in types else UNKNOWN_TYPE)
            draw_centerline(lines[channel], frame.to_frame(device.centerline), width_px=LINE_WIDTH_PX)
        text = (
            np.zeros((side, side), np.uint8) if scene.text is None else frame.apply(scene.text.view(np.uint8), fill=0)
        )
        return {
            "image": segmenter_channels(
                pixels if is_paper else degrade(rng, pixels, losses=0.35), self.config.preprocessing, on_film
            ),
            "masks": np.dstack([lines.max(axis=0), text, *lines]),
        }

    def loss(self, network: nn.Module, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        is_paper, outputs = self.settings.recipe == "paper", network(image)
        weights = torch.tensor(CLASS_WEIGHTS[self.settings.recipe], device=image.device)
        masks, total = targets["masks"].permute(0, 3, 1, 2).float(), image.new_zeros(())
        for coarseness, logits in enumerate(reversed(outputs)):
            masks = functional.avg_pool2d(masks, masks.shape[2] // logits.shape[2])
            # A line thinner than a coarse cell still claims the cell.
            claims = (masks * max(1, image.shape[2] / logits.shape[2] / LINE_WIDTH_PX)).clamp(max=1)
            catheter, text = claims[:, :1], claims[:, 1:2] * (1 - claims[:, :1])
            log_chances = logits[:, : len(CLASSES)].log_softmax(1)
            wanted = torch.cat([1 - catheter - text, catheter, text], 1) * weights[:, None, None]
            loss = -(wanted * log_chances).sum() / wanted.sum()
            if not is_paper:
                loss = 6 * loss + dice_loss(log_chances[:, 1:2].exp(), catheter)
            if self.config.types and (on_line := catheter[:, 0] > 0.3).any():
                shares = claims[:, 2:].movedim(1, -1)[on_line] / catheter.movedim(1, -1)[on_line]
                guesses = logits[:, len(CLASSES) :].movedim(1, -1)[on_line]
                loss = loss + 2.5 * functional.binary_cross_entropy_with_logits(guesses, shares)
            total = total + loss * (1 if is_paper else 0.3**coarseness)
        return total
