"""The scale-recurrent network of Yi et al. (doi:10.1007/s10278-019-00201-7)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig
from tubeseg.detect.networks import mobilenet
from tubeseg.detect.networks.light_body import DetailHead, LightBody
from tubeseg.detect.networks.paper_body import PaperBody, up_convolution

IMAGE_CHANNELS = 3


class ConvLSTM(nn.Module):
    """One step of a convolutional LSTM (Shi et al. 2015)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Conv2d(2 * width, 4 * width, 3, padding=1, bias=False)

    def forward(self, x: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        admit, keep, emit, candidate = self.gates(torch.cat([x, hidden], 1)).chunk(4, 1)
        cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        return emit.sigmoid() * cell.tanh(), cell


class ScaleRecurrentNetwork(nn.Module):
    """One encoder and decoder, run at ¼, ½ and full scale, each pass informed by the one before.

    The input is (batch, 5, rows, cols): three image channels, then each pixel's row and column on
    the film from −1 to 1, with sides that are multiples of 32. The output is a list of logits,
    coarse first: the three `CLASSES` (softmax), then one channel per type (sigmoid, given a catheter).
    A detailed network adds one more: the `DETAILS` (sigmoid).
    """

    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        self.config, self.is_paper = config, config.body == "paper"
        self.reductions = (4, 2, 1) if config.recurrent else (1,)
        inputs, outputs = IMAGE_CHANNELS + len(CLASSES) * config.recurrent, len(CLASSES) + len(config.types)
        self.body = (
            PaperBody(inputs, outputs)
            if self.is_paper
            else LightBody(inputs, outputs, len(self.reductions), config.reaches)
        )
        self.imagenet = None if self.is_paper else mobilenet.IMAGENET
        if config.recurrent:
            self.memory = ConvLSTM(self.body.width)
            self.carry = nn.ModuleList(
                [up_convolution(width, width) for width in (self.body.width, self.body.width, len(CLASSES))]
                if self.is_paper
                else [nn.Upsample(scale_factor=factor) for factor in (2, 2, 2 * self.body.stride)]
            )
        self.detail = DetailHead() if config.detailed else None
        if self.is_paper:
            for module in self.modules():
                if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                    nn.init.normal_(module.weight, std=0.02)

    @property
    def encoder(self) -> nn.Module:
        """The part that can start from ImageNet."""
        return self.body.encoder

    def forward(self, x: Tensor, windows: Sequence[Sequence[int]] | None = None) -> list[Tensor]:
        """With `windows`, one (top, left, side) for each image, only the coarsest of three scales sees all of it.

        That is how it trains on whole films at the cost of crops. The numbers are multiples of 64.
        """
        outputs: list[Tensor] = []
        state: Sequence[Tensor] = ()
        previous = None
        side_px = x.shape[2]
        for scale, reduction in enumerate(self.reductions):
            if windows and reduction == max(self.reductions[-2:]):
                x, *state = (_cut(whole, windows, side_px) for whole in (x, *state))
                previous = None if previous is None else _cut(previous, windows, side_px)
            image, position = (functional.avg_pool2d(x, reduction) if reduction > 1 else x).split(IMAGE_CHANNELS, 1)
            if self.config.recurrent:
                image = torch.cat([image, torch.zeros_like(image) if previous is None else self._chances(previous)], 1)
            *skips, code = self.body.encode(image.contiguous(memory_format=torch.channels_last), position, scale)
            if self.config.recurrent:
                rows, cols = code.shape[2:]
                carried = [self.carry[part](value)[..., :rows, :cols] for part, value in enumerate(state)]
                state = self.memory(code, *(carried or [torch.zeros_like(code)] * 2))
                code = state[0] if self.is_paper else code + state[0]
            previous, decoded = self.body.decode(code, skips, scale)
            outputs.append(previous)
        if self.detail is not None:
            outputs.append(self.detail(decoded, skips[0]))
        return outputs

    def _chances(self, logits: Tensor) -> Tensor:
        """The last scale's class probabilities, at this scale's size."""
        logits, up = logits[:, : len(CLASSES)], self.carry[2]
        return up(logits).softmax(1) if self.is_paper else up(logits.detach().softmax(1))


def _cut(maps: Tensor, windows: Sequence[Sequence[int]], side_px: int) -> Tensor:
    """Each image's window of `maps`, which cover `side_px` at any stride."""
    cells = [[at * maps.shape[2] // side_px for at in window] for window in windows]
    parts = [one[:, top : top + side, left : left + side] for one, (top, left, side) in zip(maps, cells, strict=True)]
    return torch.stack(parts).contiguous(memory_format=torch.channels_last)
