import os
import shutil
import subprocess

import pytest

from builders import TUBESEG, install_plugin
from review_builders import MARKED_STAGE, build_ward


@pytest.fixture(scope="session")
def analyze_marked(tmp_path_factory):
    """Analyses the ward in a project folder with the stand-in stage."""
    plugin = install_plugin(tmp_path_factory.mktemp("marked"), "marked-stage", MARKED_STAGE)
    path = os.pathsep.join(filter(None, [str(plugin), os.environ.get("PYTHONPATH")]))

    def analyze(project, *options):
        command = [TUBESEG, "analyze", "ward", "--out", "out", "--stages", "marked", "--export", "dicom", *options]
        done = subprocess.run(
            command, cwd=project, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 1 and done.stderr.count("Error:") == 1, done.stderr  # the damaged file

    return analyze


@pytest.fixture(scope="session")
def analysed(tmp_path_factory, analyze_marked):
    project = tmp_path_factory.mktemp("analysed")
    build_ward(project / "ward")
    analyze_marked(project)
    return project


@pytest.fixture
def out(analysed, tmp_path):
    """A test's own copy of the analysed project, which has therefore moved. This is its output folder."""
    return shutil.copytree(analysed, tmp_path / "project") / "out"


@pytest.fixture(scope="module")
def chromium(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def tabs(chromium):
    """Opens an address in a new tab. No tab may meet a script's error, or ask another server for anything."""
    context = chromium.new_context(viewport={"width": 1400, "height": 900})
    faults = []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: "://127.0.0.1:" in request.url or faults.append(request.url))
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert faults == []
