import json

import numpy as np
import pytest

from builders import pattern, save, write_lines
from tubeseg.core import Spacing, TubesegError
from tubeseg.core.geometry import Frame, from_entry
from tubeseg.core.labels import Label, read_labels
from tubeseg.core.support.errors import TubesegWarning

# (row, col) on a film of 1000 pixels, from entry to tip.
VENOUS_LINES = {
    "from the right arm": [(650, 20), (230, 220), (260, 430), (430, 450)],
    "from the left arm": [(600, 990), (220, 780), (280, 480), (420, 450)],
    "from the arm up the neck": [(650, 20), (230, 220), (230, 420), (30, 420)],
    "from the shoulder up the neck": [(240, 250), (230, 420), (20, 420)],
    "from the neck": [(20, 400), (250, 440), (430, 450)],
    "from the neck to a pulmonary artery": [(20, 400), (600, 450), (600, 600), (400, 560), (430, 350)],
}


def test_null_is_unlabelled_and_no_lines_seen_is_empty(tmp_path):
    lines = [
        {"image": "a", "devices": None, "lines_seen": True},
        {"image": "b", "lines_seen": False, "spacing_mm": [1, 2]},
    ]
    unknown, empty = read_labels(write_lines(tmp_path / "labels.jsonl", lines))
    assert (unknown.devices, unknown.airway_tube, empty.devices, empty.spacing) == (
        None,
        None,
        (),
        Spacing(1, 2),
    )


def test_carinanet(tmp_path):
    save(pattern(), tmp_path / "a.png")
    nan = [float("nan")] * 2
    content = {
        "/their/disk/a.png": {"ETT": [30, 10], "CARINA": [31, 20], "qualite": 2},
        "b.png": {"ETT": nan, "CARINA": [1, 2]},
    }
    (tmp_path / "annotations.json").write_text(json.dumps(content))
    (tmp_path / "spacing.csv").write_text("a.png, 0.139\n")
    first, second = read_labels(tmp_path / "annotations.json", spacing_table=tmp_path / "spacing.csv")
    assert (first.ett_tip, first.carina, first.columns["qualite"]) == ((10, 30), (20, 31), 2)
    assert first.read_film().spacing == Spacing(0.139, 0.139)
    assert (second.ett_tip, second.airway_tube, second.carina) == (None, None, (2, 1))


def test_clip(tmp_path):
    (tmp_path / "train_annotations.csv").write_text(
        "StudyInstanceUID,label,data\n"
        '1.2.3,ETT - Normal,"[[50, 90], [52, 5]]"\n1.2.3,NGT - Abnormal,"[[1, 2], [3, 400]]"\n'
        '1.2.4,Swan Ganz Catheter Present,"[[1, 2], [3, 4]]"\n'
    )
    with pytest.warns(TubesegWarning, match=r"tip may be at its other end.*1\.2\.4\.jpg"):
        first, second = read_labels(tmp_path / "train_annotations.csv")
    assert (first.image, first.airway_tube, first.ett_tip) == ("1.2.3.jpg", "ett", (90, 50))
    assert [device.type for device in first.devices + second.devices] == ["ett", "gastric", "venous"]
    assert second.airway_tube == "none"


@pytest.mark.parametrize(
    ("position", "tube"), [(0, "none"), (1, "ett"), (4.0, "ett"), (5, "tracheostomy"), (float("nan"), "ett")]
)
def test_carinanets_position_says_which_tube_it_is(position, tube, tmp_path):
    save(pattern(), tmp_path / "17.png")
    content = {"17": {"ETT": [30, 10], "CARINA": [31, 20], "position": position, "APEX": [[float("nan")] * 2] * 2}}
    (tmp_path / "annotations.json").write_text(json.dumps(content))
    (label,) = read_labels(tmp_path / "annotations.json")
    assert (label.image, label.airway_tube, label.ett_tip) == ("17.png", tube, (10, 30) if tube == "ett" else None)
    assert json.loads(json.dumps(label.to_dict(), allow_nan=False))["airway_tube"] == tube


@pytest.mark.parametrize("name", VENOUS_LINES)
def test_a_venous_lines_tip_is_found_from_either_end(name):
    line = np.array(VENOUS_LINES[name], float)
    for given in (line, line[::-1]):
        np.testing.assert_array_equal(from_entry(given, "outside", (1000, 1000)), line)


def test_the_rule_agrees_with_real_labels(shared):
    labels = [label for label in read_labels(shared / "labels.jsonl") if label.split == "val"]
    lines = [(d.centerline, label.shape) for label in labels for d in label.devices or () if d.type == "venous"]
    agree = [np.array_equal(from_entry(line[::-1], "outside", shape), line) for line, shape in lines]
    assert np.mean(agree) > 0.97


@pytest.mark.filterwarnings("ignore:.*tip may be")
@pytest.mark.parametrize("has_films", [True, False])
def test_clips_lines_end_in_the_chest_or_up_the_neck(has_films, tmp_path):
    rows = ["StudyInstanceUID,label,data"]
    for study, line in enumerate(VENOUS_LINES.values()):
        rows.append(f'{study},CVC - Normal,"{np.array(line)[::-1, ::-1].tolist()}"')
        if has_films:
            save(np.zeros((1000, 1000)), tmp_path / "train" / f"{study}.jpg")
    (tmp_path / "train_annotations.csv").write_text("\n".join(rows))
    tips = [label.devices[0].tip for label in read_labels(tmp_path / "train_annotations.csv")]
    assert tips == [line[-1] for line in VENOUS_LINES.values()]


def test_clips_patients_and_classes_are_kept(tmp_path):
    (tmp_path / "train_annotations.csv").write_text(
        "StudyInstanceUID,label,data\n"
        '1.1,ETT - Borderline,"[[50, 90], [52, 5]]"\n1.1,NGT - Incompletely Imaged,"[[1, 2], [3, 400]]"\n'
        '1.2,NGT - Abnormal,"[[1, 2], [3, 4]]"\n'
    )
    (tmp_path / "train.csv").write_text(
        "StudyInstanceUID,ETT - Borderline,ETT - Normal,NGT - Abnormal,PatientID\n1.1,1,0,0,007\n1.2,0,1,1,ab3\n"
    )
    with pytest.warns(TubesegWarning, match=r"not traced.*1\.2\.jpg"):
        whole, partial = read_labels(tmp_path / "train_annotations.csv")
    record = whole.to_dict()
    assert (record["patient"], record["ett_class"]) == ("007", "borderline")
    assert (record["classes"], whole.devices[1].end) == (["borderline", "incompletely_imaged"], "leaves_film")
    assert (partial.patient, partial.airway_tube, partial.devices) == ("ab3", "ett", None)


def test_a_label_keeps_all_that_it_says_through_a_read_and_a_write(tmp_path):
    record = {
        "image": "a.png",
        "view": "lateral",
        "carina": {"row": 4, "col": 6, "confidence": 2},
        "landmarks": {"hiatus": {"row": 8, "col": 6, "confidence": 1}},
        "devices": [{"type": "gastric", "centerline": [[0, 0], [9, 9]], "end": "lost", "position": "tip_not_seen"}],
    }
    (label,) = read_labels(write_lines(tmp_path / "labels.jsonl", [record]))
    written = label.to_dict()
    assert all(written[key] == record[key] for key in ("view", "carina", "landmarks"))
    assert record["devices"][0].items() <= written["devices"][0].items()
    assert Label.from_dict(written, tmp_path).to_dict() == written
    moved = label.moved(Frame.of((10, 10)).crop(1, 2, (5, 5)))
    assert moved.to_dict()["carina"] == {"row": 3, "col": 4, "confidence": 2}
    assert moved.points == {"carina": (3, 4), "hiatus": (7, 4)}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("annotations.xml", "<annotations/>", "export the labels as COCO"),
        ("tasks.json", '[{"data": {}}]', "export the labels as COCO"),
        ("annotations.json", '{"a.png": {"ETT": [1, 2], "position": 7}}', "a.png: position is 7"),
        ("labels.jsonl", '{"image": "a"}\n{"image": "b", "carina": {"row": 1}}', "line 2: 'col' is missing"),
    ],
)
def test_other_files_are_refused_by_cause(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(TubesegError, match=cause):
        read_labels(tmp_path / name)
