import multiprocessing
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from batches import installed_again, lines, wait_until, ward
from builders import TUBESEG, environment, pattern, records, save, tubeseg
from tubeseg.core.batch import Analysis
from tubeseg.core.batch.jobs import Job
from tubeseg.core.batch.settings import Settings
from tubeseg.core.batch.store import ResultStore
from tubeseg.core.batch.workers import Workers
from tubeseg.core.folder import Given
from tubeseg.core.pipeline import Plan


def arguments(folder, out, *more):
    return [str(part) for part in ("analyze", folder, "--out", out, "--stages", "quick", "--spacing", 5, *more)]


@pytest.fixture(scope="module")
def serial(tmp_path_factory, quick):
    """Thirty slow films and their results from one uninterrupted worker."""
    folder = ward(tmp_path_factory.mktemp("ward"), [f"slow{n}.png" for n in range(30)])
    out = tmp_path_factory.mktemp("serial")
    tubeseg(*arguments(folder, out, "--workers", 1), plugins=quick)
    return folder, records(out)


def test_bad_files_crashes_and_bugs_cost_one_film_each(tmp_path, quick):
    folder = ward(tmp_path / "ward", ["a.png", "crash.png", "raise.png", "z.png"])
    (folder / "empty.dcm").touch()
    done = tubeseg(*arguments(folder, tmp_path / "out", "--workers", 1), plugins=quick, expect=1)
    errors = {name: record["error"] for name, record in records(tmp_path / "out").items()}
    assert errors.pop("raise.png").startswith("the analysis failed: RuntimeError in quick_stage")
    assert errors == {
        "a.png": None,
        "crash.png": "the worker process crashed on this file",
        "empty.dcm": "the file is empty",
        "z.png": None,
    }
    assert f"Error: {folder / 'empty.dcm'}: the file is empty\n" in done.stderr


def test_a_single_film_is_shielded_too(tmp_path, quick):
    film = ward(tmp_path, ["crash.png"]) / "crash.png"
    done = tubeseg(*arguments(film, tmp_path / "out"), plugins=quick, expect=1)
    assert done.stderr == f"Error: {film}: the worker process crashed on this file\n"


def test_a_hang_and_the_death_of_an_idle_worker_cost_no_other_film(tmp_path, quick, monkeypatch):
    monkeypatch.syspath_prepend(quick)
    folder = ward(tmp_path, ["hang.png", "a.png", "b.png"])
    with installed_again():
        analysis = Analysis(Plan(["quick"]), (), tmp_path)
    jobs = {
        name: Job(id=name, source=name, path=str(folder / name), given=Given(), writers=(), origin={})
        for name in ("hang.png", "a.png", "b.png")
    }
    with Workers(analysis, 1, film_seconds=2) as workers:
        errors = [record["error"] for _, record in workers.run([jobs["hang.png"], jobs["a.png"]])]
        assert errors == ["the worker process took over 2 s on this file", None]
        for child in multiprocessing.active_children():
            if child.name == "pebble_pool_worker":
                child.kill()
                child.join()
        assert [record["error"] for _, record in workers.run([jobs["b.png"]])] == [None]


def test_killed_and_run_again_it_loses_and_doubles_nothing(tmp_path, quick, serial):
    folder, expected = serial
    command = arguments(folder, tmp_path, "--workers", 2)
    for done in (3, 12):
        with subprocess.Popen([TUBESEG, *command], env=environment(quick)) as run:
            wait_until(lambda done=done: lines(tmp_path) >= done)
            run.kill()
        with (tmp_path / "results.jsonl").open("a") as file:
            file.write('{"format": 1, "sour')
    assert lines(tmp_path) < 30
    assert "done in an earlier run" in tubeseg(*command, plugins=quick).stdout
    assert records(tmp_path) == expected


def test_reruns_skip_their_own_output_and_redo_changed_films(tmp_path, quick):
    folder = ward(tmp_path, ["a/x.png", "b/x.png"])
    inputs = {path: path.read_bytes() for path in folder.rglob("*.png")}
    tubeseg(*arguments(folder, folder, "--export", "masks"), plugins=quick)
    assert len(list(folder.glob("overlays/*.png"))) == 2
    assert all(path.read_bytes() == content for path, content in inputs.items())
    save(1 - pattern((50, 64)), folder / "b/x.png")
    assert "1 done in an earlier run" in tubeseg(*arguments(folder, folder, "--export", "masks"), plugins=quick).stdout
    assert (lines(folder), records(folder)["x.png"]["shape"]) == (2, [50, 64])


def test_other_settings_foreign_files_and_second_runs_are_refused(tmp_path, quick):
    folder, out = ward(tmp_path / "ward", ["a.png"]), tmp_path / "out"
    tubeseg(*arguments(folder, out), plugins=quick)
    before = records(out)
    assert (
        "other limits" in tubeseg(*arguments(folder, out, "--limit", "ett.low_mm=25"), plugins=quick, expect=2).stderr
    )
    assert records(out) == before
    (folder / "results.csv").write_text("mine")
    assert "not from an earlier run" in tubeseg(*arguments(folder, folder), plugins=quick, expect=2).stderr
    with ResultStore.open(tmp_path / "busy", Settings({})):
        assert "another run" in tubeseg(*arguments(folder, tmp_path / "busy"), plugins=quick, expect=2).stderr


@pytest.mark.parametrize(
    "options", [["--stages", "ridge"], ["--spacing", "0"], ["--export", "fax"], ["--weights", "x"]]
)
def test_wrong_usage_exits_2_before_anything_is_written(options, tmp_path):
    tubeseg("analyze", ward(tmp_path, ["a.png"]), "--out", tmp_path / "out", *options, expect=2)
    assert not (tmp_path / "out").exists()


def test_a_failed_write_is_one_error_and_leaves_earlier_results_whole(tmp_path, quick):
    resource = pytest.importorskip("resource")
    folder, out = ward(tmp_path / "ward", ["a.png"]), tmp_path / "out"
    tubeseg(*arguments(folder, out), plugins=quick)
    before = {path: path.read_bytes() for path in out.rglob("*.*") if not {".lock", ".private"} & set(path.parts)}
    ward(folder, ["b.png"])

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    failed = tubeseg(*arguments(folder, out), plugins=quick, expect=1, preexec_fn=little_room)
    assert failed.stderr.count("\n") == 1
    assert "overlays" in failed.stderr
    assert {
        path: path.read_bytes() for path in out.rglob("*.*") if not {".lock", ".private"} & set(path.parts)
    } == before
    assert "Not a directory" in tubeseg(*arguments(folder, folder / "a.png" / "out"), plugins=quick, expect=1).stderr


def test_dask_gives_the_serial_results_though_a_worker_is_killed(tmp_path, quick, serial):
    from distributed import Client

    folder, expected = serial
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", str(Path(sys.executable).with_name("dask"))
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, env=environment(quick), stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        start(dask, "scheduler", "--port", str(port), *local)
        workers = [start(dask, "worker", address, "--nthreads", "1", "--no-nanny", *local) for _ in range(2)]
        with Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        run = start(TUBESEG, *arguments(folder, tmp_path, "--scheduler", address))
        wait_until(lambda: lines(tmp_path) >= 6)
        os.kill(workers[0].pid, 9)
        assert lines(tmp_path) < 30
        assert run.wait(120) == 0
    assert records(tmp_path) == expected
