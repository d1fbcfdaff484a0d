"""The network that follows one line down a strip of film, and says where it ends."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect.configs.follower import CUE_CHANNELS, IMAGE_CHANNELS, FollowerConfig
from tubeseg.detect.networks.layers import ConvNorm, Reach, doubled


class AlongAndAcross(nn.Module):
    """A residual block that reaches far along the strip, which is the way that lines run."""

    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.along = nn.Conv2d(width, width, (5, 1), padding=(2 * reach, 0), dilation=(reach, 1), bias=False)
        self.across = ConvNorm(width, width, 3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.across(self.along(x))


class Follower(nn.Module):
    """A small U-Net over a strip whose line is marked at the top.

    Given (batch, channels, rows, cols), it returns logits at stride 2 of that one line's course
    (sigmoid) and of its tip, and one logit that the strip holds no tip. The last two share a softmax.
    """

    imagenet = None

    def __init__(self, config: FollowerConfig) -> None:
        super().__init__()
        self.config = config
        two, four, eight, sixteen = config.widths
        self.stem = ConvNorm(IMAGE_CHANNELS, two, 5, stride=2)
        self.down = nn.ModuleList(
            [
                nn.Sequential(ConvNorm(two, four, 3, stride=2), AlongAndAcross(four, 1)),
                nn.Sequential(ConvNorm(four, eight, 3, stride=2), AlongAndAcross(eight, 1)),
                nn.Sequential(
                    ConvNorm(eight, sixteen, 3, stride=2), AlongAndAcross(sixteen, 1), AlongAndAcross(sixteen, 2)
                ),
            ]
        )
        self.cues = nn.ModuleList(nn.Linear(CUE_CHANNELS, width, bias=False) for width in (four, eight, sixteen))
        self.reaches = nn.Sequential(*(Reach(sixteen, dilation) for dilation in config.reaches))
        self.narrow = nn.ModuleList(
            ConvNorm(wide, thin, activation=None) for wide, thin in ((sixteen, eight), (eight, four), (four, two))
        )
        self.up = nn.ModuleList([AlongAndAcross(eight, 2), AlongAndAcross(four, 2), ConvNorm(two, two, 3)])
        self.maps = nn.Conv2d(two, 2, 1)
        self.no_tip = nn.Linear(2 * sixteen, 1)
        with torch.no_grad():  # start with no line, and even odds of a tip
            self.maps.get_parameter("bias").copy_(torch.tensor([-3.0, -8.0]))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        cues = x[:, IMAGE_CHANNELS:, 0, 0]
        levels = [self.stem(x[:, :IMAGE_CHANNELS].contiguous(memory_format=torch.channels_last))]
        for down, cue in zip(self.down, self.cues, strict=True):
            levels.append(down(levels[-1]) + cue(cues)[..., None, None])
        x = self.reaches(levels.pop())
        no_tip = self.no_tip(torch.cat([x.mean((2, 3)), functional.adaptive_max_pool2d(x, 1).flatten(1)], 1))
        for narrow, up, skip in zip(self.narrow, self.up, levels[::-1], strict=True):
            x = up(doubled(narrow(x), skip) + skip)
        course, tip = self.maps(x).unbind(1)
        return course, tip, no_tip
