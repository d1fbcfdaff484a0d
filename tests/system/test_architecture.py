"""Imports point one way, and the public names are there, documented and typed."""

import importlib
import logging
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import tubeseg.core
from builders import ROOT
from examples import examples

PACKAGES = ("core", "detect", "ridge", "serve", "synth")
MISSPELT = """
ett = findings.assessment("ett")
assert ett is not None
print(ett.verdict == "too_low")
print(ett.verdict == "to_low")
print(ett.distance)
"""


def test_the_import_rules_hold():
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("package", PACKAGES)
def test_public_names_exist_and_are_documented(package):
    module = importlib.import_module(f"tubeseg.{package}")
    assert all(getattr(module, name).__doc__ for name in module.__all__)
    assert not (ROOT / f"packages/tubeseg-{package}/src/tubeseg/__init__.py").exists()


def test_the_version_is_public_and_the_library_logs_nothing_unasked():
    assert tubeseg.core.__version__ == version("tubeseg-core")
    assert any(isinstance(handler, logging.NullHandler) for handler in logging.getLogger("tubeseg").handlers)


def test_mypy_passes_the_readme_and_catches_a_misspelt_verdict(tmp_path):
    readme = "".join(code for language, code in examples(ROOT / "README.md") if language == "python")
    (tmp_path / "user.py").write_text(readme + MISSPELT, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    errors = [line for line in report.splitlines() if ": error:" in line]
    assert len(errors) == 2, report
    assert "to_low" in errors[0]
    assert '"distance"' in errors[1]
