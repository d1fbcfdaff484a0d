import json

import numpy as np
import pytest

from builders import pattern, save, write_lines
from tubeseg.core import Spacing, TubesegError
from tubeseg.core.labels import read_labels
from tubeseg.core.labels.tables import read_reader_calls, read_spacing_table
from tubeseg.core.support.errors import TubesegWarning

FILMS = ["ward/a é.png", "ward/b.png"]


def spacings(tmp_path, text, films=FILMS):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_spacing_table(tmp_path / "table.csv", films)


@pytest.mark.parametrize(
    "text",
    [
        "image,mm\na é.png,0.139\nb.png,0.2\n",
        "\ufeffImage,MM\r\na é.png,0.139\r\n\r\n,\r\nward\\b.png,0.2",
        "Spacings, ward 4\n\nimage;mm\na é.png;0,139\nb.png;0,2\n",
        "sep=;\nmm;note;image\n0,139;x, y;a é.png\n0,2;;b\n",
        'image,row mm,col_mm\n"a é.png","0,139",0.139\nb.png,.2,2e-1\nb.png,0.2,0.2\n',
        "image\tmm\na e\u0301.png\t0.139\nb.png\t0.2 mm\n",
        "a é.png, 0.139\nb.png, 0.2\n",
        "Spacings\na é.png;0,139\nb.png;0,2\n",
    ],
)
def test_tables_as_spreadsheets_save_them(text, tmp_path):
    assert spacings(tmp_path, text) == {FILMS[0]: Spacing(0.139, 0.139), FILMS[1]: Spacing(0.2, 0.2)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,mm\nb.png,0.1\nward/b.png,0.2\n", "lines 2 and 3 conflict about ward/b.png"),
        ("image,mm\nb.png,0,139\n", "line 2 has 3 cells"),
        ("image,mm\nb.png,wide\n", "line 2: mm is 'wide'"),
        ("image,mm\nb.png,0\n", r"line 2 \(b.png\): a spacing must be positive"),
        ("image,row_mm,col_mm\nb.png,0.2\n", "line 2: col_mm is empty"),
        ("image,dpi\nb.png,150\n", "expected the columns"),
        ("image,mm\n", "no rows"),
        ("", "expected the columns"),
    ],
)
def test_bad_tables_name_the_cause(text, cause, tmp_path):
    with pytest.raises(TubesegError, match=cause):
        spacings(tmp_path, text)


def test_rows_are_matched_by_path(tmp_path):
    films = ["x/a.png", "y/a.png"]
    with pytest.warns(TubesegWarning, match=r"no film matches z/a\.png"):
        assert spacings(tmp_path, "image,row_mm,col_mm\ny/a.png,1,2\nz/a.png,3,3", films) == {"y/a.png": Spacing(1, 2)}
    with pytest.raises(TubesegError, match=r"could be x/a\.png or y/a\.png"):
        spacings(tmp_path, "a.png,1", films)


def test_reader_calls(tmp_path):
    (tmp_path / "calls.csv").write_text("Image;Verdict\nb.png;Too low\na é.png;GOOD\n")
    assert read_reader_calls(tmp_path / "calls.csv", FILMS) == {FILMS[1]: True, FILMS[0]: False}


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
    first, second = read_labels(tmp_path / "train_annotations.csv")
    assert (first.image, first.airway_tube, first.ett_tip) == ("1.2.3.jpg", "ett", (90, 50))
    assert [device.type for device in first.devices + second.devices] == ["ett", "gastric", "venous"]
    assert second.airway_tube == "none"


@pytest.mark.parametrize(
    "segmentation",
    [
        [[3.5, 0.5, 5.5, 0.5, 5.5, 11.5, 3.5, 11.5]],
        {"size": [20, 10], "counts": [60, 12, 8, 12, 8, 12, 88]},
        {"size": [20, 10], "counts": "l1<8000`2"},
    ],
)
def test_coco(segmentation, tmp_path):
    content = {
        "images": [{"id": n, "file_name": f"{n}.png", "height": 20, "width": 10} for n in (1, 2)],
        "categories": [{"id": 7, "name": "ETT"}, {"id": 8, "name": "Carina"}],
        "annotations": [
            {"image_id": 1, "category_id": 7, "segmentation": segmentation},
            {"image_id": 1, "category_id": 8, "bbox": [2, 14, 4, 4]},
        ],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content))
    tube, empty = read_labels(tmp_path / "coco.json")
    np.testing.assert_allclose(tube.ett_tip, (11, 4), atol=1)
    assert (tube.carina, empty.airway_tube, empty.devices) == ((15.5, 3.5), "none", ())
