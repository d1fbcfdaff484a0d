"""The landmarks that a reviewer can place, and their names and colours on the page."""

from tubeseg.core.findings import tip_name
from tubeseg.core.plugins import installed
from tubeseg.core.reports import wording

ANATOMY = {
    "right_dome": "Right dome",
    "left_dome": "Left dome",
    "hiatus": "Hiatus",
    "cavoatrial": "Cavoatrial junction",
}
TITLES = {"ett_tip": "ETT tip", "carina": "Carina", "tracheostomy_tip": "Tracheostomy tip", **ANATOMY}


def landmark_title(name: str) -> str:
    """A plugin's landmark is named as the plugin names it."""
    return TITLES.get(name) or name.replace("_", " ").capitalize()


def tipped_type(name: str) -> str | None:
    """The type of device whose tip this landmark marks, if it marks one."""
    return next((device_type for device_type in installed().device_types if tip_name(device_type) == name), None)


def landmark_colour(name: str) -> str:
    """A tip has its device's colour."""
    device_type = tipped_type(name)
    return wording.device_type(device_type).colour if device_type else wording.ANATOMY_COLOUR
