"""CarinaNet's annotations.json."""

import math
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from tubeseg.core.geometry import Point
from tubeseg.core.labels.label import Label
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import finite


def _point(xy: Any) -> Point | None:
    if xy is None or any(value is None or math.isnan(value) for value in (xy if isinstance(xy, list) else [xy])):
        return None
    x, y = xy
    return Point(finite(y), finite(x))


def from_carinanet(content: Mapping[str, Any], folder: Path) -> list[Label]:
    """Convert ``{image path: {"ETT": [x, y], "CARINA": [x, y], "qualite": n}}``.

    NaN means that the point could not be placed, which does not say that there is no tube.
    A path from another machine is looked for in `folder` by its file name.
    """
    labels = []
    for image, record in content.items():
        with errors_from(image):
            if not isinstance(record, dict) or not {"ETT", "CARINA"} & set(record):
                raise TubesegError('expected "ETT" and "CARINA", or a COCO file with "images"')
            tip, name = _point(record.get("ETT")), PureWindowsPath(image).name
            labels.append(
                Label(
                    image=name if not (folder / image).exists() and (folder / name).exists() else image,
                    folder=folder,
                    airway_tube="ett" if tip else None,
                    ett_tip=tip,
                    carina=_point(record.get("CARINA")),
                    columns={key: value for key, value in record.items() if key not in ("ETT", "CARINA")},
                )
            )
    return labels
