"""The light encoder: MobileNetV3-Large (Howard et al. 2019, arXiv:1905.02244), cut short."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.detect.networks.layers import Activation, ConvNorm

IMAGENET = "timm/mobilenetv3_large_100.ra_in1k"

# Each block is (kernel, expanded, outputs, squeezed, stride).
STAGES = (
    ((3, 16, 16, 0, 1),),
    ((3, 64, 24, 0, 2), (3, 72, 24, 0, 1)),
    ((5, 72, 40, 24, 2), (5, 120, 40, 32, 1), (5, 120, 40, 32, 1)),
    ((3, 240, 80, 0, 2), (3, 200, 80, 0, 1), (3, 184, 80, 0, 1), (3, 184, 80, 0, 1)),
    ((3, 480, 112, 120, 1), (3, 672, 112, 168, 1)),
    ((5, 672, 160, 168, 2), (5, 960, 160, 240, 1)),
)
TAPPED_STAGES = (1, 2, 4, 5)  # the last at strides 4, 8, 16 and 32


class InvertedResidual(nn.Module):
    """Expand, filter each channel, optionally reweight the channels, and project."""

    def __init__(self, inputs: int, layout: tuple[int, ...], activation: Activation, scales: int) -> None:
        super().__init__()
        kernel, wide, outputs, squeezed, stride = layout
        self.expand = ConvNorm(inputs, wide, activation=activation, scales=scales) if wide != inputs else None
        self.filter = ConvNorm(wide, wide, kernel, stride=stride, groups=wide, activation=activation, scales=scales)
        self.gate = None
        if squeezed:
            self.gate = nn.Sequential(nn.Linear(wide, squeezed), nn.ReLU(), nn.Linear(squeezed, wide), nn.Hardsigmoid())
        self.project = ConvNorm(wide, outputs, activation=None, scales=scales)
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor, scale: int) -> Tensor:
        y = self.filter(x if self.expand is None else self.expand(x, scale), scale)
        if self.gate is not None:
            y = y * self.gate(functional.adaptive_avg_pool2d(y, 1).flatten(1))[..., None, None]
        y = self.project(y, scale)
        return x + y if self.is_residual else y


class MobileNet(nn.Module):
    """Returns features at strides 4, 8, 16 and, if `deep`, 32."""

    def __init__(self, inputs: int = 3, *, deep: bool = False, scales: int = 1) -> None:
        super().__init__()
        self.stem = ConvNorm(inputs, 16, 3, stride=2, activation=functional.hardswish, scales=scales)
        self.stages = nn.ModuleList()
        width = 16
        for number, layouts in enumerate(STAGES if deep else STAGES[:-1]):
            blocks = nn.ModuleList()
            for layout in layouts:
                activation = functional.relu if number < 3 else functional.hardswish
                blocks.append(InvertedResidual(width, layout, activation, scales))
                width = layout[2]
            self.stages.append(blocks)
        self.widths = [STAGES[number][-1][2] for number in TAPPED_STAGES if number < len(self.stages)]

    def forward(self, x: Tensor, scale: int = 0) -> list[Tensor]:
        return self.levels(x, scale)[1:]

    def levels(self, x: Tensor, scale: int) -> list[Tensor]:
        """The features at stride 2, and then those of `forward`."""
        x, features = self.stem(x, scale), []
        for number, blocks in enumerate(self.stages):
            for block in blocks.children():
                x = block(x, scale)
            if number in (0, *TAPPED_STAGES):
                features.append(x)
        return features

    @torch.no_grad()
    def load_imagenet(self, state: Mapping[str, Tensor]) -> None:
        """Take the weights of `IMAGENET`. Input channels past the third start at zero."""

        def take(layer: ConvNorm, conv: str, norm: str) -> None:
            weight = state[f"{conv}.weight"]
            layer.conv.weight.zero_()[:, : weight.shape[1]] = weight
            for name in ("weight", "bias", "running_mean", "running_var"):
                getattr(layer, name).copy_(state[f"{norm}.{name}"])

        take(self.stem, "conv_stem", "bn1")
        for name, block in self.stages.named_modules(prefix="blocks"):
            if not isinstance(block, InvertedResidual):
                continue
            layers = [(block.filter, "conv_dw"), (block.project, "conv_pwl" if block.expand else "conv_pw")]
            for number, (layer, conv) in enumerate([(block.expand, "conv_pw"), *layers] if block.expand else layers, 1):
                take(layer, f"{name}.{conv}", f"{name}.bn{number}")
            if block.gate is not None:
                for linear, conv in ((block.gate[0], "conv_reduce"), (block.gate[2], "conv_expand")):
                    theirs = f"{name}.se.{conv}"
                    linear.load_state_dict(
                        {"weight": state[f"{theirs}.weight"].flatten(1), "bias": state[f"{theirs}.bias"]}
                    )
