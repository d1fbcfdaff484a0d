"""However a header is damaged, none of its text reaches a result, a page, a log, a warning or the terminal."""

import logging
import re
import struct
import threading
import traceback
import warnings
from contextlib import contextmanager
from functools import cache

import numpy as np
import pydicom
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.datadict import dictionary_VR
from pydicom.tag import Tag

from batches import results, small_film
from builders import tubeseg
from film_variants import TOP, file_bytes, item, plain_dataset
from tubeseg.core import Device, Pipeline, TubesegError, read_radiograph
from tubeseg.core.batch import write_film
from tubeseg.core.support.errors import TubesegWarning
from tubeseg.core.support.privacy import muted_libraries, safe_message, withholding_library_text

MARKS = re.compile(rb"QZMARK|515A4D41524B|19610423|23\W04\W1961|1961\W04\W23|7654321987", re.IGNORECASE)
IDENTIFIERS = {
    "PatientName": "QZMARKA^QZMARKB",
    "PatientID": "QZMARKC",
    "AccessionNumber": "QZMARKD",
    "InstitutionName": "QZMARKE",
    "ReferringPhysicianName": "QZMARKF",
    "StudyID": "QZMARKG",
    "PatientBirthDate": "19610423",
    "StudyInstanceUID": "1.2.7654321987.1",
    "SeriesInstanceUID": "1.2.7654321987.2",
    "SOPInstanceUID": "1.2.7654321987.3",
}
OTHERS = {
    "SpecificCharacterSet": "ISO_IR 100",
    "StudyTime": "101010",
    "PatientSex": "F",
    "ViewPosition": "AP",
    "BodyPartExamined": "CHEST",
    "Laterality": "L",
    "PatientOrientation": ["L", "F"],
    "SeriesNumber": 1,
    "NumberOfFrames": 1,
    "PixelSpacing": [5.5, 5.5],
    "WindowCenter": 2047,
    "RescaleSlope": 1,
    "ShutterShape": "RECTANGULAR",
    "PresentationLUTShape": "IDENTITY",
    "BurnedInAnnotation": "NO",
    "LossyImageCompression": "00",
    "FrameOfReferenceUID": "1.2.7654321987.4",
}
WRONG_VALUES = (b"QZMARKH", b"19610423", b"23/04/1961", b"QZMARKI\\QZMARKJ", b"\xff\x1b$QZMARKK" * 12)
SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)


def marked_dataset():
    view = item(CodeValue="QZMARKL", CodingSchemeDesignator="QZMARKM", CodeMeaning="QZMARKN")
    return plain_dataset(np.uint16(small_film() * TOP), (6, 6), ViewCodeSequence=view, **IDENTIFIERS, **OTHERS)


KEYWORDS = [element.keyword for element in marked_dataset() if element.keyword != "PixelData"]


@cache
def marked_file(syntax=uid.ExplicitVRLittleEndian):
    dataset = marked_dataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    return file_bytes(dataset)


def tag_bytes(keyword):
    return struct.pack("<HH", Tag(keyword).group, Tag(keyword).element)


def with_value(keyword, value, vr=None):
    """A file in which one attribute is replaced, byte for byte."""
    content = marked_file()
    start = content.index(tag_bytes(keyword))
    old_length, header_bytes = struct.unpack_from("<H", content, start + 6)[0], 8
    if dictionary_VR(keyword) == "SQ":
        old_length, header_bytes = struct.unpack_from("<I", content, start + 8)[0], 12
    vr, value = vr or dictionary_VR(keyword), value + b" " * (len(value) % 2)
    length = struct.pack("<xxI" if vr in ("SQ", "UN") else "<H", len(value))
    return content[: start + 4] + vr.encode() + length + value + content[start + header_bytes + old_length :]


def run_on(keyword, until="PatientSex", syntax=uid.ExplicitVRLittleEndian):
    """A file in which one attribute's length takes in all that follows, up to another."""
    content = bytearray(marked_file(syntax))
    start, end = content.index(tag_bytes(keyword)), content.index(tag_bytes(until))
    length_at = start + (4 if syntax.is_implicit_VR and Tag(keyword).group > 2 else 6)
    if end > start:
        struct.pack_into("<H", content, length_at, end - start - 8)
    return bytes(content)


@st.composite
def damaged_files(draw):
    keywords, syntax = st.sampled_from(KEYWORDS), draw(st.sampled_from(SYNTAXES))
    match draw(st.sampled_from(["run on", "wrong value", "wrong type", "bytes"])):
        case "run on":
            content = run_on(draw(keywords | st.just("TransferSyntaxUID")), draw(keywords), syntax)
        case "wrong value":
            content = with_value(draw(keywords), draw(st.sampled_from(WRONG_VALUES)))
        case "wrong type":
            vr = draw(st.sampled_from(["SQ", "UN", "DA", "DS", "IS", "UI", "FD", "AT", "PN"]))
            content = with_value(draw(keywords), draw(st.sampled_from(WRONG_VALUES)), vr)
        case _:
            content = marked_file(syntax)
            start = draw(st.integers(132, content.index(b"\xe0\x7f\x10\0")))
            content = content[:start] + draw(st.binary(max_size=4)) + content[start + draw(st.integers(0, 8)) :]
    return content


@contextmanager
def everything_said():
    """Collect every warning, and every log record down to the debugging ones."""
    said = []
    handler = logging.Handler()
    handler.emit = lambda record: said.append(handler.format(record))
    loggers = [logging.getLogger(name) for name in ("", "pydicom", "highdicom")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield said
        said += [str(warning.message) for warning in caught]
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.removeHandler(handler)
            logger.setLevel(level)


def assert_unmarked(text, where):
    content = text if isinstance(text, bytes) else text.encode(errors="replace")
    found = MARKS.search(content.replace(b"\0", b""))
    assert not found, f"{where}: {found.string[max(0, found.start() - 80) : found.end() + 20]}"


def assert_folder_unmarked(out):
    """DICOM exports alone may name their patient, since they go back to the archive."""
    for path in out.rglob("*"):
        assert_unmarked(str(path), "a file's name")
        if path.is_file() and path.suffix != ".dcm":
            assert_unmarked(path.read_bytes(), path)


class OneLine:
    """Finds a line on any film, so that every kind of export is tried."""

    name, needs, gives = "one-line", (), ("devices",)

    def run(self, film, findings):
        return findings.with_devices([Device("gastric", [[0, 30], [50, 32]], found_by=self.name, end="tip")])


@pytest.fixture(scope="module")
def one_line():
    return Pipeline([OneLine()])


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(content=damaged_files())
def test_nothing_leaks_in_python(content, one_line, tmp_path_factory, capfd):
    out = tmp_path_factory.mktemp("out")
    with everything_said() as said:
        try:
            film = read_radiograph(content)
            findings = one_line(film)
            written = write_film(["dicom"], film, findings, out, "film")
            said += [repr(film), repr(findings), str(findings.to_dict()), repr(written)]
            said += map(str, (film.view, film.body_part, film.modality, film.doubts, film.spacing_problem))
        except TubesegError as error:
            said += traceback.format_exception(error)
    assert_unmarked("\n".join([*said, *capfd.readouterr()]), "said")
    assert_folder_unmarked(out)


def test_nothing_leaks_through_the_command(quick, tmp_path):
    before_the_patient = ["TransferSyntaxUID", "MediaStorageSOPClassUID", *KEYWORDS[: KEYWORDS.index("PatientSex")]]
    films = [marked_file(), with_value("PatientBirthDate", b"23/04/1961")]
    films += [run_on(keyword) for keyword in before_the_patient]
    films += [with_value(keyword, WRONG_VALUES[-1]) for keyword in KEYWORDS]
    for number, content in enumerate(films):
        (tmp_path / f"{number}.dcm").write_bytes(content)
    out = tmp_path / "out"
    options = ["--stages", "quick", "--export", "dicom", "--export", "masks", "--workers", 1, "--out", out]
    done = tubeseg("analyze", tmp_path, *options, plugins=quick, expect=1)
    lines = results(out)
    assert len(lines) == len(films)
    assert sum("dicom_sc" in line["files"] for line in lines) > len(films) / 2
    assert_unmarked(done.stdout + done.stderr, "the terminal")
    assert_folder_unmarked(out)


def quote_a_mark():
    pydicom.DataElement("StudyInstanceUID", "UI", "QZMARK", validation_mode=pydicom.config.WARN)


def test_muting_silences_a_library_on_its_own_thread_alone():
    with everything_said() as said, muted_libraries():
        quote_a_mark()
        warnings.warn("our own", TubesegWarning, stacklevel=1)
    assert said == ["our own"]
    with everything_said() as said, muted_libraries():
        other = threading.Thread(target=quote_a_mark)
        other.start()
        other.join()
    assert sum("QZMARK" in text for text in said) >= 2  # a log record and a warning


@pytest.mark.parametrize("error", [ValueError("QZMARK"), KeyError("QZMARK"), OSError("QZMARK")])
def test_a_librarys_exception_keeps_only_its_type_and_place(error):
    with pytest.raises(TubesegError) as caught, withholding_library_text("cannot go on"):
        raise error
    assert re.fullmatch(rf"cannot go on: {type(error).__name__} in \S*test_leaks, line \d+", safe_message(caught.value))
    assert_unmarked("".join(traceback.format_exception(caught.value)), "the traceback")
