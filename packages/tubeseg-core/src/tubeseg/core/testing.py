"""A contract test for plugin authors: ``check_plugin(my_module)``."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from tubeseg.core.devices import Anatomy, Course, CrossSection, DeviceType
from tubeseg.core.films import Radiograph
from tubeseg.core.findings import GOOD, Device, End, Findings, Landmark
from tubeseg.core.gate import claims_of, gated
from tubeseg.core.geometry import Point, Spacing, as_centerline
from tubeseg.core.plugins import DeviceRule, Registry, Rule, StageOptions, StageSpec, Writer
from tubeseg.core.rules.assessing import questions

__all__ = ["check_plugin"]

IMPORTS_TORCH = 3  # the probe's exit status
LANDMARKS = {
    "ett_tip": (40, 100),
    "carina": (60, 100),
    "cavoatrial": (80, 88),
    "right_dome": (115, 55),
    "left_dome": (122, 150),
    "hiatus": (125, 106),
}
Case = tuple[Radiograph, Findings]


def check_plugin(plugin: ModuleType) -> None:
    """Exercise all that a plugin module registers, and raise AssertionError at the first broken promise.

    It must register something, clash with no installed name, and import alone and without torch.
    Its device types must draw repeatably. Its stages, rules and writers must cope with an empty
    film, a busy one, one with no spacing, a child's and an unfit one.
    """
    own, others = Registry(), Registry.from_entry_points(without=[plugin.__name__])
    with _must_not_raise("loading the plugin"):
        own.add(plugin, plugin.__name__)
    _require(bool(own.owners), "it registers nothing: are its hooks marked with @hookimpl?")
    _require(not own.problems, f"it registers a name twice: {own.problems}")
    for kind, name in own.owners:
        owner = others.owners.get((kind, name))
        _require(owner is None, f"{name!r} is already among the {kind} of {owner}")
    _check_import(plugin.__name__)

    cases = list(_cases({**others.device_types, **own.device_types}))
    for device_type in own.device_types.values():
        _check_device_type(device_type)
    for spec in own.stages.values():
        _check_stage(spec, cases)
    for rule in own.rules.values():
        _check_rule(rule, cases)
    for writer in own.writers.values():
        _check_writer(writer, cases)


def _check_import(module: str) -> None:
    status = f"{IMPORTS_TORCH} if 'torch' in sys.modules else 0"
    probe = f"import sys; sys.path[:] = {sys.path!r}; import {module}; sys.exit({status})"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, errors="replace")
    _require(done.returncode != IMPORTS_TORCH, "importing it imports torch")
    _require(done.returncode == 0, f"importing it in a new process fails with status {done.returncode}:\n{done.stderr}")


def _cases(types: Mapping[str, DeviceType]) -> Iterator[Case]:
    """Films, each with findings that have been through the gate."""
    pixels, spacing = np.random.default_rng(0).random((160, 200)), (2.0, 1.8)
    films = [
        Radiograph(pixels, spacing, source="contract.png"),
        Radiograph(pixels),
        Radiograph(pixels, spacing, age_years=3),
        Radiograph(pixels, spacing, view="LL"),
    ]
    landmarks = {name: Landmark(*point) for name, point in LANDMARKS.items()}
    ends: tuple[End, ...] = ("tip", "lost")
    line = np.array([(0, 90), (40, 100)])
    devices = tuple(Device(name, line, end=end, id=f"{name}-{end}") for name in types for end in ends)
    for film in films:
        empty = replace(Findings.of(film), claims=claims_of(film))
        yield film, gated(empty)
        yield film, gated(replace(empty, devices=devices))
        yield film, gated(replace(empty, devices=devices, landmarks=landmarks))


def _check_device_type(kind: DeviceType) -> None:
    _require(kind.weights is None or Path(kind.weights).is_file(), f"the weights of {kind.name} are not there")
    for seed in range(40):
        anatomy = Anatomy(Point(200, 256), Spacing(0.7, 0.8), size=1.0 if seed % 2 else 0.3)
        with _must_not_raise(f"drawing a {kind.name}"):
            first, again = (kind.course(np.random.default_rng(seed), anatomy) for _ in range(2))
            section = kind.cross_section(np.random.default_rng(seed), anatomy)
        _require(isinstance(first, Course), f"the course of {kind.name} must return a Course")
        points = as_centerline(first.points_mm)
        _require(np.array_equal(points, again.points_mm), f"the course of {kind.name} must depend on its rng alone")
        _require(np.abs(points).max() < 2000, f"the course of {kind.name} must be in millimetres from the carina")
        _require(isinstance(section, CrossSection), f"the cross_section of {kind.name} must return a CrossSection")


def _check_stage(spec: StageSpec, cases: list[Case]) -> None:
    with _must_not_raise(f"loading the stage {spec.name}"):
        stage = spec.load(StageOptions(weights=spec.weights, shared_weights=spec.shared_weights))
    matches = (stage.name, stage.needs, stage.gives) == (spec.name, spec.needs, spec.gives)
    _require(matches, f"{spec.name} differs from its spec")
    for film, before in cases:
        with _must_not_raise(f"the stage {spec.name}"):
            after = stage.run(film, before)
            _require(isinstance(after, Findings), "it must return Findings")
            json.dumps(after.to_dict(), allow_nan=False)


def _check_rule(rule: Rule, cases: list[Case]) -> None:
    if isinstance(rule, DeviceRule):
        _require(bool(getattr(rule, "verdicts", ())), f"the rule {rule.name} must declare its verdicts")
    for film, findings in cases:
        for _, ask in questions(rule, film, findings):
            with _must_not_raise(f"the rule {rule.name}"):
                answer = ask()
            # The gate overrules such a verdict, but the rule has judged a device that the film does not list.
            is_withheld = not findings.unfit or answer is None or answer.verdict != GOOD.name
            _require(is_withheld, f"the rule {rule.name} calls an unfit film good")


def _check_writer(writer: Writer, cases: list[Case]) -> None:
    if writer.film is None:
        return
    for film, findings in cases:
        with tempfile.TemporaryDirectory() as folder:
            with _must_not_raise(f"the writer {writer.name}"):
                paths = writer.film(film, findings, Path(folder), "film").values()
            is_inside = all(path.is_file() and path.is_relative_to(folder) for path in paths)
            _require(is_inside, f"the writer {writer.name} must write in its folder")


@contextmanager
def _must_not_raise(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise AssertionError(f"{action} failed: {type(error).__name__}: {error}") from error


def _require(promise: bool, message: str) -> None:
    if not promise:
        raise AssertionError(message)
