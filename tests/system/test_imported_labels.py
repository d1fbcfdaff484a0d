"""Other people's label files, through ``evaluate``. Each marks the very points that the stage finds."""

import json

import pytest

from batches import small_film
from builders import save, tubeseg

TIP, CARINA = [30, 10], [30, 40]  # (x, y)


def coco(categories, annotations):
    return {
        "images": [{"id": 1, "file_name": "ward\\1.2.jpg", "width": None, "height": None}],
        "categories": [{"id": number} | category for number, category in enumerate(categories)],
        "annotations": [{"image_id": 1} | annotation for annotation in annotations],
    }


def keypoint(x, y):
    return [x + 0.5, y + 0.5, 2]


def strip(top, bottom):
    return [30.5, top + 0.5, 30.5, bottom + 0.5, 30.6, bottom + 0.5]


FILES = {
    "named keypoints": coco(
        [{"name": "ETT", "keypoints": ["carina", "ett_tip"]}],
        [{"category_id": 0, "keypoints": keypoint(*CARINA) + keypoint(*TIP)}],
    ),
    "a tube in two parts, under a root": coco(
        [{"name": "films"}, {"name": "ETT", "supercategory": "films"}, {"name": "Carina", "supercategory": "films"}],
        [
            {"category_id": 1, "segmentation": [strip(0, 5), strip(7, 10)]},
            {"category_id": 2, "keypoints": []},
            {"category_id": 2, "keypoints": keypoint(*CARINA)},
        ],
    ),
    "CarinaNet": {"/their/disk/1.2.jpg": {"ETT": TIP, "CARINA": CARINA, "position": 1}},
}


@pytest.fixture(scope="module")
def project(quick, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    save(small_film(), folder / "ward/1.2.jpg")
    tubeseg("analyze", "ward", "--stages", "quick", "--spacing", 5, "--out", "out", plugins=quick, cwd=folder)
    return folder


@pytest.mark.parametrize("name", FILES)
def test_the_points_are_where_the_file_put_them(name, project):
    (project / "labels.json").write_text(json.dumps(FILES[name]))
    images = ["--images", "ward"] if name == "CarinaNet" else []
    report = json.loads(tubeseg("evaluate", "out", "labels.json", *images, "--json", cwd=project).stdout)
    assert [report["errors"][point]["mean_mm"] for point in ("ett_tip", "carina")] == [0, 0]


def test_clip_can_be_grouped_by_class(project):
    (project / "clip.csv").write_text('StudyInstanceUID,label,data\n1.2,ETT - Borderline,"[[30, 10], [30, 0]]"\n')
    (project / "train.csv").write_text("StudyInstanceUID,PatientID\n1.2,007\n")
    done = tubeseg("evaluate", "out", "clip.csv", "--group-by", "ett_class", "--json", cwd=project)
    assert list(json.loads(done.stdout)["groups"]) == ["borderline"]
