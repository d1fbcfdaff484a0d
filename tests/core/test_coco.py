"""COCO as labelling tools write it."""

import json
from dataclasses import replace

import numpy as np
import pytest

from builders import pattern, save
from tubeseg.core import Device, TubesegError
from tubeseg.core.devices.builtin import BUILTIN_TYPES
from tubeseg.core.labels import Label, read_labels
from tubeseg.core.labels.coco import coco_annotation, to_coco
from tubeseg.core.support.errors import TubesegWarning

TIP, CARINA, HIDDEN = [200.5, 100.5, 2], [210.5, 150.5, 1], [0, 0, 0]


@pytest.fixture
def read(tmp_path):
    """Reads a file of two films, of which the first has the annotations. Categories are numbered from 0."""

    def read(categories, annotations, image=None, **options):
        images = [{"id": n, "file_name": f"{n}.png", "height": 400, "width": 400} for n in (1, 2)]
        content = {
            "images": [images[0] | (image or {}), images[1]],
            "categories": [
                {"id": number} | ({"name": entry} if isinstance(entry, str) else entry)
                for number, entry in enumerate(categories)
            ],
            "annotations": [{"image_id": 1, "category_id": 0} | annotation for annotation in annotations],
        }
        (tmp_path / "annotations").mkdir(exist_ok=True)
        (tmp_path / "annotations" / "coco.json").write_text(json.dumps(content))
        return read_labels(tmp_path / "annotations" / "coco.json", **options)

    return read


def strip(top, bottom, left=195):
    """The polygon whose pixels are those rows of 11 columns."""
    return (np.array([left, top, left + 10, top, left + 10, bottom, left, bottom]) + 0.5).tolist()


@pytest.mark.parametrize(
    "segmentation",
    [
        [[3.5, 0.5, 5.5, 0.5, 5.5, 11.5, 3.5, 11.5]],
        {"size": [20, 10], "counts": [60, 12, 8, 12, 8, 12, 88]},
        {"size": [20, 10], "counts": "l1<8000`2"},
    ],
)
@pytest.mark.parametrize("size", [{"height": 20, "width": 10}, {"height": None, "width": None}])
def test_masks_and_boxes(segmentation, size, read):
    annotations = [{"segmentation": segmentation}, {"category_id": 1, "bbox": [2, 14, 4, 4]}]
    tube, empty = read(["ETT", "Carina"], annotations, size)
    np.testing.assert_allclose(tube.ett_tip, (11, 4), atol=1)
    assert (tube.carina, empty.airway_tube, empty.devices) == ((15.5, 3.5), "none", ())


@pytest.mark.parametrize("category", ["ETT", "landmarks", "carina"])
@pytest.mark.parametrize(
    ("names", "keypoints"),
    [
        (["ett_tip", "carina"], TIP + CARINA),
        (["Carina", "ETT-tip"], CARINA + TIP),
        (["left clavicle", "tip", "carina"], [9, 9, 2, *TIP, *CARINA]),
    ],
)
def test_keypoints_are_read_by_name(category, names, keypoints, read):
    marked, other = read([{"name": category, "keypoints": names}], [{"keypoints": keypoints, "bbox": [1, 2, 3, 4]}])
    assert (marked.ett_tip, marked.carina, marked.airway_tube, marked.devices) == ((100, 200), (150, 210), "ett", None)
    assert (other.airway_tube, other.devices) == (None, None)


def test_a_hidden_named_keypoint_is_not_labelled(read):
    marked, _ = read([{"name": "ETT", "keypoints": ["ett_tip", "carina"]}], [{"keypoints": HIDDEN + CARINA}])
    assert (marked.ett_tip, marked.airway_tube, marked.carina) == (None, None, (150, 210))


@pytest.mark.parametrize(
    "annotation",
    [{"keypoints": [], "bbox": [0, 0, 0, 0]}, {"keypoints": HIDDEN, "bbox": [5, 5, 2, 2]}, {"keypoints": None}],
)
def test_a_landmark_with_no_place_is_not_labelled(annotation, read):
    assert read(["carina"], [annotation])[0].carina is None


@pytest.mark.parametrize("name", ["ETT-tip", "ett tip", "Endotracheal tube tip", "ET tube end", "tip"])
def test_names_of_the_tip(name, read):
    assert read([name], [{"keypoints": TIP}])[0].ett_tip == (100, 200)


def test_another_tubes_tip_is_not_the_etts(read):
    category = {"name": "NG tube", "keypoints": ["tip", "bend", "entry"]}
    marked, _ = read([category], [{"keypoints": [*TIP, 200.5, 300.5, 2, *CARINA]}])
    assert (marked.ett_tip, marked.devices[0].type, marked.devices[0].tip) == (None, "gastric", (100, 200))
    with pytest.warns(TubesegWarning, match="gastric_tip is passed over"):
        assert read(["NGT tip"], [{"keypoints": TIP}])[0].points == {}


def test_anatomy_is_read(read):
    assert read(["Right dome"], [{"keypoints": TIP}])[0].landmarks == {"right_dome": (100, 200)}


@pytest.mark.parametrize(
    "segmentations",
    [
        [[strip(20, 200), strip(210, 300)]],
        [[strip(210, 300)], [strip(20, 200)]],
        [[strip(20, 90), strip(290, 300), strip(100, 280)]],
        [[strip(20, 300), [9, 390, 10, 390, 10, 391]]],
    ],
)
def test_a_tube_in_parts_ends_at_its_last(segmentations, read):
    marked, _ = read(["ETT"], [{"segmentation": polygons} for polygons in segmentations])
    (tube,) = marked.devices
    np.testing.assert_allclose([tube.centerline[0], marked.ett_tip], [(20, 200), (300, 200)], atol=1)


def test_two_lines_stay_two(read):
    marked, _ = read(["CVC"], [{"segmentation": [strip(20, 200, left)]} for left in (150, 220)])
    np.testing.assert_allclose([device.tip for device in marked.devices], [(200, 155), (200, 225)], atol=1)


@pytest.mark.parametrize("step", [1, -1])
def test_a_line_from_the_arm_ends_in_the_chest(step, read):
    points = [[8.5, 260.5, 2], [90.5, 90.5, 2], [180.5, 170.5, 2]][::step]
    assert read(["PICC"], [{"keypoints": np.ravel(points).tolist()}])[0].devices[0].tip == (170, 180)


def test_a_plugins_type_is_found_by_its_title_and_says_which_end_is_the_tip(read):
    drain = replace(BUILTIN_TYPES[-1], name="drain", title="Chest drain", entry="bottom")
    annotations = [{"segmentation": [strip(20, 200)]}]
    (device,) = read(["chest_drain"], annotations, device_types=[drain])[0].devices
    assert (device.type, device.tip.row) == ("drain", 20)
    with pytest.warns(TubesegWarning, match="counts as a plain catheter: chest_drain"):
        read(["chest_drain"], annotations)


@pytest.mark.parametrize("root", ["chest-films", "ETT"])
def test_a_root_category_says_nothing_about_devices(root, read):
    categories = [{"name": root, "supercategory": "none"}, {"name": "carina", "supercategory": root}]
    labels = read(categories, [{"category_id": 1, "bbox": [2, 14, 4, 4]}])
    assert [(label.devices, label.airway_tube) for label in labels] == [(None, None)] * 2


def test_a_device_that_is_marked_but_not_traced_leaves_its_film_untraced(read):
    untraced, traced = read(["ETT"], [{"keypoints": []}, {"image_id": 2, "segmentation": [strip(20, 200)]}])
    assert (untraced.devices, untraced.airway_tube, traced.airway_tube) == (None, None, "ett")


@pytest.mark.parametrize("name", ["ward\\a.png", "C:\\exports\\a.png", "/data/upload/1/a.png", "../../media/a.png"])
def test_films_are_found_where_the_export_put_them(name, read, tmp_path):
    for path in ("images/ward/a.png", "images/a.png"):
        save(pattern(), tmp_path / path)
    label, _ = read(["carina"], [{"keypoints": TIP}], {"file_name": name, "height": None, "width": None})
    assert label.read_film().shape == pattern().shape


@pytest.mark.parametrize(
    ("categories", "annotations", "cause"),
    [
        (["ETT", "NGT"], [], "no annotation at all"),
        (["ETT"], [{"bbox": [1, 2, 3, 4]}], "1.png: ett is marked by a box or one point"),
        (["ETT"], [{"keypoints": TIP}], "name the category carina or ett_tip"),
        (["carina"], [{"keypoints": TIP}, {"keypoints": CARINA}], "carina is marked twice"),
        (["carina"], [{"keypoints": TIP, "category_id": 5}], "category 5, which is not listed"),
        (["carina"], [{"keypoints": TIP, "image_id": 5}], "image 5, which is not listed"),
        ([{"name": "marks", "keypoints": ["tip", "carina"]}], [{"keypoints": TIP}], "names 2 keypoints, not 1"),
        (["ETT"], [{"segmentation": {"size": [20, 10], "counts": "l1<8000`2"}}], "does not fit its image"),
        (["ETT"], [{"segmentation": {"size": [400, 400], "counts": "l1<8000`"}}], "damaged"),
        (["ETT"], [{"segmentation": {"size": [400, 400], "counts": [5, 5]}}], "damaged"),
    ],
)
def test_what_cannot_be_read_right_is_refused_by_cause(categories, annotations, cause, read):
    with pytest.raises(TubesegError, match=cause):
        read(categories, annotations)


def test_our_own_coco_reads_back_the_same(tmp_path):
    coiled = Device("gastric", [[30, 5], [39, 6], [3, 7]], end="tip", position="coiled")
    labels = [
        Label(image="a.png", shape=(40, 20), devices=(coiled,), airway_tube="none"),
        Label(image="b.png", shape=(40, 20), devices=()),
        Label(image="c.png"),
    ]
    mask = np.zeros((40, 20), bool)
    mask[3:33, 5:8] = True
    annotation = coco_annotation(coiled, mask)
    assert (annotation["area"], annotation["bbox"]) == (90, [5, 3, 3, 30])
    (tmp_path / "coco.json").write_text(json.dumps(to_coco(labels, [[annotation], [], []])))
    assert [
        replace(label, columns={}, folder=labels[0].folder) for label in read_labels(tmp_path / "coco.json")
    ] == labels
