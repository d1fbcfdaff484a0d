"""The view network that also places the diaphragm and the heart, and sizes the body."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect.configs.view import ANATOMY, TRAITS, VIEWS, ViewConfig
from tubeseg.detect.networks import mobilenet
from tubeseg.detect.networks.layers import ConvNorm, doubled

WIDTH = 48
LAYOUT_WIDTH = 16


class AnatomyNetwork(nn.Module):
    """From (batch, 3, 160, 160) thumbnails to four outputs.

    They are the logits of the `VIEWS` (softmax); the `TRAITS`; for each of the `ANATOMY`, the logit
    that it is on the film; and for each, a (40, 40) map of logits (softmax) of where.
    """

    imagenet = mobilenet.IMAGENET

    def __init__(self, config: ViewConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = mobilenet.MobileNet(deep=True)
        deepest = self.encoder.widths[-1]
        cells = (config.side_px // 32) ** 2
        self.layout = ConvNorm(deepest, LAYOUT_WIDTH)
        self.summary = nn.Sequential(nn.Linear(deepest + LAYOUT_WIDTH * cells, 128), nn.ReLU())
        self.views = nn.Linear(128, len(VIEWS))
        self.traits = nn.Linear(128, len(TRAITS))
        self.on_film = nn.Linear(128, len(ANATOMY))
        self.lateral = nn.ModuleList(ConvNorm(inputs, WIDTH, activation=None) for inputs in self.encoder.widths[1:])
        self.smooth = ConvNorm(WIDTH, WIDTH, 3)
        self.tower = nn.ModuleList(ConvNorm(WIDTH, WIDTH, 3, dilation=dilation) for dilation in (2, 1))
        self.places = nn.Conv2d(WIDTH, 4 * len(ANATOMY), 3, padding=1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features = self.encoder(x)[1:]
        deepest = features[-1]
        summary = self.summary(torch.cat([deepest.mean((2, 3)), self.layout(deepest).flatten(1)], 1))
        fine, middle, coarse = (lateral(level) for lateral, level in zip(self.lateral, features, strict=True))
        x = fine + doubled(self.smooth(middle + doubled(coarse, middle)), fine)
        for layer in self.tower:
            x = x + layer(x)
        places = functional.pixel_shuffle(self.places(x), 2)
        return self.views(summary), self.traits(summary), self.on_film(summary), places
