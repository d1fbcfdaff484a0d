import subprocess
import sys
from types import SimpleNamespace

import pytest

from builders import install_plugin, pattern, records, save, tubeseg
from tubeseg.core import Pipeline, Radiograph, TubesegError, hookimpl
from tubeseg.core.plugins import Registry

CLASH = """
from dataclasses import replace
from tubeseg.core import hookimpl
from tubeseg.core.devices.builtin import BUILTIN_TYPES

@hookimpl
def tubeseg_device_types():
    return [BUILTIN_TYPES[0], replace(BUILTIN_TYPES[0], name="stent")]
"""
EXTRAS = """
import click
from tubeseg.core import hookimpl
from tubeseg.core.plugins import Writer

def note(film, findings, out, stem):
    (out / f"{stem}.txt").write_text(str(film.shape))
    return {"note": out / f"{stem}.txt"}

@hookimpl
def tubeseg_writers():
    return [Writer(name="note", film=note), Writer(name="faulty", film=lambda *_: 1 / 0)]

@hookimpl
def tubeseg_commands():
    return [click.Command("hello", callback=lambda: print("hello from a plugin"))]
"""


def test_broken_and_clashing_plugins_are_named_while_the_rest_work(tmp_path):
    for name, source in {"a-broken": "import no_such_module", "a-clash": CLASH, "extras": EXTRAS}.items():
        install_plugin(tmp_path, name, source)
    listing = tubeseg("plugins", plugins=tmp_path)
    assert "a-broken: not loaded: ModuleNotFoundError" in listing.stderr
    assert "a-clash: its device type 'ett' is ignored: tubeseg-core has that name" in listing.stderr
    assert all(name in listing.stdout for name in ("stent", "landmarks", "ridge", "hello"))
    assert tubeseg("hello", plugins=tmp_path).stdout == "hello from a plugin\n"


def test_a_plugins_writer_runs_and_its_failure_spares_the_findings(tmp_path, quick):
    plugins = f"{install_plugin(tmp_path / 'plugins', 'extras', EXTRAS)}:{quick}"
    film, out = save(pattern(), tmp_path / "a.png"), tmp_path / "out"
    tubeseg(
        "analyze",
        film,
        "--out",
        out,
        "--stages",
        "quick",
        "--export",
        "note",
        "--export",
        "faulty",
        plugins=plugins,
        expect=1,
    )
    record = records(out)["a.png"]
    assert (out / record["files"]["note"]).read_text() == "(48, 64)"
    assert record["landmarks"]
    assert "faulty writer failed" in record["warnings"][0]


def test_a_plugin_with_one_bad_hook_registers_nothing():
    registry = Registry()
    with pytest.raises(TypeError, match="not a named stage"):
        registry.add(SimpleNamespace(tubeseg_stages=hookimpl(lambda: ["landmarks"])), "sloppy")
    assert not registry.owners


def test_a_missing_stage_names_its_package():
    with pytest.raises(TubesegError, match="needs the package tubeseg-ridge"):
        Registry().get("stages", "ridge")


def test_listing_plugins_imports_nothing_heavy():
    probe = (
        "import sys; from tubeseg.core.cli import main; main(['plugins'], standalone_mode=False);"
        "print(sorted({'torch', 'cv2', 'scipy', 'pydicom', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).endswith("[]\n")


@pytest.mark.parametrize(
    ("stages", "options", "cause"),
    [
        (["ridge", "landmarks"], {}, "ridge needs ett_tip.*put landmarks before it"),
        (["lungs"], {}, "no stage is named 'lungs'"),
        (["catheters"], {"weights": {"landmarks": "x"}}, "weights were given for 'landmarks'"),
        ([], {"limits": {"ett.lowest": 1}}, "no limit is named"),
        (["landmarks"], {"device": "abacus"}, "torch device"),
    ],
)
def test_impossible_pipelines_are_refused(stages, options, cause):
    with pytest.raises(TubesegError, match=cause):
        Pipeline(stages, **options)


def test_stage_objects_and_limits():
    stage = SimpleNamespace(
        name="mine", needs=(), gives=(), run=lambda film, found: found.with_evidence({"ett.mine": 0.35})
    )
    verdicts = [
        Pipeline([stage], limits=limits)(Radiograph(pattern())).assessment().verdict
        for limits in ({}, {"ett.absent_below": 0.4})
    ]
    assert verdicts == ["indeterminate", "no_tube"]
