import os
import shutil

import pytest
from hypothesis import settings

from batches import analyze  # noqa: F401
from builders import SHARED, install_plugin
from tubeseg.core import Pipeline

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

QUICK_STAGE = '''
import os, time
from dataclasses import replace
from tubeseg.core import Landmark, hookimpl
from tubeseg.core.findings import Calibration
from tubeseg.core.plugins import StageSpec

class Brightest:
    """The tip is the brightest pixel. File names ask for trouble."""
    name, needs, gives = "quick", (), ("ett_tip", "carina")

    def run(self, film, findings):
        name = os.path.basename(film.source)
        if "crash" in name:
            os.abort()
        time.sleep(60 * ("hang" in name))
        if "raise" in name:
            raise RuntimeError("a bug in a plugin")
        time.sleep(0.1 * ("slow" in name))
        row, col = divmod(int(film.pixels.argmax()), film.shape[1])
        marks = {"ett_tip": Landmark(row, col, 0.9), "carina": Landmark(40, col, 0.9)}
        findings = findings.with_evidence({"ett_course.quick": 0.9})
        return replace(findings, landmarks=marks, calibration=Calibration(3, 0, 1, 2))

@hookimpl
def tubeseg_stages():
    return [StageSpec(name="quick", load=lambda options: Brightest(), gives=Brightest.gives, order=None)]
'''


@pytest.fixture(scope="session", autouse=True)
def pseudonym_key(tmp_path_factory):
    """Keeps the tests away from the user's own key."""
    path = tmp_path_factory.mktemp("key") / "pseudonym.key"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUBESEG_KEY_FILE", str(path))
        yield path


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline.default()


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """A plugin folder with a stage named quick, which needs no torch."""
    return install_plugin(tmp_path_factory.mktemp("quick"), "quick-stage", QUICK_STAGE)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real films in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH. Only CI insists on it."""

    def find(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("TUBESEG_REQUIRE_TOOLS") else pytest.skip)(f"needs {name}")
        return path

    return find
