"""The scale-recurrent network of Yi et al. (doi:10.1007/s10278-019-00201-7)."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig
from tubeseg.detect.networks import mobilenet
from tubeseg.detect.networks.layers import ConvNorm, doubled

IMAGE_CHANNELS = 3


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


def _up(inputs: int, outputs: int) -> nn.ConvTranspose2d:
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
        self.decoder = nn.ModuleList(nn.Sequential(*_residuals(128), *_normed(_up(128, after))) for after in (64, 32))
        self.last = nn.Sequential(*_residuals(64))
        self.head = nn.ConvTranspose2d(64, outputs, 3, 1, 1, bias=False)

    def encode(self, x: Tensor, position: Tensor, scale: int) -> list[Tensor]:
        return [x := level(x) for level in self.encoder]

    def decode(self, x: Tensor, skips: list[Tensor], scale: int) -> Tensor:
        for level, skip in zip(self.decoder, skips[::-1], strict=True):
            x = torch.cat([level(x), skip], 1)
        return self.head(self.last(x))


class LightBody(nn.Module):
    """A pretrained MobileNet to stride 16 and a thin residual decoder, with logits at stride 2.

    The position on the film joins at the bottleneck: it is much of what tells types apart.
    """

    width, stride = 48, 2

    def __init__(self, inputs: int, outputs: int, scales: int) -> None:
        super().__init__()
        layer = partial(ConvNorm, scales=scales)
        self.encoder = mobilenet.MobileNet(inputs, scales=scales)
        fine, middle, coarse = self.encoder.widths
        self.reduce, self.place = layer(coarse, 48, activation=None), nn.Conv2d(2, 48, 1)
        self.context = layer(48, 48, 3, dilation=2)
        self.join_middle, self.refine_middle = layer(middle, 48, activation=None), layer(48, 48, 3)
        self.narrow, self.join_fine = layer(48, 24, activation=None), layer(fine, 24, activation=None)
        self.refine_fine = layer(24, 24, 3)
        self.head = nn.Conv2d(24, 4 * outputs, 1)
        with torch.no_grad():
            self.head.get_parameter("bias").zero_()[:4] = 4  # start by calling everything background

    def encode(self, x: Tensor, position: Tensor, scale: int) -> list[Tensor]:
        *skips, coarse = self.encoder(x, scale)
        return [*skips, functional.relu(self.reduce(coarse, scale) + self.place(position[..., ::16, ::16]))]

    def decode(self, x: Tensor, skips: list[Tensor], scale: int) -> Tensor:
        fine, middle = skips
        x = doubled(x + self.context(x, scale), middle) + self.join_middle(middle, scale)
        x = doubled(self.narrow(x + self.refine_middle(x, scale), scale), fine) + self.join_fine(fine, scale)
        return functional.pixel_shuffle(self.head(x + self.refine_fine(x, scale)), 2)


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
    """

    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        self.config, self.is_paper = config, config.body == "paper"
        self.reductions = (4, 2, 1) if config.recurrent else (1,)
        inputs, outputs = IMAGE_CHANNELS + len(CLASSES) * config.recurrent, len(CLASSES) + len(config.types)
        self.body = PaperBody(inputs, outputs) if self.is_paper else LightBody(inputs, outputs, len(self.reductions))
        self.imagenet = None if self.is_paper else mobilenet.IMAGENET
        if config.recurrent:
            self.memory = ConvLSTM(self.body.width)
            self.carry = nn.ModuleList(
                [_up(width, width) for width in (self.body.width, self.body.width, len(CLASSES))]
                if self.is_paper
                else [nn.Upsample(scale_factor=factor) for factor in (2, 2, 2 * self.body.stride)]
            )
        if self.is_paper:
            for module in self.modules():
                if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                    nn.init.normal_(module.weight, std=0.02)

    @property
    def encoder(self) -> nn.Module:
        """The part that can start from ImageNet."""
        return self.body.encoder

    def forward(self, x: Tensor) -> list[Tensor]:
        outputs: list[Tensor] = []
        state: tuple[Tensor, ...] = ()
        for scale, reduction in enumerate(self.reductions):
            image, position = (functional.avg_pool2d(x, reduction) if reduction > 1 else x).split(IMAGE_CHANNELS, 1)
            if self.config.recurrent:
                image = torch.cat([image, self._previous(outputs[-1]) if outputs else torch.zeros_like(image)], 1)
            *skips, code = self.body.encode(image.contiguous(memory_format=torch.channels_last), position, scale)
            if self.config.recurrent:
                rows, cols = code.shape[2:]
                carried = [self.carry[part](value)[..., :rows, :cols] for part, value in enumerate(state)]
                state = self.memory(code, *(carried or [torch.zeros_like(code)] * 2))
                code = state[0] if self.is_paper else code + state[0]
            outputs.append(self.body.decode(code, skips, scale))
        return outputs

    def _previous(self, logits: Tensor) -> Tensor:
        """The last scale's class probabilities, at this scale's size."""
        logits, up = logits[:, : len(CLASSES)], self.carry[2]
        return up(logits).softmax(1) if self.is_paper else up(logits.detach().softmax(1))
