"""The encoder and decoder of Yi et al., layer for layer."""

from functools import partial

import torch
from torch import Tensor, nn


class Residual(nn.Module):
    """The paper's block. Its norms use each image's own statistics, as the paper's do in effect."""

    def __init__(self, width: int) -> None:
        super().__init__()
        conv = partial(nn.Conv2d, width, width, 3, padding=1, bias=False)
        self.layers = nn.Sequential(*_normed(conv()), conv(), nn.GroupNorm(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


def _normed(conv: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [conv, nn.GroupNorm(conv.out_channels, conv.out_channels), nn.ReLU(inplace=True)]


def _residuals(width: int) -> list[nn.Module]:
    return [Residual(width) for _ in range(3)]


def up_convolution(inputs: int, outputs: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)


class PaperBody(nn.Module):
    """Three levels of residual blocks each way, with logits at the input's resolution."""

    width, stride = 128, 1

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            nn.Sequential(*_normed(nn.Conv2d(before, after, kernel, stride, 1, bias=False)), *_residuals(after))
            for before, after, kernel, stride in ((inputs, 32, 3, 1), (32, 64, 4, 2), (64, 128, 4, 2))
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(*_residuals(128), *_normed(up_convolution(128, after))) for after in (64, 32)
        )
        self.last = nn.Sequential(*_residuals(64))
        self.head = nn.ConvTranspose2d(64, outputs, 3, 1, 1, bias=False)

    def encode(self, x: Tensor, position: Tensor, scale: int) -> list[Tensor]:
        levels = [x]
        for level in self.encoder:
            levels.append(level(levels[-1]))
        return levels[1:]

    def decode(self, x: Tensor, skips: list[Tensor], scale: int) -> tuple[Tensor, Tensor]:
        """The logits, and the features that they come from."""
        for level, skip in zip(self.decoder, skips[::-1], strict=True):
            x = torch.cat([level(x), skip], 1)
        x = self.last(x)
        return self.head(x), x
