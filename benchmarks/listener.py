"""Times an idle listener, from acknowledging a film to storing its result, beside a warm pipeline with its outputs.

python benchmarks/listener.py LABELS [--films N]

The films are those of speed.py. Both sides use one core, and write the default outputs and the DICOM export.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
from pydicom import uid
from pynetdicom import AE

from speed import TUBESEG, evenly, write_dicom
from timing import seconds, table
from tubeseg.core import Pipeline, read_radiograph
from tubeseg.core.batch import write_film
from tubeseg.core.folder import OutputFolder
from tubeseg.core.labels import read_labels
from tubeseg.core.support.process import reuse_freed_memory

WRITERS = ("overlay", "worklist", "dicom")
MOST_RATIO = 2
POLL_SECONDS = 0.005
GIVE_UP_SECONDS = 300


def direct_seconds(pipeline: Pipeline, path: Path, out: Path) -> float:
    """Reading, analysing and writing one film in this process."""

    def work() -> None:
        film = read_radiograph(path)
        write_film(WRITERS, film, pipeline(film), out, path.stem)

    return seconds(work)


def listener_seconds(port: int, path: Path, results: OutputFolder) -> float:
    """From the listener's answer to one film's line in the results."""
    sender = AE()
    sender.add_requested_context(uid.ComputedRadiographyImageStorage, uid.ExplicitVRLittleEndian)
    association = sender.associate("127.0.0.1", port, ae_title="TUBESEG")
    known = len(results.ids())
    status = association.send_c_store(path).get("Status")
    acknowledged = time.perf_counter()
    association.release()
    while len(results.ids()) == known:
        if status != 0 or time.perf_counter() - acknowledged > GIVE_UP_SECONDS:
            raise SystemExit(f"the listener gave no result for {path.name}")
        time.sleep(POLL_SECONDS)
    return time.perf_counter() - acknowledged


def measure(paths: list[Path], folder: Path) -> tuple[float, float]:
    """The median seconds of the warm pipeline and of the listener, in turns. The first film only warms them."""
    pipeline = Pipeline.default(threads=1)
    command = [str(TUBESEG), "listen", "--port", "0", "--out", str(folder / "out"), "--export", "dicom"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as listener:
        try:
            port = int(listener.stdout.readline().rpartition(":")[2])
            results = OutputFolder(folder / "out")
            turns = [
                (direct_seconds(pipeline, path, folder / "direct"), listener_seconds(port, path, results))
                for path in paths
            ]
        finally:
            listener.terminate()
    direct, listened = zip(*turns[1:], strict=True)
    return statistics.median(direct), statistics.median(listened)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--films", type=int, default=20)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    reuse_freed_memory()
    labels = [x for x in read_labels(options.labels) if x.split == "val" and x.ett_tip and x.spacing and not x.is_child]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        chosen = evenly(labels, options.films + 1)
        direct, listened = measure([write_dicom(x, folder / f"{n}.dcm") for n, x in enumerate(chosen)], folder)
    rows = [
        ("a warm `Pipeline` call with its outputs", f"{direct:.2f} s"),
        ("acknowledgement to result", f"{listened:.2f} s"),
        (f"ratio (target: at most {MOST_RATIO})", f"{listened / direct:.2f}"),
    ]
    print(table((f"Median of {len(chosen) - 1} films", "Measured"), rows))


if __name__ == "__main__":
    main()
