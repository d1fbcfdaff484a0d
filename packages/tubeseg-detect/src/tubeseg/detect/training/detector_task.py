"""Examples and loss for the landmark detector."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert, box_iou, sigmoid_focal_loss

from tubeseg.core.geometry import Array, Point, draw_centerline
from tubeseg.core.labels import Label
from tubeseg.detect.configs.detector import COURSE_STRIDE, COURSES, DetectorConfig
from tubeseg.detect.networks.retinanet import RetinaNet, encode
from tubeseg.detect.preprocessing import filter_channels
from tubeseg.detect.training.augment import degrade, random_fill, random_pose
from tubeseg.detect.training.films import OVERSAMPLING, TrainingFilms
from tubeseg.detect.training.losses import dice_loss
from tubeseg.detect.training.settings import Settings

BOX_MM = 40
GROUP_SHARES = {"ett": 0.27, "tracheostomy": 0.07, "gastric": 0.1, "other": 0.56}
SYNTHETIC_SHARES = {"ett": 0.15, "tracheostomy": 0.25, "gastric": 0.3, "other": 0.8}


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

        self.films = TrainingFilms(labels, settings, config.side_px, weight)
        self.config, self.crop = config, (settings.crop_px + 32, settings.crop_px - 32)

    def example(self, rng: np.random.Generator) -> dict[str, Array]:
        scene = self.films.pick(rng)
        has_room = scene.label.airway_tube == "none" and rng.random() < 0.4
        devices = ("ett", "gastric")[: rng.integers(1, 3)] if has_room else None
        scene = self.films.furnish(rng, scene, SYNTHETIC_SHARES[_group(scene.label)], devices)
        zoom = (0.8 if scene.label.is_child else 1) / OVERSAMPLING
        frame = random_pose(rng, scene.pixels.shape[:2], zoom, mirror_share=0.5)
        focus = scene.label.carina or scene.label.ett_tip
        if focus is None or rng.random() < 0.1:
            centre = rng.uniform(0.15, 0.85, 2) * frame.shape
        else:
            centre = frame.to_frame(focus) + rng.uniform((-0.36, -0.27), (0.12, 0.27)) * self.crop
        top, left = centre - np.array(self.crop) / 2
        frame = frame.crop(top, left, self.crop)
        label = scene.label.moved(frame)

        box_px = BOX_MM / label.spacing.mm.mean() if label.spacing else self.config.anchor_px
        box_px = np.clip(box_px / self.config.anchor_px, 0.85, 1.2) * self.config.anchor_px
        marks = _landmarks(label)
        courses = np.zeros((len(COURSES), *self.crop), np.uint8)
        for device in label.devices or ():
            channel = COURSES.index(device.type if device.type in COURSES else "other")
            draw_centerline(courses[channel], device.centerline, width_px=7)
        return {
            "image": filter_channels(degrade(rng, frame.apply(scene.pixels, fill=random_fill(rng)))),
            "boxes": np.array([(*(point or (-1e4, -1e4)), box_px, box_px) for point, _ in marks], np.float32),
            "known": np.array([known for _, known in marks]),
            "courses": courses,
            "traced": np.array(label.devices is not None),
        }

    def loss(self, network: RetinaNet, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        logits, offsets, courses = network(image)
        anchors = network.anchors(*logits.shape[2:]).to(logits.device)
        boxes = targets["boxes"]
        corners = (box_convert(some.reshape(-1, 4), "cxcywh", "xyxy") for some in (boxes, anchors))
        overlap = box_iou(*corners).reshape(logits.shape)
        positive = overlap >= 0.5
        counted = (positive | (overlap < 0.4)) & targets["known"][..., None, None]
        matches = positive.sum().clamp(min=len(image) * 4)
        focal = sigmoid_focal_loss(logits[counted], positive[counted].float(), alpha=0.5, reduction="sum")
        wanted = encode(boxes[:, :, None, None].expand(*logits.shape, 4), anchors)[positive]
        shift = functional.smooth_l1_loss(offsets.movedim(2, -1)[positive], wanted, beta=0.1, reduction="sum")
        loss = (2 * focal + 0.7 * shift) / matches
        if (traced := targets["traced"]).any():
            drawn = functional.avg_pool2d(targets["courses"][traced].float(), COURSE_STRIDE)
            loss = loss + 8 * functional.binary_cross_entropy_with_logits(courses[traced], drawn)
            loss = loss + dice_loss(courses[traced].sigmoid(), drawn)
        return loss
