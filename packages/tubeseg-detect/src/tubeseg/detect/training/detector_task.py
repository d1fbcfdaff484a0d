"""Examples and loss for the landmark detector."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert, box_iou, sigmoid_focal_loss

from tubeseg.core.geometry import Frame, Point, draw_centerline
from tubeseg.core.labels import Label
from tubeseg.detect.configs.detector import COURSE_STRIDE, COURSES, DetectorConfig
from tubeseg.detect.networks.retinanet import RetinaNet, encode
from tubeseg.detect.preprocessing import filter_channels
from tubeseg.detect.training.augment import OVERSAMPLING, degrade, random_fill, random_pose
from tubeseg.detect.training.films import Scene, TrainingFilms
from tubeseg.detect.training.losses import dice_loss
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.task import Example

BOX_MM = 40
GROUP_SHARES = {"ett": 0.23, "tracheostomy": 0.14, "gastric": 0.13, "other": 0.5}
SYNTHETIC_SHARES = {"ett": 0.15, "tracheostomy": 0.45, "gastric": 0.3, "other": 0.62}
CARINA_TRUST = {1: 0.65, 2: 1.2, 3: 1.6}
"""How much a carina's position counts, by its label's confidence: estimated, inferred or seen."""
NOWHERE = (-1e4, -1e4)


def _group(label: Label) -> str:
    if label.airway_tube in ("ett", "tracheostomy"):
        return str(label.airway_tube)
    return "gastric" if any(device.type == "gastric" for device in label.devices or ()) else "other"


def _landmarks(label: Label) -> list[tuple[Point | None, bool]]:
    """Each of `LANDMARKS`: its position, and whether the labels settle where it is or that it is absent."""
    stoma_tube = next((device.tip for device in label.devices or () if device.type == "tracheostomy"), None)
    return [
        (label.ett_tip, label.ett_tip is not None or label.airway_tube in ("none", "tracheostomy")),
        (label.carina, label.carina is not None),
        (stoma_tube, stoma_tube is not None or label.airway_tube in ("none", "ett")),
    ]


class DetectorTask:
    """Crops around the airway, with real tubes and their look-alikes drawn more often than they occur."""

    kind = "detector"

    def __init__(self, labels: Sequence[Label], settings: Settings, config: DetectorConfig) -> None:
        counts = Counter(map(_group, labels))

        def weight(label: Label) -> float:
            useful = label.ett_tip or label.carina or label.airway_tube == "none"
            return GROUP_SHARES[_group(label)] / counts[_group(label)] if useful else 0

        self.films = TrainingFilms(labels, settings, round(config.side_px * OVERSAMPLING), weight)
        self.config, self.crop = config, (settings.crop_px + 32, settings.crop_px - 32)

    def examples(self, rng: np.random.Generator) -> Iterator[Example]:
        scene = self.films.pick(rng)
        if rng.random() < SYNTHETIC_SHARES[_group(scene.label)]:
            wants_ett = scene.label.airway_tube == "none" and rng.random() < 0.6
            scene = self.films.with_synthetic(
                rng, scene, ("ett", "gastric")[: rng.integers(1, 3)] if wants_ett else None
            )
        while True:
            yield self._example(rng, scene)

    def _example(self, rng: np.random.Generator, scene: Scene) -> Example:
        frame = self._framing(rng, scene)
        label = scene.label.moved(frame)
        box_px = BOX_MM / label.spacing.mm.mean() if label.spacing else self.config.anchor_px
        box_px = np.clip(box_px / self.config.anchor_px, 0.85, 1.2) * self.config.anchor_px
        marks = _landmarks(label)
        courses = np.zeros((len(COURSES), *self.crop), np.uint8)
        for device in label.devices or ():
            channel = COURSES.index(device.type if device.type in COURSES else "other")
            draw_centerline(courses[channel], device.centerline, width_px=7)
        carina_trust = CARINA_TRUST.get((label.columns.get("carina") or {}).get("confidence", 0), 1.0)
        return {
            "image": filter_channels(degrade(rng, frame.apply(scene.pixels, fill=random_fill(rng)))),
            "boxes": np.array([(*(point or NOWHERE), box_px, box_px) for point, _ in marks], np.float32),
            "known": np.array([known for _, known in marks]),
            "trust": np.array([1, carina_trust, 1], np.float32),
            "courses": courses,
            "traced": np.array(label.devices is not None),
        }

    def _framing(self, rng: np.random.Generator, scene: Scene) -> Frame:
        """A crop over the carina and the trachea above it, or now and then anywhere."""
        zoom = (0.8 if scene.label.is_child else 1) / OVERSAMPLING
        pose = random_pose(rng, scene.pixels.shape[:2], zoom, mirror_share=0.5)
        focus = scene.label.carina or scene.label.ett_tip
        if focus is None or rng.random() < 0.08:
            centre = rng.uniform(0.15, 0.85, 2) * pose.shape
        else:
            centre = pose.to_frame(focus) + rng.uniform((-0.36, -0.22), (0.06, 0.22)) * self.crop
        top, left = centre - np.array(self.crop) / 2
        return pose.crop(top, left, self.crop)

    def loss(self, network: RetinaNet, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        logits, offsets, courses = (output.float() for output in network(image))
        anchors = network.anchors(*logits.shape[2:]).to(logits.device)
        boxes = targets["boxes"]
        corners = (box_convert(some.reshape(-1, 4), "cxcywh", "xyxy") for some in (boxes, anchors))
        overlap = box_iou(*corners).reshape(logits.shape)
        positive = overlap >= 0.5
        counted = (positive | (overlap < 0.4)) & targets["known"][..., None, None]
        matches = positive.sum().clamp(min=len(image) * 4)
        focal = sigmoid_focal_loss(logits[counted], positive[counted].float(), alpha=0.5, reduction="sum")
        wanted = encode(boxes[:, :, None, None].expand(*logits.shape, 4), anchors)[positive]
        shifts = functional.smooth_l1_loss(offsets.movedim(2, -1)[positive], wanted, beta=0.1, reduction="none")
        shift = shifts.sum(1) @ targets["trust"][..., None, None].expand_as(positive)[positive]
        loss = (2 * focal + 0.7 * shift) / matches
        traced = targets["traced"]
        if traced.any():
            drawn = functional.avg_pool2d(targets["courses"][traced].float(), COURSE_STRIDE)
            loss = loss + 8 * functional.binary_cross_entropy_with_logits(courses[traced], drawn)
            loss = loss + dice_loss(courses[traced].sigmoid(), drawn)
        return loss
