"""``tubeseg listen`` against real peers on loopback."""

import json
import os
import re
import shutil
import socket
import ssl
import struct
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from batches import lines, results, small_film, wait_until
from builders import TUBESEG, dicom, environment, install_plugin, save, tubeseg
from peers import (
    ANSWER_CLASSES,
    LOOPBACK,
    Archive,
    Listening,
    dcmtk_program,
    free_port,
    is_closed,
    orthanc,
    store,
    ward_film,
)
from tubeseg.core.films.decoding import READABLE_SYNTAXES
from tubeseg.core.folder import OutputFolder
from tubeseg.serve.listener.inbox import Inbox, RefusedError

pytestmark = pytest.mark.filterwarnings("ignore")

TROUBLE = """
import os
from tubeseg.core import hookimpl
from tubeseg.core.plugins import StageSpec, Writer

class Crashing:
    name, needs, gives = "crashing", (), ()

    def run(self, film, findings):
        if film.header.get("ImageComments") == "crash":
            os.abort()
        return findings

def write(film, findings, out, stem):
    if (out.parent / "disk-full").exists():
        raise OSError(28, "No space left on device")
    return {}

@hookimpl
def tubeseg_stages():
    return [StageSpec(name="crashing", load=lambda options: Crashing(), order=None)]

@hookimpl
def tubeseg_writers():
    return [Writer(name="filling", film=write, default=True)]
"""

# Pictures and exports are most of a small film's cost. These keep one small DICOM object a film.
LIGHT_WRITERS = """
from pydicom import Dataset, FileMetaDataset, uid
from tubeseg.core.reports import dicom, overlay, worklist
from tubeseg.core.support.files import replacing

def export(film, findings, out, stem):
    answer, path = Dataset(), out / "dicom" / f"{stem}.sc.dcm"
    answer.file_meta = FileMetaDataset()
    answer.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    answer.SOPClassUID = uid.SecondaryCaptureImageStorage
    answer.SOPInstanceUID = uid.generate_uid(entropy_srcs=[film.header.SOPInstanceUID])
    with replacing(path) as scratch:
        answer.save_as(scratch, enforce_file_format=True)
    return {"dicom_sc": path}

dicom.write_dicom = export
overlay.write_overlay = worklist.write_thumbnail = lambda *arguments: {}
"""


def with_plugin(quick, folder, name, source):
    return install_plugin(shutil.copytree(quick, folder / "plugins"), name, source)


def listening(tmp_path, plugins, *options, stages="quick", **popen):
    return Listening(tmp_path / "out", "--stages", stages, "--workers", 1, *options, plugins=plugins, **popen)


@pytest.fixture(scope="module")
def listener(tmp_path_factory, quick):
    folder = tmp_path_factory.mktemp("listener")
    plugins = with_plugin(quick, folder, "trouble", TROUBLE)
    options = ("--allow", "WARD", "--allow", "ICU", "--max-mb", 1, "--timeout", 2)
    with listening(folder, plugins, *options, stages="quick,crashing") as running:
        yield running
    assert running.process.returncode == 0 or os.name == "nt"


def new_results(listener, send, count):
    """The `count` results that follow `send()`. A last film shows that no more are on their way."""
    before = {line["id"] for line in results(listener.out)}
    send()
    assert store(listener.port, dicom(small_film(side=63))) == [0]
    wait_until(lambda: any(x["shape"] == [63, 63] and x["id"] not in before for x in results(listener.out)))
    new = [line for line in results(listener.out) if line["id"] not in before and line["shape"] != [63, 63]]
    assert len(new) == count, new
    return new


def dcmtk(program, name, listener, *arguments, calling="WARD", called="TUBESEG"):
    command = [dcmtk_program(program, name), "-aet", calling, "-aec", called, LOOPBACK, str(listener.port), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_answers_echoes_to_its_own_title_from_those_allowed(listener, program):
    assert f"Listening as TUBESEG@127.0.0.1:{listener.port}" in listener.log.read_text()
    assert dcmtk(program, "echoscu", listener).returncode == 0
    assert "Calling AE Title Not Recognized" in dcmtk(program, "echoscu", listener, calling="OTHER").stderr
    assert "Called AE Title Not Recognized" in dcmtk(program, "echoscu", listener, called="OTHER").stderr
    wait_until(lambda: "rejected 'OTHER'" in listener.log.read_text())


def test_every_transfer_syntax_from_storescu_gives_the_same_tip(listener, program, tmp_path):
    conversions = {
        "-xi": ("dcmconv", "+ti"),
        "-xb": ("dcmconv", "+tb"),
        "-xd": ("dcmconv", "+td"),
        "-xr": ("dcmcrle",),
        "-xs": ("dcmcjpeg", "+e1"),
        "-xx": ("dcmcjpeg", "+ee", "+q", "100"),
        "-xy": ("dcmcjpeg", "+eb", "+q", "100"),
        "-xt": ("dcmcjpls",),
    }

    def send():
        for proposal, (converter, *options) in conversions.items():
            plain = save(ward_film(SOPClassUID=uid.DigitalXRayImageStorageForPresentation), tmp_path / "plain.dcm")
            subprocess.run([program(converter), *options, plain, tmp_path / "film.dcm"], check=True)
            assert dcmtk(program, "storescu", listener, proposal, tmp_path / "film.dcm").returncode == 0

    new = new_results(listener, send, len(conversions))
    assert [(line["error"], line["landmarks"]["ett_tip"]["row"]) for line in new] == [(None, 10)] * len(conversions)
    folder = OutputFolder(listener.out)
    assert len({folder.read_film(line).header.file_meta.TransferSyntaxUID for line in new}) == len(conversions)


def test_it_takes_every_syntax_that_is_read_and_prefers_one_with_no_loss(listener):
    offers = [*([syntax] for syntax in READABLE_SYNTAXES), [uid.JPEGBaseline8Bit, uid.JPEGLSLossless], [uid.MPEG2MPML]]
    ae = AE("WARD")
    for offer in offers:
        ae.add_requested_context(uid.ComputedRadiographyImageStorage, offer)
    association = ae.associate(LOOPBACK, listener.port, ae_title="TUBESEG")
    taken = [context.transfer_syntax[0] for context in association.accepted_contexts]
    association.release()
    assert taken == [*READABLE_SYNTAXES, uid.JPEGLSLossless]


def test_other_objects_and_its_own_are_refused(listener):
    def send():
        for sop_class in (uid.CTImageStorage, *ANSWER_CLASSES):
            assert store(listener.port, ward_film(SOPClassUID=sop_class)) == [None]
        assert store(listener.port, ward_film(Manufacturer="tubeseg")) == [0xA900]

    new_results(listener, send, 0)


def test_a_film_sent_twice_has_one_result_but_two_pictures_under_one_uid_have_two(listener):
    film, compressed = (ward_film(SOPInstanceUID="1.2.3", StudyInstanceUID="1.2.4") for _ in range(2))
    compressed.compress(uid.RLELossless, generate_instance_uid=False)

    def send():
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(lambda _: store(listener.port, film), range(3))) == [[0]] * 3
        assert store(listener.port, compressed) == [0]

    new_results(listener, send, 1)
    other = ward_film(5, SOPInstanceUID="1.2.3", StudyInstanceUID="1.2.4", PatientID="MRN-0")
    new_results(listener, lambda: store(listener.port, other, other), 1)


def test_a_crash_costs_one_film_which_can_be_sent_again(listener):
    film = ward_film(ImageComments="crash")
    crashed, after = new_results(listener, lambda: store(listener.port, film, ward_film()), 2)
    assert (crashed["error"], after["error"]) == ("the worker process crashed on this file", None)
    del film.ImageComments
    new_results(listener, lambda: store(listener.port, film), 0)
    wait_until(lambda: not OutputFolder(listener.out).get(crashed["id"])["error"])


def test_identifiers_stay_in_the_private_folder_and_a_uid_is_never_a_path(listener):
    film = ward_film(AccessionNumber="ACC-99", SOPInstanceUID="../../../escaped", StudyInstanceUID="1.2.999.77")
    (line,) = new_results(listener, lambda: store(listener.port, film), 1)
    path = OutputFolder(listener.out).film_path(line)
    assert path.parent == listener.out.resolve() / ".private/received"
    assert os.name == "nt" or [part.stat().st_mode & 0o077 for part in (path, *path.parents[:2])] == [0] * 3
    wait_until(lambda: line["source"] in (listener.out / "results.csv").read_text())
    shared = [file for file in listener.out.parent.rglob("*.*") if file.is_file() and ".private" not in file.parts]
    written = "".join(file.name + file.read_text("latin-1") for file in shared if file.suffix != ".part")
    assert not re.search(r"Doe\^|MRN-|ACC-99|escaped|1\.2\.999|20310317", written)


def test_review_shows_films_as_they_arrive(listener, quick):
    command = [TUBESEG, "review", listener.out, "--no-browser"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment(quick)) as review:
        try:
            page = re.search(r"http://\S+", review.stdout.readline())[0]
            (line,) = new_results(listener, lambda: store(listener.port, ward_film()), 1)
            wait_until(lambda: line["id"] in json.load(direct.open(f"{page}order")))
            assert direct.open(f"{page}films/{line['id']}/pixels").headers["Film-Shape"] == "64,64"
        finally:
            review.kill()


def test_oversize_objects_and_stalled_senders_are_cut_off_while_others_are_served(listener):
    def send():
        starts = [b"", b"\x01\x00" + struct.pack(">I", 200) + b"\0" * 20, b"\x01\x00" + struct.pack(">I", 1 << 31)]
        connections = [socket.create_connection((LOOPBACK, listener.port)) for _ in starts]
        for connection, start in zip(connections, starts, strict=True):
            connection.sendall(start)
        idle = AE("WARD")
        idle.add_requested_context(Verification)
        association = idle.associate(LOOPBACK, listener.port, ae_title="TUBESEG")
        assert association.is_established
        assert store(listener.port, dicom(np.zeros((1024, 1024)))) == [None]
        assert store(listener.port, *(dicom(small_film(side=500)) for _ in range(3))) == [0] * 3
        for connection in connections:
            with connection:
                assert is_closed(connection)
        wait_until(lambda: association.is_aborted)

    new_results(listener, send, 3)
    assert "over the limit of 1 MB" in listener.log.read_text()


def test_a_film_whose_outputs_do_not_fit_waits_for_room(listener):
    def send():
        (listener.out.parent / "disk-full").touch()
        before = lines(listener.out)
        assert store(listener.port, ward_film()) == [0]
        wait_until(lambda: "No space left on device" in listener.log.read_text())
        (listener.out.parent / "disk-full").unlink()
        wait_until(lambda: lines(listener.out) > before)

    assert new_results(listener, send, 1)[0]["error"] is None


@pytest.mark.parametrize("failure", ["no room", "write fails"])
def test_a_full_disk_refuses_the_store_and_keeps_nothing(tmp_path, monkeypatch, failure):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    inbox = Inbox(tmp_path, has_failed=lambda path: False)
    content = save(ward_film(), tmp_path / "film.dcm").read_bytes()
    if failure == "no room":
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=len(content)))
    else:
        monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RefusedError) as refusal:
        inbox.accept(content)
    assert (refusal.value.status, list((tmp_path / ".private/received").iterdir())) == (0xA700, [])


def test_wrong_usage_and_a_taken_port_or_folder_are_one_error(listener, quick, tmp_path):
    def error(*options, expect):
        return tubeseg("listen", "--stages", "quick", *options, plugins=quick, expect=expect, timeout=120).stderr

    assert "is not AE@HOST:PORT" in error("--port", 0, "--out", tmp_path / "a", "--send", "PACS:104", expect=2)
    assert not (tmp_path / "a").exists()
    assert "another run" in error("--port", 0, "--out", listener.out, expect=2)
    assert "cannot listen" in error("--port", listener.port, "--out", tmp_path / "b", expect=1)


def test_a_film_pushed_from_orthanc_comes_back_as_three_objects_in_its_study(tmp_path, quick, program):
    pacs_port = free_port()
    with (
        listening(tmp_path, quick, "--send", f"ORTHANC@{LOOPBACK}:{pacs_port}") as running,
        orthanc(program("Orthanc"), tmp_path / "orthanc", pacs_port, running.port) as ask,
    ):
        stored = ask("/instances", save(ward_film(), tmp_path / "film.dcm").read_bytes())
        ask("/modalities/tubeseg/store", stored["ID"].encode())
        wait_until(lambda: len(ask("/instances")) == 4)
        assert ask("/studies") == [stored["ParentStudy"]]
        classes = {ask(f"/instances/{instance}/simplified-tags")["SOPClassUID"] for instance in ask("/instances")}
        assert classes == {uid.ComputedRadiographyImageStorage, *ANSWER_CLASSES}
    assert os.name == "nt" or (running.out / "dicom").stat().st_mode & 0o077 == 0


def test_with_tls_both_ways_an_object_that_is_refused_holds_up_no_other(tmp_path, quick, program):
    certificate, key = tmp_path / "site.pem", tmp_path / "site.key"
    subprocess.run(
        [
            *(program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
            *("-subj", "/CN=site", "-addext", f"subjectAltName=IP:{LOOPBACK}", "-out", certificate, "-keyout", key),
        ],
        check=True,
        capture_output=True,
    )
    server, client, stranger = (
        ssl.create_default_context(purpose, cafile=certificate)
        for purpose in (ssl.Purpose.CLIENT_AUTH, ssl.Purpose.SERVER_AUTH, ssl.Purpose.SERVER_AUTH)
    )
    for context in (server, client):
        context.load_cert_chain(certificate, key)
    refusals = [0xA700]
    archive = Archive(
        status_of=lambda sop_class: refusals.pop() if refusals else 0, unknown=[uid.SegmentationStorage], tls=server
    )
    options = ("--tls-cert", certificate, "--tls-key", key, "--tls-ca", certificate, "--send", archive.address)
    with (
        archive,
        listening(tmp_path, quick, *options) as running,
        socket.create_connection((LOOPBACK, running.port)),  # it never shakes hands
    ):
        assert store(running.port, ward_film()) == [None]
        assert store(running.port, ward_film(), tls_args=(stranger, LOOPBACK)) == [None]
        assert store(running.port, ward_film(), tls_args=(client, LOOPBACK)) == [0]
        wait_until(lambda: len(archive.stored) == 2)
    assert {sop_class for sop_class, _ in archive.stored} == ANSWER_CLASSES - {uid.SegmentationStorage}
    assert "does not take Segmentation Storage" in running.log.read_text()


def test_500_films_from_four_senders_survive_two_kills_and_a_destination_that_is_down(tmp_path, quick, program):
    films = [save(ward_film(number), tmp_path / f"films/{number}.dcm") for number in range(500)]
    archive, storescu = Archive(), dcmtk_program(program, "storescu")
    plugins = with_plugin(quick, tmp_path, "light-writers", LIGHT_WRITERS)
    running = listening(tmp_path, plugins, "--send", archive.address)

    def send(waiting):
        """As a modality does: whatever was not acknowledged is sent again, and nothing else."""

        def attempt():
            command = [storescu, "-v", "-R", "-aec", "TUBESEG", LOOPBACK, str(running.port), *waiting]
            done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TCP_NODELAY": "1"})
            del waiting[: (done.stdout + done.stderr).count("Received Store Response (Success)")]
            return not waiting

        wait_until(lambda: running.is_up and attempt())

    def received():
        return len(list((running.out / ".private/received").glob("*.dcm")))

    with running, ThreadPoolExecutor(4) as senders:
        sending = [senders.submit(send, films[start::4]) for start in range(4)]
        wait_until(lambda: received() >= 100)
        running.kill()
        assert lines(running.out) < received() < 500
        running.start()
        wait_until(lambda: "cannot send" in running.log.read_text())
        with archive:
            wait_until(lambda: len(archive.stored) >= 50)
            running.kill()
            assert len(archive.stored) < 500
            running.start()
            for sender in sending:
                sender.result()
            wait_until(lambda: lines(running.out) >= 500 and len(set(archive.stored)) >= 500)
    stored = results(running.out)
    assert len(stored) == len({line["patient"]["pseudonym"] for line in stored}) == len(set(archive.stored)) == 500
    assert len(archive.stored) <= 501  # the one in flight at the kill is sent again, under the same UID
