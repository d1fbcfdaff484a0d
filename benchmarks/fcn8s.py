"""FCN-8s (Long et al. 2015), the baseline of Yi et al., on the light segmenter's encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect import SegmenterConfig
from tubeseg.detect.configs.segmenter import CLASSES
from tubeseg.detect.networks import mobilenet
from tubeseg.detect.networks.scale_recurrent import IMAGE_CHANNELS


class Fcn8s(nn.Module):
    """Class scores at strides 32, 16 and 8, summed and upsampled. It answers as the segmenter's network does."""

    imagenet = mobilenet.IMAGENET

    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        self.config, self.encoder = config, mobilenet.MobileNet(deep=True)
        outputs = len(CLASSES) + len(config.types)
        self.scores = nn.ModuleList(nn.Conv2d(width, outputs, 1) for width in self.encoder.widths[1:])
        for score in self.scores:
            nn.init.zeros_(score.weight)
            nn.init.zeros_(score.bias)
        nn.init.constant_(self.scores[0].bias[:1], 4)  # the same start as the segmenter's: all background

    def forward(self, x: Tensor, windows: list[list[int]] | None = None) -> list[Tensor]:
        if windows:
            parts = zip(x, windows, strict=True)
            x = torch.stack([one[:, top : top + side, left : left + side] for one, (top, left, side) in parts])
        features = self.encoder(x[:, :IMAGE_CHANNELS])[1:]
        *finer, total = (score(feature) for score, feature in zip(self.scores, features, strict=True))
        for score in reversed(finer):
            total = score + functional.interpolate(total, score.shape[2:], mode="bilinear")
        return [functional.interpolate(total, scale_factor=4, mode="bilinear")]
