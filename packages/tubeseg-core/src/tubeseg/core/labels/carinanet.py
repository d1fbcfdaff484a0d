"""CarinaNet's annotations.json."""

import math
from collections.abc import Mapping
from typing import Any

from tubeseg.core.geometry import Point
from tubeseg.core.labels.importing import Importer
from tubeseg.core.labels.label import Label
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import finite

POINT_KEYS = ("ETT", "CARINA")
# 1 to 4 are an ETT that is well placed, too high, too low and in a bronchus.
TUBE_BY_POSITION = {0: "none", 1: "ett", 2: "ett", 3: "ett", 4: "ett", 5: "tracheostomy"}


def from_carinanet(content: Mapping[str, Any], importer: Importer) -> list[Label]:
    """Convert ``{image path: {"ETT": [x, y], "CARINA": [x, y], "position": n, "qualite": n}}``.

    NaN means that the point could not be placed, which does not say that there is no tube.
    """
    labels = []
    for name, record in content.items():
        with errors_from(name):
            if not isinstance(record, dict) or not set(POINT_KEYS) & set(record):
                raise TubesegError('expected "ETT" and "CARINA", or a COCO file with "images"')
            labels.append(_label(name, {key: _without_nan(value) for key, value in record.items()}, importer))
    return labels


def _label(name: str, record: Mapping[str, Any], importer: Importer) -> Label:
    image, folder = importer.locate(name)
    tip = _point(record.get("ETT"))
    tube = _airway_tube(record.get("position"), tip)
    return Label(
        image=image,
        folder=folder,
        airway_tube=tube,
        ett_tip=tip if tube == "ett" else None,
        carina=_point(record.get("CARINA")),
        columns={key: value for key, value in record.items() if key not in POINT_KEYS},
    )


def _airway_tube(position: Any, tip: Point | None) -> str | None:
    if position in (None, ""):
        return "ett" if tip else None
    if finite(position) not in TUBE_BY_POSITION:
        raise TubesegError(f"position is {position!r}, not a number from 0 to 5")
    return TUBE_BY_POSITION[int(finite(position))]


def _point(xy: Any) -> Point | None:
    if not xy or None in xy:
        return None
    x, y = xy
    return Point(finite(y), finite(x))


def _without_nan(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_nan(part) for part in value]
    return None if isinstance(value, float) and math.isnan(value) else value
