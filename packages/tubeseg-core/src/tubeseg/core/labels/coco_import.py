"""COCO, as CVAT, Label Studio, Roboflow and tubeseg write it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Point, Shape
from tubeseg.core.geometry.masks import mask_centerline
from tubeseg.core.labels import coco_shapes as shapes
from tubeseg.core.labels.coco import OWN_KEYS
from tubeseg.core.labels.coco_shapes import Annotation
from tubeseg.core.labels.importing import Importer
from tubeseg.core.labels.label import ANATOMY, Label, airway_labels
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.tables import plain_name

TIP_WORDS = ("tip", "end")


@dataclass(frozen=True)
class Category:
    """What a category's annotations mark.

    Attributes
    ----------
    name
        A device type's name if it is one, and otherwise the category's own in plain form.
    landmark
        The landmark that the whole category stands for.
    keypoint_landmarks
        For each named keypoint, the landmark that it stands for.
    """

    name: str
    is_installed_type: bool
    is_one_per_film: bool
    landmark: str | None
    keypoint_names: tuple[str, ...]
    keypoint_landmarks: tuple[str | None, ...]

    @property
    def keypoints_are_a_line(self) -> bool:
        """Whether its keypoints run along a device. Beside a piece of anatomy, they are separate landmarks."""
        landmarks = set(filter(None, self.keypoint_landmarks))
        if not landmarks:
            return True
        return self.is_installed_type and landmarks == {f"{self.name}_tip"} and len(self.keypoint_names) > 1


@dataclass
class Marks:
    """All that is marked on one film. `is_partial` says that a device is there but not traced."""

    points: dict[str, Point] = field(default_factory=dict)
    directed: list[Device] = field(default_factory=list)
    undirected: list[Device] = field(default_factory=list)
    is_partial: bool = False

    def add_point(self, name: str, point: Point | None) -> None:
        """Note a landmark, unless it is not labelled."""
        if point and self.points.setdefault(name, point) != point:
            raise TubesegError(f"{name} is marked twice, in different places")


def from_coco(content: Mapping[str, Any], importer: Importer) -> list[Label]:
    """Read landmarks by their names, and every other category as a device type.

    A file that traces no device says nothing about devices. In one that does, each film is taken
    to be fully traced. Keys of our own format on an image are read too.
    """
    images, annotations = content["images"], content.get("annotations") or []
    if not annotations and not all("format" in image for image in images):
        raise TubesegError("it holds no annotation at all")
    categories = _categories(content.get("categories") or [], annotations, importer)
    marks = []
    for image, on_image in zip(images, _by_image(images, annotations), strict=True):
        with errors_from(image["file_name"]):
            marks.append(_marks(on_image, categories, _shape(image)))

    traced = {device.type for film in marks for device in film.directed + film.undirected}
    for name in sorted(traced):
        if importer.device_type(name) is None:
            importer.notices["no installed device type has this name, so it counts as a plain catheter"].append(name)
    looked_for = {category.name for category in categories.values()} if traced else set()
    labels = []
    for image, film in zip(images, marks, strict=True):
        with errors_from(image["file_name"]):
            labels.append(_label(image, film, looked_for, importer))
    return labels


def _categories(
    entries: Sequence[Mapping[str, Any]], annotations: Sequence[Annotation], importer: Importer
) -> dict[str, Category]:
    """The categories by id, less any that only heads the others."""
    used = {str(annotation["category_id"]) for annotation in annotations}
    headings = {entry.get("supercategory") for entry in entries if str(entry["id"]) in used}
    categories = {
        str(entry["id"]): _category(entry, importer)
        for entry in entries
        if str(entry["id"]) in used or entry["name"] not in headings
    }
    if not used <= set(categories):
        raise TubesegError(f"an annotation refers to category {min(used - set(categories))}, which is not listed")
    return categories


def _category(entry: Mapping[str, Any], importer: Importer) -> Category:
    kind = importer.device_type(entry["name"])
    keypoint_names = tuple(plain_name(str(name)) for name in entry.get("keypoints") or ())
    owner = kind.name if kind else None
    return Category(
        name=owner or plain_name(entry["name"]),
        is_installed_type=kind is not None,
        is_one_per_film=kind is not None and kind.site is not None,
        landmark=_landmark(plain_name(entry["name"]), owner, importer),
        keypoint_names=keypoint_names,
        keypoint_landmarks=tuple(_landmark(name, owner, importer) for name in keypoint_names),
    )


def _landmark(name: str, owner: str | None, importer: Importer) -> str | None:
    """The landmark that a name means. A bare "tip" is that of the device that owns it, or else the ETT's."""
    if name in ("carina", *ANATOMY):
        return name
    device, _, last_word = name.rpartition("_")
    if last_word not in TIP_WORDS:
        return None
    if device in ("", "tube", "distal"):
        return f"{owner or 'ett'}_tip" if owner or last_word == "tip" else None
    kind = importer.device_type(device)
    return f"{kind.name}_tip" if kind else None


def _by_image(images: Sequence[Mapping[str, Any]], annotations: Sequence[Annotation]) -> list[list[Annotation]]:
    by_id: dict[str, list[Annotation]] = {str(image["id"]): [] for image in images}
    if len(by_id) < len(images):
        raise TubesegError("two images have the same id")
    for annotation in annotations:
        if str(annotation["image_id"]) not in by_id:
            raise TubesegError(f"an annotation refers to image {annotation['image_id']!r}, which is not listed")
        by_id[str(annotation["image_id"])].append(annotation)
    return list(by_id.values())


def _shape(image: Mapping[str, Any]) -> Shape | None:
    rows, cols = int(image.get("height") or 0), int(image.get("width") or 0)
    return (rows, cols) if rows > 0 and cols > 0 else None


def _marks(annotations: Sequence[Annotation], categories: Mapping[str, Category], shape: Shape | None) -> Marks:
    marks = Marks()
    segmentations: dict[tuple[str, object], list[Any]] = defaultdict(list)
    for number, annotation in enumerate(annotations):
        category = categories[str(annotation["category_id"])]
        _add_landmarks(annotation, category, marks)
        if category.landmark:
            continue
        if "centerline" in annotation:
            own = {key: annotation[key] for key in OWN_KEYS if key in annotation}
            marks.directed.append(Device(category.name, **own))
        elif annotation.get("segmentation"):
            device = category.name, None if category.is_one_per_film else number
            segmentations[device].append(annotation["segmentation"])
        elif category.keypoints_are_a_line:
            _add_keypoint_line(annotation, category, marks)
        elif category.is_installed_type:
            marks.is_partial = True
    for (name, _), parts in segmentations.items():
        marks.undirected.append(Device(name, mask_centerline(shapes.drawn_mask(parts, shape))))
    return marks


def _add_landmarks(annotation: Annotation, category: Category, marks: Marks) -> None:
    points = shapes.keypoints(annotation)
    if points and any(category.keypoint_landmarks):
        if len(points) != len(category.keypoint_names):
            raise TubesegError(f"{category.name} names {len(category.keypoint_names)} keypoints, not {len(points)}")
        for landmark, point in zip(category.keypoint_landmarks, points, strict=True):
            if landmark:
                marks.add_point(landmark, point)
    elif category.landmark:
        marks.add_point(category.landmark, shapes.marked_point(annotation))


def _add_keypoint_line(annotation: Annotation, category: Category, marks: Marks) -> None:
    points = shapes.keypoints(annotation)
    line = list(filter(None, points))
    tip = marks.points.get(f"{category.name}_tip") if any(category.keypoint_landmarks) else None
    if len(line) > 1 and tip in (line[0], line[-1]):
        marks.directed.append(Device(category.name, np.array(line if line[-1] == tip else line[::-1])))
    elif len(line) > 1:
        marks.undirected.append(Device(category.name, np.array(line)))
    elif not tip and (line or (shapes.has_box(annotation) and not points)):
        raise TubesegError(
            f"{category.name} is marked by a box or one point, which gives no line. "
            "If that is a landmark, name the category carina or ett_tip"
        )
    else:
        marks.is_partial = True


def _label(image: Mapping[str, Any], marks: Marks, looked_for: set[str], importer: Importer) -> Label:
    name, folder = importer.locate(image["file_name"])
    devices = (*marks.directed, *importer.oriented(marks.undirected, folder / name, _shape(image)))
    is_traced = bool(looked_for) and not marks.is_partial
    airway = airway_labels(devices)
    if airway["airway_tube"] == "none" and not (is_traced and "ett" in looked_for):
        airway = {}
    if "ett_tip" in marks.points:
        airway = {"airway_tube": "ett", "ett_tip": marks.points["ett_tip"]}
    for unused in set(marks.points) - {"ett_tip", "carina", *ANATOMY}:
        if not any(device.tip == marks.points[unused] for device in devices):
            importer.notices[f"{unused} is passed over, since only a traced line has a tip"].append(name)
    marked = Label(
        image=name,
        shape=_shape(image),
        carina=marks.points.get("carina"),
        landmarks={landmark: marks.points[landmark] for landmark in ANATOMY if landmark in marks.points} or None,
        devices=devices if is_traced else None,
        **airway,
    )
    return Label.from_dict({**marked.to_dict(), **image, "image": name}, folder)
