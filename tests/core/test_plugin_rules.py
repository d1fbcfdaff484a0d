"""A plugin's rules, stages and weights: gated, isolated, and held to the contract."""

import importlib
import json
import sys
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from builders import ROOT
from stand_ins import Says, analyse, chest, detector, line, reasons, segmenter, verdicts, view
from tubeseg.core import Assessment, DeviceRule, Findings, Pipeline, TubesegError, Urgency, hookimpl, judge_again
from tubeseg.core.findings import GOOD
from tubeseg.core.pipeline import Plan
from tubeseg.core.plugins import StageSpec, installed
from tubeseg.core.testing import check_plugin

EXAMPLE = ROOT / "docs/examples/tubeseg-drain"
FLANK = [(200, 190), (20, 80)]


@dataclass(frozen=True)
class WholeFilmRule:
    """The form that takes the film, and judges all drains together."""

    name = "drain"
    nearest_mm: float = 20.0

    def __call__(self, film, findings):
        drains = [device for device in findings.devices if device.type == self.name]
        if not drains:
            return None
        carina = findings.landmarks.get("carina")
        if carina is None or film.spacing is None or film.spacing_problem:
            return Assessment(self.name, "indeterminate", reasons=(film.spacing_problem or "no carina",))
        distance_mm = min(abs(drain.tip.col - carina.col) for drain in drains) * film.spacing.col_mm
        return Assessment(self.name, "too_medial" if distance_mm < self.nearest_mm else "good", distance_mm)


class FilmRule(SimpleNamespace):
    def __call__(self, film, findings):
        return self.answer(film)


def film_rule(answer):
    return FilmRule(name="drain", answer=answer)


def device_rule(answer):
    members = {"name": "drain", "verdicts": (GOOD,), "judge": lambda self, device, findings: answer(device)}
    return type("Rule", (DeviceRule,), members)()


@pytest.fixture
def install():
    """Adds hooks' results to the installed plugins, for one test."""

    def hook(items):
        return hookimpl(lambda: items)

    def add(**offers):
        hooks = {f"tubeseg_{kind}": hook(items) for kind, items in offers.items()}
        installed().add(SimpleNamespace(**hooks), "a-plugin")

    installed.cache_clear()
    yield add
    installed.cache_clear()


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("tubeseg_drain")


def with_drains(*drains, seen=None, **options):
    return analyse(seen or view(), detector(), segmenter(*drains or [line("drain", FLANK)]), **options)


def test_the_examples_rule_judges_each_drain_and_its_meaning_is_stored(install, example):
    install(device_types=example.tubeseg_device_types(), rules=example.tubeseg_rules())
    found = with_drains(line("drain", FLANK), line("drain", [(200, -190), (30, -10)]), line("catheter", FLANK))
    installed.cache_clear()
    read = Findings.from_dict(json.loads(json.dumps(found.to_dict())))
    assert [(x.title, x.words, x.urgency, x.distance_mm) for x in map(read.assessment_of, read.devices)] == [
        ("Chest drain", "good", Urgency.FINE, 80),
        ("Chest drain", "close to the midline", Urgency.HIGH, 10),
    ]
    assert "no longer installed" in reasons(judge_again(read), "drain")


def test_a_rule_is_not_asked_without_what_it_needs(install, example):
    install(rules=example.tubeseg_rules())
    assert "tip is not seen" in reasons(with_drains(line("drain", FLANK, "lost")), "drain")
    assert "no pixel spacing" in reasons(with_drains(film=chest(None)), "drain")
    assert "carina was not found" in reasons(analyse(segmenter(line("drain", FLANK))), "drain")


def test_a_rule_that_takes_the_film_works_is_gated_and_can_be_judged_again(install):
    install(rules=[WholeFilmRule()])
    found = with_drains()
    assert (verdicts(found), found.assessment("drain").device_id) == ({"ett": "good", "drain": "good"}, "d1")
    again = judge_again(Findings.from_dict(found.to_dict()), limits={"drain.nearest_mm": 90}).assessment("drain")
    assert (again.verdict, again.words, again.urgency) == ("too_medial", "too medial", Urgency.HIGH)
    for doubt in ({"seen": view(child=0.9)}, {"seen": view(adult_pixel_mm=0.6)}, {"film": chest(age_years=9)}):
        assert verdicts(with_drains(**doubt))["drain"] == "indeterminate"


def test_no_rule_can_call_a_lateral_view_good(install):
    install(rules=[film_rule(lambda film: Assessment("drain", "good"))])
    assert verdicts(with_drains(film=chest(view="LL"))) == {"ett": "indeterminate", "drain": "indeterminate"}


def test_a_rule_that_reads_pixels_needs_the_film_to_judge_again(install):
    install(rules=[film_rule(lambda film: Assessment("drain", "good", float(film.pixels.max())))])
    assert "pixels" in reasons(judge_again(with_drains()), "drain")
    assert verdicts(judge_again(with_drains(), film=chest()))["drain"] == "good"


@pytest.mark.parametrize("form", [film_rule, device_rule])
@pytest.mark.parametrize(
    "answer",
    [
        lambda _: float("Doe^Jane"),
        lambda _: "good",
        lambda _: Assessment("ett", "no_tube"),
        lambda _: Assessment("drain", "good", float("nan")),
    ],
)
def test_a_faulty_rule_costs_only_its_own_verdict_and_quotes_nothing(install, form, answer, caplog):
    install(rules=[form(answer)])
    found = with_drains()
    assert verdicts(found) == {"ett": "good", "drain": "indeterminate"}
    assert "the drain rule failed" in reasons(found, "drain")
    assert "Doe" not in json.dumps(found.to_dict()) + caplog.text


@pytest.mark.parametrize("answer", [lambda _: None, lambda _: Assessment("drain", "fine")])
def test_a_device_rule_must_give_a_verdict_that_it_declared(install, answer):
    install(rules=[device_rule(answer)])
    assert verdicts(with_drains())["drain"] == "indeterminate"


def test_shared_and_device_weights_reach_the_stages_and_count_in_a_runs_identity(install, example, tmp_path):
    files = {name: tmp_path / name for name in ("follower", "mine", "drain")}
    for name, path in files.items():
        path.write_text(name)
    given = []

    def spec(name, **more):
        def load(options):
            given.append(options)
            return Says(name)

        return StageSpec(name=name, load=load, shared_weights={"follower": files["follower"]}, **more)

    drain = replace(example.tubeseg_device_types()[0], weights=files["drain"])
    install(stages=[spec("first"), spec("second", runs_type_weights=True)], device_types=[drain])
    found = Pipeline(["first", "second"], weights={"follower": files["mine"]})(chest())
    assert [options.shared_weights for options in given] == [{"follower": files["mine"]}] * 2
    assert [options.type_weights for options in given] == [{}, {"drain": files["drain"]}]
    assert set(found.weights) == {"follower", "drain"}
    choices = ({}, {"follower": files["mine"]}, {"drain": files["mine"]})
    assert len({str(Plan(["second"], weights).fingerprint()) for weights in choices}) == 3
    with pytest.raises(TubesegError, match="weights were given for 'drain'"):
        Plan(["first"], {"drain": files["mine"]})


def test_a_type_that_no_stage_can_find_is_named(install, example):
    finder = StageSpec(name="finder", load=lambda _: None, gives=("devices",), types=lambda _: ["stent"])
    install(device_types=[replace(example.tubeseg_device_types()[0], name="stent", weights=None)], stages=[finder])
    (sentence,) = Plan(["landmarks", "ridge", "catheters"]).undetectable()
    assert "'stent' of a-plugin" in sentence
    assert Plan(["catheters", "finder"]).undetectable() == []


def test_the_view_stage_comes_with_every_learnt_stage():
    assert Plan(["catheters"]).fingerprint()["stages"] == ["view", "catheters"]
    assert Plan(["landmarks", "ridge", "view"]).fingerprint()["stages"] == ["view", "landmarks", "ridge"]


def test_the_contract_passes_the_example(example):
    check_plugin(example)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"drain"', '"ett"', "already among"),
        ("@hookimpl", "", "registers nothing"),
        ("rng.normal", "np.random.normal", "rng alone"),
        ('needs = ("carina",)', "", "the rule drain failed: KeyError"),
        ("verdicts = (TOO_MEDIAL, GOOD)", "verdicts = (GOOD,)", "does not declare"),
        ("import numpy as np", "import numpy as np, sys; sys.modules['pytest']", "new process fails"),
        (
            "import numpy as np",
            "import numpy as np, sys\nif 'pytest' not in sys.modules: sys.modules['torch'] = np",
            "imports torch",
        ),
        (
            "    def judge(",
            "    def judge_untraced(self, _):\n        return Assessment('drain', 'good')\n\n    def judge(",
            "unfit film",
        ),
    ],
)
def test_the_contract_catches_faults(old, new, fault, tmp_path, monkeypatch):
    source = (EXAMPLE / "tubeseg_drain/__init__.py").read_text(encoding="utf-8")
    assert old in source
    source = source.replace("WEIGHTS = Path(__file__)", f"WEIGHTS = Path({str(EXAMPLE / 'tubeseg_drain/x')!r})")
    (tmp_path / "faulty.py").write_text(source.replace(old, new), encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    sys.modules.pop("faulty", None)
    with pytest.raises(AssertionError, match=fault):
        check_plugin(importlib.import_module("faulty"))
