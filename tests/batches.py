"""Small films and quick runs, for the tests of output folders."""

import json
import time
import warnings
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from builders import dicom, pattern, save
from tubeseg.core.cli import main
from tubeseg.core.plugins import installed


def small_film(number=0, side=64):
    """Grey levels whose brightest pixel, the quick stage's tip, depends on `number`."""
    image = pattern((side, side)) * 0.8
    image[10 + number % 40, 30] = 1
    return image


def ward(folder, names):
    """A different film under each name: DICOM if it ends in .dcm."""
    for number, name in enumerate(names):
        save(dicom(small_film(number)) if name.endswith(".dcm") else small_film(number), folder / name)
    return folder


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def lines(out):
    return (out / "results.jsonl").read_bytes().count(b"\n") if (out / "results.jsonl").exists() else 0


def results(out, name="results.jsonl"):
    return [json.loads(line) for line in (out / name).read_text().splitlines()]


def contents(out):
    """The bytes of each film's outputs."""
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in out.glob("[dmot]*/*") if path.is_file()}


@contextmanager
def installed_again():
    """Find the plugins anew, on entering and on leaving."""
    installed.cache_clear()
    yield
    installed.cache_clear()


@pytest.fixture
def analyze(quick, tmp_path, monkeypatch):
    """Runs the command with the quick stage in `tmp_path`, in this process and with no workers."""

    def in_this_process(analysis, jobs, count, fork):
        return ((job, analysis(job)) for job in jobs)

    def run(*arguments, expect=0):
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            done = CliRunner().invoke(
                main, ["analyze", "--stages", "quick", *map(str, arguments)], catch_exceptions=False
            )
        assert done.exit_code == expect, done.output
        return done.output

    monkeypatch.syspath_prepend(quick)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tubeseg.core.batch.run._on_workers", in_this_process)
    monkeypatch.setattr("tubeseg.core.batch.analysis._loaded", {})
    with installed_again():
        yield run
