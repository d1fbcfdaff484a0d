import re
import runpy
import sys

import pytest

from builders import ROOT
from examples import examples, furnish, run_page

PAGES = sorted([ROOT / "README.md", *ROOT.glob("packages/*/README.md"), *ROOT.glob("docs/**/*.md")])
INSTALLS_A_PACKAGE = ROOT / "docs/plugins.md"  # .ci/installs runs it, in an environment of its own


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are written for a POSIX shell")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page != INSTALLS_A_PACKAGE],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_examples_run(page, tmp_path):
    furnish(tmp_path)
    run_page(page, tmp_path)


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_api_reference_is_current():
    built = runpy.run_path(str(ROOT / "docs/build_api.py"))["reference"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == built, "run python docs/build_api.py"


def test_the_example_plugin_stays_short():
    example = (ROOT / "docs/examples/tubeseg-drain/tubeseg_drain/__init__.py").read_text()
    assert len(example.splitlines()) < 100
