"""A contract test for plugin authors: ``check_plugin(my_module)``."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from tubeseg.core.devices import Anatomy, Course, CrossSection, DeviceType
from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Assessment, Device, Findings, Landmark
from tubeseg.core.geometry import Point, Spacing, as_centerline
from tubeseg.core.plugins import Registry, StageOptions

__all__ = ["check_plugin"]


def check_plugin(plugin: ModuleType) -> None:
    """Exercise all that a plugin module registers, and raise AssertionError at the first broken promise.

    It must register something, clash with no installed name, and import no torch. Its device types
    must draw repeatably, and its stages, rules and writers must cope with a film that shows nothing.
    """
    own, others = Registry(), Registry.from_entry_points(without=[plugin.__name__])
    try:
        own.add(plugin, plugin.__name__)
    except Exception as error:
        raise AssertionError(f"the plugin does not load: {error}") from error
    _require(bool(own.owners), "it registers nothing: are its hooks marked with @hookimpl?")
    _require(not own.problems, f"it registers a name twice: {own.problems}")
    for key in own.owners:
        _require(key not in others.owners, f"{key[1]!r} is already among the {key[0]} of {others.owners.get(key)}")
    probe = f"import sys; sys.path[:] = {sys.path!r}; import {plugin.__name__}; sys.exit(3 * ('torch' in sys.modules))"
    _require(
        subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode != 3,
        "importing it imports torch",
    )

    for kind in own.device_types.values():
        _check_device_type(kind)
    film = Radiograph(np.random.default_rng(0).random((160, 200)), (2.0, 1.8), source="contract.png")
    empty = Findings.of(film)
    busy = replace(
        empty,
        landmarks={"ett_tip": Landmark(40, 100), "carina": Landmark(60, 100)},
        devices=tuple(
            Device(name, np.array([(0, 90), (40, 100)])) for name in {**others.device_types, **own.device_types}
        ),
    )
    for spec in own.stages.values():
        stage = spec.load(StageOptions(weights=spec.weights))
        _require(
            (stage.name, stage.needs, stage.gives) == (spec.name, spec.needs, spec.gives),
            f"{spec.name} differs from its spec",
        )
        for before in (empty, busy):
            after = stage.run(film, before)
            _require(isinstance(after, Findings), f"the stage {spec.name} must return Findings")
            json.dumps(after.to_dict(), allow_nan=False)
    for name, rule in own.rules.items():
        for verdict in (rule(case, found) for case in (film, Radiograph(film.pixels)) for found in (empty, busy)):
            _require(
                verdict is None or isinstance(verdict, Assessment),
                f"the rule {name} must return an Assessment or None",
            )
            _require(verdict is None or verdict.device == name, f"the rule {name} judged another device")
    for name, writer in own.writers.items():
        for findings in (empty, busy):
            with tempfile.TemporaryDirectory() as folder:
                for path in (writer.film(film, findings, Path(folder), "film") if writer.film else {}).values():
                    _require(
                        path.is_file() and path.is_relative_to(folder),
                        f"the writer {name} must write in its folder",
                    )


def _check_device_type(kind: DeviceType) -> None:
    for seed in range(40):
        anatomy = Anatomy(Point(200, 256), Spacing(0.7, 0.8), size=1.0 if seed % 2 else 0.3)
        first, again = (kind.course(np.random.default_rng(seed), anatomy) for _ in range(2))
        _require(isinstance(first, Course), f"the course of {kind.name} must return a Course")
        points = as_centerline(first.points_mm)
        _require(np.array_equal(points, again.points_mm), f"the course of {kind.name} must depend on its rng alone")
        _require(np.abs(points).max() < 2000, f"the course of {kind.name} must be in millimetres from the carina")
        section = kind.cross_section(np.random.default_rng(seed), anatomy)
        _require(isinstance(section, CrossSection), f"the cross_section of {kind.name} must return a CrossSection")


def _require(promise: bool, message: str) -> None:
    if not promise:
        raise AssertionError(message)
