"""The network that tells an upright frontal chest from anything else."""

from torch import Tensor, nn

from tubeseg.detect.configs.view import ViewConfig
from tubeseg.detect.networks import mobilenet


class ViewNetwork(nn.Module):
    """From (batch, 3, 128, 128) thumbnails to logits: the views (softmax), then "a small child" (sigmoid)."""

    imagenet = mobilenet.IMAGENET

    def __init__(self, config: ViewConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = mobilenet.MobileNet()
        width = self.encoder.widths[-1]
        self.head = nn.Sequential(
            nn.AvgPool2d(2),
            nn.Conv2d(width, 32, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * 16, len(config.views) + 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.encoder(x)[-1])
