"""A pipeline's settings, checked before anything is loaded."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tubeseg.core.plugins import PlacementRule, Stage, StageOptions, StageSpec, installed
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import StrPath, digest


def default_stages() -> tuple[str, ...]:
    """The installed stages in their order, less any whose input the others do not give."""
    names: list[str] = []
    given: set[str] = set()
    for spec in sorted(installed().stages.values(), key=lambda spec: spec.order or 0):
        if spec.order is not None and given.issuperset(spec.needs):
            names.append(spec.name)
            given.update(spec.gives)
    return tuple(names)


@dataclass(frozen=True)
class Plan:
    """See `Pipeline` for the fields. A plan of stage names is small, and can be sent to a worker."""

    stages: Sequence[str | Stage]
    weights: Mapping[str, StrPath] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)
    calibration: StrPath | None = None
    device: str = "cpu"
    threads: int | None = None

    def __post_init__(self) -> None:
        given: set[str] = set()
        for step in self._steps():
            if missing := [need for need in step.needs if need not in given]:
                givers = [name for name, spec in installed().stages.items() if missing[0] in spec.gives]
                advice = (
                    f"put {givers[0]} before it" if givers else "install a package that does, such as tubeseg-detect"
                )
                raise UsageError(f"the stage {step.name} needs {missing[0]}, which no earlier stage gives: {advice}")
            given.update(step.gives)
        weighted = [step.name for step in self._steps() if isinstance(step, StageSpec) and step.weights]
        if unused := [name for name in self.weights if name not in weighted]:
            raise UsageError(
                f"weights were given for {unused[0]!r}; the stages that take them are: {', '.join(weighted)}"
            )
        if self.calibration and not any(isinstance(s, StageSpec) and "ett_tip" in s.gives for s in self._steps()):
            raise UsageError("a calibration needs the landmarks stage, given by name")
        self.rules()

    @property
    def gives(self) -> set[str]:
        """Every kind of finding that the stages give."""
        return {kind for step in self._steps() for kind in step.gives}

    def load_stages(self) -> tuple[Stage, ...]:
        """Load the stages that were given by name."""
        calibration = Path(self.calibration) if self.calibration else None
        return tuple(
            step.load(StageOptions(self._weights(step), self.device, calibration, self.threads))
            if isinstance(step, StageSpec)
            else step
            for step in self._steps()
        )

    def rules(self) -> tuple[PlacementRule, ...]:
        """The installed rules, with this plan's limits."""
        rules: dict[str, Any] = dict(installed().rules)
        known = [
            f"{name}.{limit.name}"
            for name, rule in rules.items()
            for limit in (dataclasses.fields(rule) if dataclasses.is_dataclass(rule) else ())
            if limit.name != "name"
        ]
        if unknown := [key for key in self.limits if key not in known]:
            raise UsageError(f"no limit is named {unknown[0]!r}; there are: {', '.join(known)}")
        for name, rule in rules.items():
            own = {key.split(".")[1]: value for key, value in self.limits.items() if key.startswith(f"{name}.")}
            rules[name] = dataclasses.replace(rule, **own) if own else rule
        return tuple(rules.values())

    def fingerprint(self) -> dict[str, Any]:
        """Everything here that could change a result, as JSON."""
        registry = installed()
        specs = [step for step in self._steps() if isinstance(step, StageSpec)]
        used = [("stages", spec.name) for spec in specs] + [("rules", name) for name in registry.rules]
        return {
            "stages": [step.name for step in self._steps()],
            "weights": {spec.name: digest(path) for spec in specs if (path := self._weights(spec))},
            "calibration": self.calibration and digest(Path(self.calibration)),
            "limits": dict(self.limits),
            "versions": {registry.owners[key]: registry.versions.get(registry.owners[key]) for key in used},
        }

    def _steps(self) -> list[StageSpec | Stage]:
        return [installed().get("stages", stage) if isinstance(stage, str) else stage for stage in self.stages]

    def _weights(self, spec: StageSpec) -> Path | None:
        return Path(self.weights[spec.name]) if spec.name in self.weights else spec.weights
