"""The settings that an output folder was made with, and whether a run may add to it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from tubeseg.core.geometry import Spacing
from tubeseg.core.pipeline.pipeline import SHORT_DIGEST
from tubeseg.core.pipeline.plan import Plan, default_stages
from tubeseg.core.support.errors import UsageError, errors_from
from tubeseg.core.support.files import check_format, read_text, write_json
from tubeseg.core.support.json_lines import Record

FORMAT = 1
ORIGIN_KEYS = ("packages", "weights", "stages")


@dataclass(frozen=True)
class Settings:
    """The content of tubeseg-run.json.

    `chosen` in it says which of the stages and weights were the user's choice. The others came with the
    installed packages, and change when those are upgraded.
    """

    values: Record

    @classmethod
    def of(cls, plan: Plan, spacing: Spacing | None = None) -> Settings:
        """The settings of a run of `plan`, with `spacing` for every film."""
        fingerprint = plan.fingerprint()
        are_default = set(fingerprint["stages"]) == set(default_stages())
        asked = sorted(stage if isinstance(stage, str) else stage.name for stage in plan.stages)
        chosen = {"stages": None if are_default else asked, "weights": sorted(plan.weights)}
        values = {"format": FORMAT, **fingerprint, "spacing": spacing and asdict(spacing), "chosen": chosen}
        return cls(json.loads(json.dumps(values)))

    @classmethod
    def read(cls, path: Path) -> Settings:
        with errors_from(path):
            values = json.loads(read_text(path))
            check_format(values, FORMAT)
        return cls({"chosen": {"stages": None, "weights": []}, **values})

    def write(self, path: Path) -> None:
        write_json(path, self.values)

    @property
    def origin(self) -> Record:
        """The keys by which each line of results names what made it."""
        packages = self.values.get("versions", {})
        return {
            "version": packages.get("tubeseg-core"),
            "packages": packages,
            "weights": {name: digest[:SHORT_DIGEST] for name, digest in self.values.get("weights", {}).items()},
            "stages": sorted(self.values.get("stages", ())),
        }

    def _stage_lists(self) -> set[frozenset[str]]:
        """The stages that ran, and those that were asked for. A stage can bring others with it."""
        return {frozenset(self.values["stages"]), frozenset(self.values["chosen"]["stages"] or self.values["stages"])}

    def check_may_follow(self, earlier: Settings, out: Path) -> None:
        """Refuse to add to results that were made with other choices. An upgrade is not a choice."""
        ours, theirs = self.values, earlier.values
        chosen_weights = {*ours["chosen"]["weights"], *theirs["chosen"]["weights"]}
        stages_were_chosen = ours["chosen"]["stages"] is not None or theirs["chosen"]["stages"] is not None
        differs = {
            "stages": stages_were_chosen and self._stage_lists().isdisjoint(earlier._stage_lists()),
            "weights": any(ours["weights"].get(name) != theirs["weights"].get(name) for name in chosen_weights),
            **{key: ours[key] != theirs.get(key) for key in ("calibration", "limits", "spacing")},
        }
        changed = [key for key, is_different in differs.items() if is_different]
        if changed:
            raise UsageError(
                f"{out} holds results made with other {', '.join(changed)}: give the same, or choose another --out"
            )


def has_origin(record: Record, origin: Record) -> bool:
    """Whether a result was made by the packages, weights and stages in `origin`."""
    return all(record.get(key) == origin[key] for key in ORIGIN_KEYS)
