"""A pipeline's settings, checked before anything is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tubeseg.core.plugins import Rule, Stage, StageOptions, StageSpec, installed
from tubeseg.core.rules.limits import with_limits
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import StrPath, digest

Step = StageSpec | Stage


def default_stages() -> tuple[str, ...]:
    """The installed stages in their order, less any whose input the others do not give."""
    names: list[str] = []
    given: set[str] = set()
    for spec in sorted(installed().stages.values(), key=lambda spec: spec.order or 0):
        if spec.order is not None and given.issuperset(spec.needs):
            names.append(spec.name)
            given.update(spec.gives)
    return tuple(names)


def checks_view(step: Step) -> bool:
    """Whether a stage says if the film is fit, and so runs before the rest."""
    return "view" in step.gives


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
        self._check_order()
        files = self.weights_files()
        for name in self.weights:
            if name not in files:
                raise UsageError(f"weights were given for {name!r}; these stages take them for: {', '.join(files)}")
        if self.calibration and not any("carina" in spec.gives for spec in self._specs()):
            raise UsageError("a calibration needs the landmarks stage, given by name")
        self.rules()

    @property
    def gives(self) -> set[str]:
        """Every kind of finding that the stages give."""
        return {kind for step in self._steps() for kind in step.gives}

    def load_stages(self) -> tuple[Stage, ...]:
        """Load the stages that were given by name."""
        return tuple(step.load(self._options(step)) if isinstance(step, StageSpec) else step for step in self._steps())

    def rules(self) -> tuple[Rule, ...]:
        """The installed rules, with this plan's limits."""
        return with_limits(installed().rules, self.limits)

    def weights_files(self) -> dict[str, Path]:
        """Every weights file that the named stages load, by the name that `weights` knows it by."""
        files: dict[str, Path] = {}
        for spec in self._specs():
            options = self._options(spec)
            if options.weights:
                files[spec.name] = options.weights
            files |= {**options.shared_weights, **options.type_weights}
        return files

    def digests(self) -> dict[str, str]:
        """The SHA-256 of each weights file, and the `identity` of each stage object that has one."""
        identities = {step.name: getattr(step, "identity", None) for step in self._steps()}
        of_objects = {name: identity for name, identity in identities.items() if identity}
        return of_objects | {name: digest(path) for name, path in self.weights_files().items()}

    def undetectable(self) -> list[str]:
        """A sentence for each device type of a plugin that none of these stages can find."""
        registry = installed()
        missing = [name for name in registry.device_types if not registry.is_first_party("device_types", name)]
        for step in self._steps():
            if missing:
                found = self._types_found(step)
                missing = [] if found is None else [name for name in missing if name not in found]
        return [
            f"no stage can detect the device type {name!r} of {registry.owners['device_types', name]}, so it will "
            "never be reported: it needs the catheters stage, and weights that were trained on it"
            for name in missing
        ]

    def fingerprint(self) -> dict[str, Any]:
        """Everything here that could change a result, as JSON."""
        registry = installed()
        used = [("stages", spec.name) for spec in self._specs()] + [("rules", name) for name in registry.rules]
        return {
            "stages": [step.name for step in self._steps()],
            "weights": self.digests(),
            "calibration": self.calibration and digest(Path(self.calibration)),
            "limits": dict(self.limits),
            "versions": {registry.owners[key]: registry.versions.get(registry.owners[key]) for key in used},
        }

    def _check_order(self) -> None:
        given: set[str] = set()
        for step in self._steps():
            for need in step.needs:
                if need not in given:
                    advice = _how_to_get(need)
                    raise UsageError(f"the stage {step.name} needs {need}, which no earlier stage gives: {advice}")
            given.update(step.gives)

    def _steps(self) -> list[Step]:
        """The stages asked for and those that they include, with the view check first."""
        steps = [_step(stage) for stage in self.stages]
        included: dict[str, Step] = {}
        for step in steps:
            for other in map(_step, getattr(step, "includes", ())):
                # Weights that the user names outrank the ones inside an included object.
                included.setdefault(other.name, _step(other.name) if other.name in self.weights else other)
        asked = {step.name for step in steps}
        steps = [step for name, step in included.items() if name not in asked] + steps
        return sorted(steps, key=lambda step: not checks_view(step))

    def _specs(self) -> list[StageSpec]:
        return [step for step in self._steps() if isinstance(step, StageSpec)]

    def _options(self, spec: StageSpec) -> StageOptions:
        def chosen(name: str, default: Path) -> Path:
            return Path(self.weights.get(name, default))

        type_weights = {}
        if spec.runs_type_weights:
            for name, kind in installed().device_types.items():
                path = self.weights.get(name, kind.weights)
                if path:
                    type_weights[name] = Path(path)
        return StageOptions(
            weights=chosen(spec.name, spec.weights) if spec.weights else None,
            device=self.device,
            calibration=Path(self.calibration) if self.calibration else None,
            threads=self.threads,
            shared_weights={name: chosen(name, default) for name, default in spec.shared_weights.items()},
            type_weights=type_weights,
        )

    def _types_found(self, step: Step) -> set[str] | None:
        """None if a stage finds devices and does not say which."""
        if "devices" not in step.gives:
            return set()
        if isinstance(step, StageSpec):
            return set(step.types(self._options(step))) if step.types else None
        types = getattr(step, "types", None)
        return None if types is None else set(types)


def _step(stage: str | Stage) -> Step:
    return installed().get("stages", stage) if isinstance(stage, str) else stage


def _how_to_get(kind: str) -> str:
    givers = [name for name, spec in installed().stages.items() if kind in spec.gives]
    return f"put {givers[0]} before it" if givers else "install a package that does, such as tubeseg-detect"
