"""The segmenter's shipped encoder and decoder."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect.configs.segmenter import DETAILS
from tubeseg.detect.networks import mobilenet
from tubeseg.detect.networks.layers import ConvNorm, Reach, doubled


class LightBody(nn.Module):
    """A pretrained MobileNet to stride 16 and a thin residual decoder, with logits at stride 2.

    The position on the film joins at the bottleneck: it is much of what tells types apart.
    """

    width, stride = 48, 2

    def __init__(self, inputs: int, outputs: int, scales: int, reaches: Sequence[int] = ()) -> None:
        super().__init__()
        layer = partial(ConvNorm, scales=scales)
        self.encoder = mobilenet.MobileNet(inputs, scales=scales)
        fine, middle, coarse = self.encoder.widths
        self.reduce, self.place = layer(coarse, 48, activation=None), nn.Conv2d(2, 48, 1)
        self.reaches = nn.ModuleList(Reach(48, dilation, scales) for dilation in reaches)
        self.context = layer(48, 48, 3, dilation=2)
        self.join_middle, self.refine_middle = layer(middle, 48, activation=None), layer(48, 48, 3)
        self.narrow, self.join_fine = layer(48, 24, activation=None), layer(fine, 24, activation=None)
        self.refine_fine = layer(24, 24, 3)
        self.head = nn.Conv2d(24, 4 * outputs, 1)
        with torch.no_grad():
            self.head.get_parameter("bias").zero_()[:4] = 4  # start by calling everything background

    def encode(self, x: Tensor, position: Tensor, scale: int) -> list[Tensor]:
        *skips, coarse = self.encoder.levels(x, scale)
        return [*skips, functional.relu(self.reduce(coarse, scale) + self.place(position[..., ::16, ::16]))]

    def decode(self, x: Tensor, skips: list[Tensor], scale: int) -> tuple[Tensor, Tensor]:
        """The logits, and the features that they come from."""
        _, fine, middle = skips
        for reach in self.reaches:
            x = reach(x, scale)
        x = doubled(x + self.context(x, scale), middle) + self.join_middle(middle, scale)
        x = doubled(self.narrow(x + self.refine_middle(x, scale), scale), fine) + self.join_fine(fine, scale)
        x = x + self.refine_fine(x, scale)
        return functional.pixel_shuffle(self.head(x), 2), x


class DetailHead(nn.Module):
    """From the light decoder's features and the encoder's finest, the logits of the `DETAILS` at stride 1."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = ConvNorm(24, 12, activation=None)
        self.join = ConvNorm(16, 12, activation=None)
        self.refine = ConvNorm(12, 16, 3)
        self.head = nn.Conv2d(16, 4 * len(DETAILS), 1)
        nn.init.constant_(self.head.get_parameter("bias"), -4)

    def forward(self, decoded: Tensor, finest: Tensor) -> Tensor:
        x = doubled(self.narrow(decoded), finest) + self.join(finest)
        return functional.pixel_shuffle(self.head(self.refine(x)), 2)
