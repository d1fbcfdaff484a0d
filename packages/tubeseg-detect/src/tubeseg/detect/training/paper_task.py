"""Examples and loss for the segmenter as Yi et al. trained it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.core.geometry import Frame
from tubeseg.core.labels import Label
from tubeseg.core.support.errors import UsageError
from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig
from tubeseg.detect.preprocessing import equalised, grey_channels, with_position
from tubeseg.detect.training.augment import paper_pose
from tubeseg.detect.training.films import TrainingFilms
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.task import Example

CLASS_WEIGHTS = (1.0, 40.0, 80.0)


class PaperTask:
    """Films with no catheter are equalised, and then given synthetic catheters and letters with exact masks."""

    kind = "segmenter"

    def __init__(self, labels: Sequence[Label], settings: Settings, config: SegmenterConfig) -> None:
        if settings.synthesizer is None or config.preprocessing == "filters":
            raise UsageError("the paper's recipe needs a synthesizer, and clahe or clahe-denoise as its preprocessing")
        self.films = TrainingFilms(labels, settings, config.side_px, lambda label: label.devices == ())
        self.config, self.crop_px = config, settings.crop_px

    def examples(self, rng: np.random.Generator) -> Iterator[Example]:
        scene = self.films.pick(rng)
        background = equalised(scene.pixels, self.config.preprocessing)
        sample = self.films.drawn_on(rng, replace(scene, pixels=background), grey_range=(0, 1))
        while True:
            pose = paper_pose(rng, sample.image.shape, 1)
            spare = np.array(pose.shape) - self.crop_px
            top, left = rng.uniform(np.minimum(spare, 0), np.maximum(spare, 0))
            frame = pose.crop(top, left, (self.crop_px, self.crop_px))
            marked = [frame.apply((sample.class_mask == index).astype(np.float32), fill=0) for index in (1, 2)]
            image = grey_channels(frame.apply(sample.image, fill=0))
            yield {"image": with_position(image, Frame.of(frame.shape)), "masks": cv2.merge(marked)}

    def loss(self, network: nn.Module, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        """Weighted cross-entropy, summed over the scales."""
        weights = torch.tensor(CLASS_WEIGHTS, device=image.device)
        masks, total = targets["masks"].permute(0, 3, 1, 2), image.new_zeros(())
        for logits in network(image):
            shares = functional.avg_pool2d(masks, masks.shape[2] // logits.shape[2])
            classes = torch.cat([1 - shares.sum(1, keepdim=True), shares], 1).argmax(1)
            total = total + functional.cross_entropy(logits[:, : len(CLASSES)].float(), classes, weights)
        return total
