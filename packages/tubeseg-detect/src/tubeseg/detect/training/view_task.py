"""Examples and loss for the view network: the view, the patient's size, and the anatomy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.core.films.radiograph import TYPICAL_WIDTH_MM
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.labels import Label
from tubeseg.detect.configs.view import ANATOMY, ANATOMY_STRIDE, VIEWS, ViewConfig
from tubeseg.detect.preprocessing import thumbnail_channels
from tubeseg.detect.training.augment import degrade, log_uniform, random_fill
from tubeseg.detect.training.films import Scene, TrainingFilms
from tubeseg.detect.training.losses import weighted_mean
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.training.task import Example
from tubeseg.detect.training.wrong_views import not_a_chest, part_of

HELD_PX = 200
VIEW_SHARES = {"upright": 0.62, "sideways": 0.04, "upside_down": 0.04, "negative": 0.05, "other": 0.16, "lateral": 0.09}
REAL_WRONG_VIEWS = ("lateral", "other")
"""The values of a label's ``view`` that mark a film as no frontal chest."""
SMALL_CHILD_YEARS = 6
DOMES_APART_MM = 169
"""The median over the adults of the training films. It sizes a child, whose film may have no spacing."""
CARINA_ABOVE_JUNCTION = 0.21
"""As a share of the distance between the domes."""
PLACE_SPREAD_CELLS = 0.9
NOT_LABELLED = np.nan


def _shows_abdomen(label: Label) -> bool:
    """Whether this is a small child's film with a third or more of it below the diaphragm."""
    hiatus = (label.landmarks or {}).get("hiatus")
    return bool(_is_small_child(label) == 1 and hiatus and label.shape and hiatus.row < 0.68 * label.shape[0])


def _weight(label: Label) -> float:
    if label.columns.get("view") in REAL_WRONG_VIEWS:
        return 0
    if _shows_abdomen(label):
        return 8
    return 1 if label.landmarks else 0.5


class ViewTask:
    """Thumbnails of whole films, and of the wrong views that can be made from them."""

    kind = "view"

    def __init__(self, labels: Sequence[Label], settings: Settings, config: ViewConfig) -> None:
        self.config, self.side_px = config, config.side_px
        self.chests = TrainingFilms(labels, settings, HELD_PX, _weight)
        self.wrong_views = {
            view: TrainingFilms(films, replace(settings, synthesizer=None, real_devices=True), HELD_PX, lambda label: 1)
            for view in REAL_WRONG_VIEWS
            if (films := [label for label in labels if label.columns.get("view") == view])
        }

    def examples(self, rng: np.random.Generator) -> Iterator[Example]:
        view = str(rng.choice(list(VIEW_SHARES), p=list(VIEW_SHARES.values())))
        is_real = view in self.wrong_views and (view == "lateral" or rng.random() < 0.75)
        scene = (self.wrong_views[view] if is_real else self.chests).pick(rng)
        if view in REAL_WRONG_VIEWS and not is_real:
            view, scene = "other", replace(scene, pixels=not_a_chest(rng, scene.pixels))
        while True:
            yield self._example(rng, scene, view)

    def _example(self, rng: np.random.Generator, scene: Scene, view: str) -> Example:
        frame = self._framing(rng, scene)
        is_mirrored = rng.random() < (0.5 if view in REAL_WRONG_VIEWS else 0.08)
        frame = frame.mirror() if is_mirrored else frame
        pixels = _with_corner_marks(rng, frame.apply(scene.pixels, fill=random_fill(rng)))
        if view == "negative" or (view == "other" and rng.random() < 0.1):
            pixels = 1 - pixels
        quarter_turns = {"sideways": (1, 3), "upside_down": (2,), "other": (0, 0, 0, 0, 1, 2, 3)}.get(view, (0,))
        pixels = np.ascontiguousarray(np.rot90(pixels, rng.choice(quarter_turns)), np.float32)

        traits, places = np.full(3, NOT_LABELLED), np.full((len(ANATOMY), 3), NOT_LABELLED)
        if view == "upright":
            label = scene.label.moved(frame)
            traits = np.array([_is_small_child(label), _airway_in_view(label), _log_size(label)])
            places = places if is_mirrored else _places(label)
        return {
            "image": thumbnail_channels(degrade(rng, pixels, losses=0.5), self.side_px),
            "view": np.array(VIEWS.index(view)),
            "traits": traits.astype(np.float32),
            "places": places.astype(np.float32),
        }

    def _framing(self, rng: np.random.Generator, scene: Scene) -> Frame:
        """About the whole film, or one collimated tightly; a child's may show the abdomen alone."""
        centre = rng.normal(0.5, 0.045, 2)
        extent = log_uniform(rng, 0.76, 1.16) * rng.uniform(0.9, 1.1, 2)
        if rng.random() < 0.15:
            extent[rng.integers(2)] *= rng.uniform(0.65, 0.85)
        if _shows_abdomen(scene.label) and rng.random() < 0.45:
            diaphragm = (scene.label.landmarks or {})["hiatus"].row / len(scene.pixels)
            top, bottom = (diaphragm - rng.uniform(0.03, 0.2), 1) if rng.random() < 0.6 else (0, diaphragm + 0.2)
            centre[0], extent[0] = (max(top, 0) + bottom) / 2, bottom - max(top, 0)
        tilt_deg = rng.uniform(-28, 28) if rng.random() < 0.2 else rng.normal(0, 4)
        return part_of(scene.pixels.shape, centre, extent, tilt_deg, self.side_px)

    def loss(self, network: nn.Module, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        child, airway, log_size = targets["traits"].unbind(1)
        if not self.config.anatomy:  # it has no class for laterals, and its last output is the child's
            logits, view = network(image).float(), targets["view"].clamp(max=VIEWS.index("other"))
            return functional.cross_entropy(logits[:, :-1], view) + _labelled_logit_loss(logits[:, -1], child)
        views, traits, on_film, maps = (output.float() for output in network(image))
        size_error = (traits[:, 2] - log_size.nan_to_num()).abs()
        return (
            functional.cross_entropy(views, targets["view"], label_smoothing=0.01)
            + _labelled_logit_loss(traits[:, 0], child)
            + _labelled_logit_loss(traits[:, 1], airway)
            + 4 * weighted_mean(size_error, log_size.isfinite())
            + _labelled_logit_loss(on_film, targets["places"][..., 2])
            + _place_loss(maps, targets["places"])
        )


def _with_corner_marks(rng: np.random.Generator, pixels: Array) -> Array:
    """Cover or letter some corners. One collection's watermark must not give its views away."""
    side = len(pixels)
    for top in (0, round(0.88 * side)):
        for left in (0, round(0.75 * side)):
            corner = pixels[top : top + round(0.12 * side), left : left + round(0.25 * side)]
            if rng.random() < 0.25:
                corner[:] = np.median(corner)
            if rng.random() < 0.15:
                letters = np.zeros(corner.shape, np.uint8)
                word = "".join(rng.choice(list("LRAPMedix"), rng.integers(1, 7)))
                cv2.putText(letters, word, (2, int(rng.integers(8, 18))), 0, rng.uniform(0.2, 0.45), 255)
                corner += letters * np.float32(rng.uniform(0.3, 1) / 255)
    return pixels


def _is_small_child(label: Label) -> float:
    """Older children are left out: they look like either."""
    if not label.is_child:
        return 0
    return 1 if (label.age_years or 0) < SMALL_CHILD_YEARS else NOT_LABELLED


def _domes_apart_px(label: Label) -> float:
    marks = label.landmarks or {}
    if "right_dome" not in marks or "left_dome" not in marks:
        return NOT_LABELLED
    return float(np.hypot(*np.subtract(marks["right_dome"], marks["left_dome"])))


def _airway_in_view(label: Label) -> float:
    if label.carina:
        return float(label.carina.row > 0)
    if not label.landmarks:
        return NOT_LABELLED
    if "cavoatrial" not in label.landmarks:
        return 0
    return float(label.landmarks["cavoatrial"].row > CARINA_ABOVE_JUNCTION * np.nan_to_num(_domes_apart_px(label)))


def _log_size(label: Label) -> float:
    if label.is_child:
        pixel_mm = DOMES_APART_MM / _domes_apart_px(label)
    else:
        pixel_mm = float(np.sqrt(label.spacing.mm.prod())) if label.spacing else NOT_LABELLED
    assert label.shape is not None
    return float(np.log(pixel_mm * label.shape[0] / TYPICAL_WIDTH_MM))


def _places(label: Label) -> Array:
    """For each of the `ANATOMY`: its row, its column, and 1 if that is on the film."""
    assert label.shape is not None
    places = np.full((len(ANATOMY), 3), NOT_LABELLED)
    marks = {**(label.landmarks or {}), "carina": label.carina}
    for place, name in zip(places, ANATOMY, strict=True):
        if point := marks.get(name):
            place[:] = (*point, all(0 <= at < side for at, side in zip(point, label.shape, strict=True)))
        elif label.landmarks and name != "carina":
            place[2] = 0
    return places


def _labelled_logit_loss(logits: Tensor, truth: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), reduction="none")
    return weighted_mean(losses, truth.isfinite())


def _place_loss(maps: Tensor, places: Tensor) -> Tensor:
    """Each map should be a small blob on its landmark, with its mean there."""
    cells = (places[..., :2].nan_to_num() + 0.5) / ANATOMY_STRIDE - 0.5
    grid = torch.cartesian_prod(*(torch.arange(side, device=maps.device) for side in maps.shape[2:])).float()
    blobs = (-((grid - cells[:, :, None]) ** 2).sum(-1) / (2 * PLACE_SPREAD_CELLS**2)).softmax(-1)
    log_chances = maps.flatten(2).log_softmax(-1)
    spread = functional.kl_div(log_chances, blobs, reduction="none").sum(-1)
    miss = (log_chances.exp() @ grid - cells).abs() @ cells.new_tensor([0.7, 0.3])
    return weighted_mean(0.6 * spread + miss, places[..., 2] == 1)
