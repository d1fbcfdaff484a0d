"""Building blocks shared by the networks."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[..., Tensor]


class ConvNorm(nn.Module):
    """Convolution, batch norm and activation, with one set of running statistics per image scale.

    Scales share the weights but see very different inputs, so shared statistics would suit none.
    `eval` folds each scale's norm into the convolution.
    """

    running_mean: Tensor
    running_var: Tensor
    folded_weight: Tensor
    folded_bias: Tensor

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        *,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        activation: Activation | None = functional.relu,
        scales: int = 1,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, groups, bias=False)
        self.weight, self.bias = nn.Parameter(torch.ones(outputs)), nn.Parameter(torch.zeros(outputs))
        self.register_buffer("running_mean", torch.zeros(scales, outputs))
        self.register_buffer("running_var", torch.ones(scales, outputs))
        self.register_buffer("folded_weight", torch.empty(0), persistent=False)
        self.register_buffer("folded_bias", torch.empty(0), persistent=False)
        self.activation = activation

    def train(self, mode: bool = True) -> Self:
        if not mode:
            with torch.no_grad():
                gain = self.weight * torch.rsqrt(self.running_var + 1e-5)
                folded = self.conv.weight * gain[..., None, None, None]
                self.folded_weight = folded.flatten(0, 1).contiguous(memory_format=torch.channels_last)
                self.folded_bias = self.bias - self.running_mean * gain
        return super().train(mode)

    def forward(self, x: Tensor, scale: int = 0) -> Tensor:
        if self.training:
            statistics = self.running_mean.data[scale], self.running_var.data[scale]
            x = functional.batch_norm(self.conv(x), *statistics, self.weight, self.bias, True, 0.05)
        else:
            outputs = self.conv.out_channels
            weight = self.folded_weight[scale * outputs : (scale + 1) * outputs]
            x = self.conv._conv_forward(x, weight, self.folded_bias[scale])
        return x if self.activation is None else self.activation(x, inplace=True)


class Reach(nn.Module):
    """A dilated residual block, which starts by changing nothing. It lets a network see further along a line."""

    def __init__(self, width: int, dilation: int, scales: int = 1) -> None:
        super().__init__()
        self.spread = ConvNorm(width, 64, 3, dilation=dilation, scales=scales)
        self.gather = ConvNorm(64, width, activation=None, scales=scales)
        nn.init.zeros_(self.gather.weight)

    def forward(self, x: Tensor, scale: int = 0) -> Tensor:
        return x + self.gather(self.spread(x, scale), scale)


def doubled(x: Tensor, like: Tensor) -> Tensor:
    """Upsample `x` twofold, and trim it to the size of `like`."""
    return functional.interpolate(x, scale_factor=2.0)[..., : like.shape[2], : like.shape[3]]
