"""The settings of rules."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tubeseg.core.plugins import Rule
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import finite


def check_limits(rule: object) -> None:
    """Refuse a rule whose limits are not all finite and positive."""
    for name, value in vars(rule).items():
        if value is not None and finite(value) < 0:
            raise UsageError(f"the limit {name} must not be negative")


def limit_names(rules: Mapping[str, Rule]) -> list[str]:
    """Every limit that can be set, as ``"<rule>.<field>"``."""
    return [f"{name}.{limit}" for name, rule in rules.items() for limit in _fields(rule) if limit != "name"]


def _fields(rule: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(rule)] if dataclasses.is_dataclass(rule) else []


def with_limits(rules: Mapping[str, Rule], limits: Mapping[str, float | None]) -> tuple[Rule, ...]:
    """The rules, with `limits` in place of their defaults."""
    known = limit_names(rules)
    changes: dict[str, dict[str, Any]] = {}
    for key, value in limits.items():
        if key not in known:
            raise UsageError(f"no limit is named {key!r}; there are: {', '.join(known)}")
        if value is not None:
            finite(value)
        name, _, limit = key.rpartition(".")
        changes.setdefault(name, {})[limit] = value
    changed: dict[str, Any] = dict(rules)
    for name, own in changes.items():
        changed[name] = dataclasses.replace(changed[name], **own)
    return tuple(changed.values())
