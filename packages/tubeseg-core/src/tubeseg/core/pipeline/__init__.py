"""Running stages and rules over a film, and judging a stored result again."""

from tubeseg.core.pipeline.judging import judge_again
from tubeseg.core.pipeline.pipeline import Pipeline
from tubeseg.core.pipeline.plan import Plan

__all__ = ["Pipeline", "Plan", "judge_again"]
