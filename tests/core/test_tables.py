import pytest

from tubeseg.core import Spacing, TubesegError
from tubeseg.core.labels.tables import read_reader_calls, read_spacing_table
from tubeseg.core.support.errors import TubesegWarning

FILMS = ["ward/a é.png", "ward/b.png"]


def spacings(tmp_path, text, films=FILMS, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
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
        "Image,Row (mm),ColMM\ra é.png,0.139,0.139\rb.png,0.2,0.2\r",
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
        ("image,age,dpi\nb.png,3,150\n", "expected the columns"),
        ("PK\3\4\0\0,", "save it as CSV"),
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


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252", "utf-8-sig"])
def test_encodings(encoding, tmp_path):
    text = "\ufeff" * (encoding == "utf-16-be") + "image\tmm\r\na é.png\t0,139\r\n"
    assert spacings(tmp_path, text, encoding=encoding) == {FILMS[0]: Spacing(0.139, 0.139)}


@pytest.mark.parametrize("cells", [",", " , ", "0.2,", ",0.2", "NA,NA", "#N/A,#DIV/0!", "nan,nan", "-,-"])
def test_a_blank_spacing_costs_only_its_film_which_is_named(cells, tmp_path):
    with pytest.warns(TubesegWarning, match=r"no spacing is given for b\.png"):
        found = spacings(tmp_path, f"image,row_mm,col_mm\nb.png,{cells}\na é.png,1,2\n")
    assert found == {FILMS[0]: Spacing(1, 2)}


def test_a_table_may_give_only_ages(tmp_path):
    assert spacings(tmp_path, "image,Age (days),note\nb.png,3,twin\n") == {}


def test_a_blank_call_is_named(tmp_path):
    (tmp_path / "calls.csv").write_text("image,verdict\nb.png,\na é.png,too-low\n", encoding="utf-8")
    with pytest.warns(TubesegWarning, match=r"no verdict is given for b\.png"):
        assert read_reader_calls(tmp_path / "calls.csv", FILMS) == {FILMS[0]: True}
