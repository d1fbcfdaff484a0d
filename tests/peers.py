"""The listener and its DICOM peers, each started on loopback with a folder of its own."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from pydicom import uid
from pynetdicom import AE, build_context, evt

from batches import small_film, wait_until
from builders import TUBESEG, dicom, environment
from tubeseg.serve.listener.connections import keep_responses

LOOPBACK = "127.0.0.1"
ANSWER_CLASSES = {uid.SecondaryCaptureImageStorage, uid.SegmentationStorage, uid.ComprehensiveSRStorage}


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def dcmtk_program(program, name):
    """pynetdicom installs scripts with the names of some of DCMTK's programs, so look beside one that it lacks."""
    return Path(program("dcmconv")).with_stem(name)


def ward_film(number=0, **attributes):
    """A small CR film of its own patient and study."""
    patient = {"PatientName": "Doe^Jane", "PatientID": f"MRN-{number}", "StudyDate": "20310317", "StudyTime": "1015"}
    return dicom(small_film(number), **{"PixelSpacing": [5, 5], **patient, **attributes})


class Listening:
    """``tubeseg listen``, which can be killed and started again on its port. `log` holds all that it prints."""

    def __init__(self, out, *options, plugins=None, **popen):
        self.out, self.port, self.log = out, free_port(), out.with_name(f"{out.name}.log")
        self._command = [TUBESEG, "listen", *map(str, ("--port", self.port, "--out", out, *options))]
        self._popen = {"env": environment(plugins), **popen}
        self.log.touch()

    def start(self):
        starts = self.log.read_text().count("Listening as")
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._popen)
        wait_until(lambda: self.process.poll() is not None or self.log.read_text().count("Listening as") > starts)
        assert self.process.poll() is None, self.log.read_text()
        self.is_up = True
        return self

    def kill(self):
        self.is_up = False
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()


def store(port, *datasets, calling="WARD", **options):
    """Send over one association, and give each status: None where there was no answer."""
    ae = AE(calling)
    for pair in {(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID) for dataset in datasets}:
        ae.add_requested_context(*pair)
    association = ae.associate(
        LOOPBACK, port, ae_title="TUBESEG", evt_handlers=[(evt.EVT_CONN_OPEN, keep_responses)], **options
    )
    statuses = [association.send_c_store(x).get("Status") if association.is_established else None for x in datasets]
    association.release()
    return statuses


class Archive:
    """A destination that notes what it is sent. It answers with `status_of`, and refuses the `unknown` classes."""

    def __init__(self, *, status_of=lambda sop_class: 0, unknown=(), tls=None):
        self.port, self.stored, self.status_of = free_port(), [], status_of
        self.address = f"ARCHIVE@{LOOPBACK}:{self.port}"
        self._ae, self._tls = AE("ARCHIVE"), tls
        self._ae.supported_contexts = [build_context(sop_class) for sop_class in ANSWER_CLASSES - set(unknown)]

    def _store(self, event):
        status = self.status_of(event.request.AffectedSOPClassUID)
        if status == 0:
            self.stored.append((event.request.AffectedSOPClassUID, event.request.AffectedSOPInstanceUID))
        return status

    def __enter__(self):
        handlers = [(evt.EVT_C_STORE, self._store)]
        self._ae.start_server((LOOPBACK, self.port), block=False, evt_handlers=handlers, ssl_context=self._tls)
        return self

    def __exit__(self, *error):
        self._ae.shutdown()


@contextmanager
def orthanc(program, folder, dicom_port, listener_port):
    """Yield ``ask(path, body=None)``, for the REST interface of an Orthanc that knows the listener as "tubeseg".

    Orthanc cannot be bound to one address, so it is set to refuse everyone who is not on loopback.
    """
    http_port = free_port()
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "TemporaryDirectory": str(folder),
        "Plugins": [],
        "HttpPort": http_port,
        "RemoteAccessAllowed": False,
        "DicomAet": "ORTHANC",
        "DicomPort": dicom_port,
        "DicomAlwaysAllowStore": False,
        "DicomAlwaysAllowEcho": False,
        "DicomCheckModalityHost": True,
        "DicomModalities": {"tubeseg": ["TUBESEG", LOOPBACK, listener_port]},
    }
    folder.mkdir()
    (folder / "orthanc.json").write_text(json.dumps(settings))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, body=None):
        with direct.open(f"http://{LOOPBACK}:{http_port}{path}", body, timeout=60) as answer:
            return json.load(answer)

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(OSError):
            return ask("/system")

    with (folder / "log").open("w") as log, subprocess.Popen([program, folder / "orthanc.json"], stderr=log) as process:
        try:
            wait_until(is_up)
            yield ask
        finally:
            process.kill()


def is_closed(connection):
    """Wait for the other end to close, for far longer than any timeout under test."""
    deadline = time.monotonic() + 60
    connection.settimeout(60)
    with suppress(ConnectionError):
        while connection.recv(4096):
            assert time.monotonic() < deadline
    return True
