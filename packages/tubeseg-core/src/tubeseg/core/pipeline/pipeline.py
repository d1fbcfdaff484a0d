"""A film's way from pixels to verdicts: stages observe, then fuse, the gate and the rules."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tubeseg.core.films import FilmLike, Radiograph, as_radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.fusion import Observation, fuse
from tubeseg.core.gate import claims_of, gated
from tubeseg.core.pipeline.judging import judged
from tubeseg.core.pipeline.plan import Plan, checks_view, default_stages
from tubeseg.core.plugins import Stage, installed
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import StrPath
from tubeseg.core.support.privacy import muted_libraries, safe_message
from tubeseg.core.support.version import __version__

logger = logging.getLogger(__name__)

SHORT_DIGEST = 12


class Pipeline:
    """Turns a film into findings. One pipeline may be called from several threads.

    Parameters
    ----------
    stages
        Registered names or stage objects, in order. One whose input no earlier stage gives is refused.
        The learnt stages bring the ``view`` stage with them, and it runs first.
    weights
        Weights files by name, in place of the shipped ones: a stage's, ``follower``, or a device type's own.
    limits
        Settings of the placement rules, such as ``{"ett.low_mm": 25}``.
    calibration
        A file from ``tubeseg calibrate``.
    device
        Where the networks run: ``"cpu"``, or a torch device.
    threads
        How many threads each network uses.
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
        names = [stages] if isinstance(stages, str) else stages
        plan = Plan(names, weights or {}, limits or {}, calibration, device, threads)
        self.stages = plan.load_stages()
        self.rules = plan.rules()
        self._types = dict(installed().device_types)
        self._provenance: dict[str, Any] = {
            "version": __version__,
            "weights": {name: digest[:SHORT_DIGEST] for name, digest in plan.digests().items()},
            "limits": dict(plan.limits),
        }
        logger.debug("loaded the stages %s", ", ".join(stage.name for stage in self.stages))

    @classmethod
    def default(cls, **options: Any) -> Pipeline:
        """Every installed stage that can run, with the constructor's keywords."""
        return cls(default_stages(), **options)

    def __call__(self, film: FilmLike) -> Findings:
        """Analyse a `Radiograph`, an array of pixels, or anything that `read_radiograph` reads.

        A stage that fails is named in the findings' warnings, and nothing that it might have objected
        to is ``good``. Its error is raised only if no other stage had anything to say.
        """
        film = as_radiograph(film)
        blank = replace(Findings.of(film), claims=claims_of(film), **self._provenance)
        observations, errors = self._observe(film, blank)
        gives = {stage.name: tuple(stage.gives) for stage in self.stages}
        failures = tuple(f"the {name} stage failed: {safe_message(error)}" for name, error in sorted(errors.items()))
        for failure in failures:
            logger.warning(failure)
        blank = replace(blank, failed_stages={name: gives[name] for name in sorted(errors)}, warnings=failures)
        return judged(fuse(blank, observations, self._types), film, self.rules, self._types)

    def _observe(self, film: Radiograph, blank: Findings) -> tuple[list[Observation], dict[str, Exception]]:
        """Run the stages until the film proves unfit. Returns what they said, and the errors of those that failed."""
        shown, observations, errors = blank, [], {}
        has_findings = False
        for stage in self.stages:
            if not checks_view(stage) and gated(shown).unfit:
                logger.debug("the film is unfit, so the %s stage and any after it did not run", stage.name)
                break
            try:
                after = _run(stage, film, shown)
                observations.append(Observation.between(shown, after, stage=stage.name, needs=tuple(stage.needs)))
            except Exception as error:
                errors[stage.name] = error
                continue
            has_findings |= not checks_view(stage) and after is not shown
            shown = after
        if errors and not has_findings:
            raise next(iter(errors.values()))
        return observations, errors


def _run(stage: Stage, film: Radiograph, findings: Findings) -> Findings:
    with muted_libraries():
        after = stage.run(film, findings)
    if not isinstance(after, Findings):
        raise TubesegError(f"the stage {stage.name} must return Findings")
    return after
