"""RetinaNet (Lin et al. 2017, arXiv:1708.02002) for boxes around landmarks, as CarinaNet uses it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect.configs.detector import COURSE_STRIDE, COURSES, LANDMARKS, STRIDE, DetectorConfig
from tubeseg.detect.networks import mobilenet
from tubeseg.detect.networks.layers import ConvNorm, doubled

PRIOR_LOGIT = -4.6


class ResNet(nn.Module):
    """One of torchvision's ResNets, returning features at strides 4 to 32."""

    def __init__(self, name: str) -> None:
        from torchvision.models import get_model

        super().__init__()
        self.trunk: Any = get_model(name)
        self.widths = [self.trunk.fc.in_features // narrower for narrower in (8, 4, 2, 1)]
        self.trunk.fc = nn.Identity()

    def forward(self, x: Tensor) -> list[Tensor]:
        trunk = self.trunk
        features = [trunk.layer1(trunk.maxpool(trunk.relu(trunk.bn1(trunk.conv1(x)))))]
        for layer in (trunk.layer2, trunk.layer3, trunk.layer4):
            features.append(layer(features[-1]))
        return features

    def load_imagenet(self, state: Mapping[str, Tensor]) -> None:
        self.trunk.load_state_dict({name: value for name, value in state.items() if not name.startswith("fc.")})


class RetinaNet(nn.Module):
    """A feature pyramid with class and box outputs for one square anchor per cell.

    Every box has about the same size, so only the pyramid's finest level carries anchors.
    Given (batch, 3, rows, cols), it returns logits (batch, landmarks, rows/8, cols/8), box
    offsets (batch, landmarks, 4, rows/8, cols/8) and the logits of each tube's course
    (batch, courses, rows/4, cols/4).
    """

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.config, light = config, config.backbone == "light"
        self.encoder = mobilenet.MobileNet(deep=True) if light else ResNet(config.backbone)
        self.imagenet = mobilenet.IMAGENET if light else f"timm/{config.backbone}.a1_in1k"
        width, dilations = (256, (1, 1, 1, 1)) if config.backbone == "resnet50" else (48, (1, 2, 1))
        self.lateral = nn.ModuleList(ConvNorm(inputs, width, activation=None) for inputs in self.encoder.widths[1:])
        self.smooth = ConvNorm(width, width, 3)
        self.tower = nn.ModuleList(ConvNorm(width, width, 3, dilation=dilation) for dilation in dilations)
        self.classes = nn.Conv2d(width, len(LANDMARKS), 3, padding=1)
        self.boxes = nn.Conv2d(width, 4 * len(LANDMARKS), 3, padding=1)
        self.courses = nn.Conv2d(width, 4 * len(COURSES), 1)
        for head, bias in ((self.classes, PRIOR_LOGIT), (self.boxes, 0), (self.courses, PRIOR_LOGIT)):
            nn.init.normal_(head.weight, std=0.01)
            nn.init.constant_(head.get_parameter("bias"), bias)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine, middle, coarse = (lateral(f) for lateral, f in zip(self.lateral, self.encoder(x)[1:], strict=True))
        x = fine + doubled(self.smooth(middle + doubled(coarse, middle)), fine)
        for layer in self.tower:
            x = x + layer(x)
        boxes = self.boxes(x).unflatten(1, (len(LANDMARKS), 4))
        return self.classes(x), boxes, functional.pixel_shuffle(self.courses(x), STRIDE // COURSE_STRIDE)

    def anchors(self, rows: int, cols: int) -> Tensor:
        """The (rows, cols, 4) anchors of an output grid, as (centre row, centre col, height, width)."""
        centres = torch.stack(torch.meshgrid(torch.arange(rows), torch.arange(cols), indexing="ij"), dim=-1)
        return functional.pad(centres * STRIDE + (STRIDE - 1) / 2, (0, 2), value=self.config.anchor_px)


def encode(boxes: Tensor, anchors: Tensor) -> Tensor:
    """The offsets that turn (..., 4) `anchors` into `boxes`."""
    return torch.cat([(boxes[..., :2] - anchors[..., :2]) / STRIDE, (boxes[..., 2:] / anchors[..., 2:]).log()], -1)
