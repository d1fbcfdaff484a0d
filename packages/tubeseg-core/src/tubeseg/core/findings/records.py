"""How findings and their parts become JSON, and come back."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_origin

import numpy as np

from tubeseg.core.findings.calibration import Calibration
from tubeseg.core.geometry import Array, Point, Spacing
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import finite

if TYPE_CHECKING:
    from cattrs import Converter

NOT_STORED = {"stored": False}
"""Metadata for a field that is left out of the record."""
STORED_IF_SET = {"omit_if_default": True}
"""Metadata for a field whose key is left out while it has its default."""
HUNDREDTHS = {"digits": 2}
"""Metadata for a number of pixels or millimetres. Other numbers keep four decimals."""


@dataclass(frozen=True, eq=False)
class Record:
    """A dataclass that is stored as a JSON object. Keys that it has no field for are kept in `extra`."""

    DERIVED: ClassVar[tuple[str, ...]] = ()  # properties that are written for readers' sake, and never read

    extra: Mapping[str, Any] = field(default_factory=dict, kw_only=True, repr=False, compare=False, metadata=NOT_STORED)

    def to_dict(self) -> dict[str, Any]:
        """The JSON record."""
        return _converter().unstructure(self)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return _converter().structure(record, cls)


def check_score(score: float, name: str) -> None:
    """Refuse a confidence or a chance that is not between 0 and 1, as NaN is not."""
    if not 0 <= score <= 1:
        raise TubesegError(f"{name} must be between 0 and 1, not {score}")


def check_finite(*numbers: float | None) -> None:
    """Refuse NaN and infinity."""
    for number in numbers:
        if number is not None:
            finite(number)


@cache
def _converter() -> "Converter":
    from cattrs import Converter

    converter = Converter(detailed_validation=False, unstruct_collection_overrides={tuple: list})
    converter.register_unstructure_hook(float, lambda number: _rounded(number, 4))
    converter.register_unstructure_hook(Point, lambda point: _rounded(point, 2))
    converter.register_unstructure_hook(Spacing, asdict)
    converter.register_unstructure_hook(Calibration, lambda calibration: calibration.to_dict())
    converter.register_unstructure_hook(IntEnum, lambda member: member.name.lower())
    converter.register_unstructure_hook_factory(_is_record, _record_writer)

    converter.register_structure_hook(str, _text)
    converter.register_structure_hook(Calibration, lambda record, _: Calibration.from_dict(record))
    converter.register_structure_hook(IntEnum, lambda name, cls: cls[name.upper()])
    converter.register_structure_hook_func(lambda kind: kind == Array, lambda points, _: points)
    converter.register_structure_hook_factory(_is_record, _record_reader)
    return converter


def _is_record(kind: Any) -> bool:
    cls = get_origin(kind) or kind
    return isinstance(cls, type) and issubclass(cls, Record)


def _record_writer(cls: Any, converter: "Converter") -> Callable[[Any], dict[str, Any]]:
    from cattrs.gen import make_dict_unstructure_fn

    write = make_dict_unstructure_fn(cls, converter, **_overrides(cls))

    def write_with_extra(record: Record) -> dict[str, Any]:
        known = write(record) | {name: converter.unstructure(getattr(record, name)) for name in record.DERIVED}
        return known | {key: value for key, value in record.extra.items() if key not in known}

    return write_with_extra


def _record_reader(cls: Any, converter: "Converter") -> Callable[[Any, Any], Record]:
    from cattrs.gen import make_dict_structure_fn

    read = make_dict_structure_fn(cls, converter, _cattrs_detailed_validation=False, **_overrides(cls))
    known = {item.name for item in fields(get_origin(cls) or cls) if item.metadata != NOT_STORED}

    def read_with_extra(record: Mapping[str, Any], kind: Any) -> Record:
        made = read(record, kind)
        made.extra.update((key, value) for key, value in record.items() if key not in known and key not in made.DERIVED)
        return made

    return read_with_extra


def _overrides(cls: Any) -> dict[str, Any]:
    """What each field's metadata asks of cattrs."""
    from cattrs.gen import override

    overrides = {}
    for item in fields(get_origin(cls) or cls):
        if item.metadata == NOT_STORED:
            overrides[item.name] = override(omit=True)
        elif item.metadata == STORED_IF_SET:
            overrides[item.name] = override(omit_if_default=True)
        elif item.metadata == HUNDREDTHS:
            overrides[item.name] = override(unstruct_hook=lambda numbers: _rounded(numbers, 2))
    return overrides


def _rounded(numbers: Any, digits: int) -> Any:
    """One number, or nested sequences of them, as plain rounded floats."""
    return None if numbers is None else np.asarray(numbers, float).round(digits).tolist()


def _text(value: Any, _: Any) -> str:
    if not isinstance(value, str):
        raise TubesegError(f"expected a name or other text, not {value!r}")
    return value
