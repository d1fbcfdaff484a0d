"""Stages, then placement rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.pipeline.plan import Plan, default_stages
from tubeseg.core.plugins import Stage
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import StrPath


class Pipeline:
    """Turns a film into findings. One pipeline may be called from several threads.

    Parameters
    ----------
    stages
        Registered names or stage objects, in order. One whose input no earlier stage gives is refused.
    weights
        Weights files by stage name, in place of the shipped ones.
    limits
        Settings of the placement rules, such as ``{"ett.low_mm": 25}``.
    calibration
        A file from ``tubeseg calibrate``.
    device
        The torch device.
    threads
        Set the number of threads that torch uses, for the whole process.
    """

    def __init__(
        self,
        stages: Sequence[str | Stage],
        *,
        weights: Mapping[str, StrPath] | None = None,
        limits: Mapping[str, float] | None = None,
        calibration: StrPath | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        plan = Plan(
            [stages] if isinstance(stages, str) else stages,
            weights or {},
            limits or {},
            calibration,
            device,
            threads,
        )
        self.stages, self.rules = plan.load_stages(), plan.rules()

    @classmethod
    def default(cls, **options: Any) -> "Pipeline":
        """Every installed stage that can run, with the constructor's keywords."""
        return cls(default_stages(), **options)

    def __call__(self, film: Radiograph) -> Findings:
        """Run every stage and then every rule."""
        if not isinstance(film, Radiograph):
            raise UsageError(f"expected a Radiograph, not {type(film).__name__}: use read_radiograph or Radiograph")
        findings = Findings.of(film)
        for stage in self.stages:
            findings = stage.run(film, findings)
        assessments = (rule(film, findings) for rule in self.rules)
        return replace(findings, assessments=tuple(found for found in assessments if found is not None))
