"""worklist.html: an offline page of all films, most urgent first.

The page holds the most urgent films itself. The rest are in scripts beside it, which it loads when they
are asked for, since a browser lets a page on disk load a script but not fetch a file.
"""

import base64
import json
import mimetypes
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.geometry import simplify
from tubeseg.core.reports import wording
from tubeseg.core.reports.history import Histories, History
from tubeseg.core.reports.marks import marks
from tubeseg.core.reports.pictures import display_frame, save_picture, windowed
from tubeseg.core.reports.triage import triaged_rows
from tubeseg.core.support.files import replacing
from tubeseg.core.support.layout import WORKLIST_SCRIPT

THUMBNAIL_PX = 240
FILMS_IN_PAGE = 120
FILMS_IN_SCRIPT = 2000

Card = dict[str, Any]


def write_thumbnail(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    pixels = windowed(film, display_frame(film, THUMBNAIL_PX))
    return {"thumbnail": save_picture(out / "thumbnails" / f"{stem}.jpg", pixels, cv2.IMWRITE_JPEG_QUALITY, 70)}


def write_worklist(out: Path) -> None:
    histories = Histories(out)
    counts: Counter[tuple[int, str]] = Counter()

    def card_text(findings: Findings) -> str:
        card = _card(findings, histories.of(findings))
        counts.update({(badge["urgency"], badge["kind"]) for badge in card["badges"]})
        return _json(card)

    cards = triaged_rows(out, card_text)
    scripts: list[str] = []
    for start in range(FILMS_IN_PAGE, len(cards), FILMS_IN_SCRIPT):
        scripts.append(WORKLIST_SCRIPT.format(len(scripts) + 1))
        listed = f"[{','.join(cards[start : start + FILMS_IN_SCRIPT])}]"
        _save(out / scripts[-1], f"addFilms({json.dumps(listed)});\n")
    data = {
        "total": len(cards),
        "kinds": [(kind, count) for (_, kind), count in sorted(counts.items())],
        "films": [_with_thumbnails(json.loads(card), out) for card in cards[:FILMS_IN_PAGE]],
        "scripts": scripts,
    }
    page = (files(__package__) / "templates" / "worklist.html").read_text(encoding="utf-8")
    page = page.replace("/* disclaimer */", wording.DISCLAIMER).replace("/* data */", _json(data))
    _save(out / "worklist.html", page)


def _card(findings: Findings, history: History) -> Card:
    badges = [
        _badge(status.text, status.colour, status.urgency, f"{status.subject}: {status.words}")
        for status in wording.statuses(findings)
    ]
    last = len(wording.URGENCY_COLOURS)
    badges += [_badge(change, "#6b3fa0", last, "Changed since the previous film") for change in history.changes]
    if findings.reviewed:
        badges.append(_badge(wording.REVIEWED, "#0b6e75", last, wording.REVIEWED))
    return {
        "source": findings.source,
        "badges": badges,
        "report": wording.draft_report(findings),
        "about": _about(findings, history),
        "picture": _picture(findings),
        "previous": history.previous and _picture(history.previous),
        "hours": history.patient.get("hours_since_previous"),
    }


def _badge(text: str, colour: str, urgency: int, kind: str) -> Card:
    """`kind` is what the page filters by, and `urgency` orders the kinds."""
    return {"text": text, "colour": colour, "urgency": urgency, "kind": kind}


def _about(findings: Findings, history: History) -> str:
    facts = {
        "patient": history.patient.get("pseudonym"),
        "film": history.patient.get("order"),
        **(findings.extra.get("identifiers") or {}),
        "tubeseg": findings.version,
    }
    return " · ".join(f"{name.replace('_', ' ')} {value}" for name, value in facts.items() if value is not None)


def _picture(findings: Findings) -> Card | None:
    """Points are (x, y), as in SVG."""
    if findings.shape is None or "thumbnail" not in findings.files:
        return None
    tolerance_px = max(findings.shape) / THUMBNAIL_PX / 2
    lines = [
        (wording.device_type(device.type).colour, simplify(device.centerline, tolerance_px)[:, ::-1].round())
        for device in findings.devices
    ]
    return {
        "thumbnail": findings.files["thumbnail"],
        "link": quote(findings.files.get("overlay", "")),
        "shape": findings.shape,
        "lines": [(colour, points.astype(int).ravel().tolist()) for colour, points in lines],
        "marks": [(mark.colour, round(mark.point.col), round(mark.point.row), mark.end) for mark in marks(findings)],
    }


def _with_thumbnails(card: Card, out: Path) -> Card:
    """Put a card's pictures in the page, so that a short worklist can be sent as one file."""
    for picture in filter(None, [card["picture"], card["previous"]]):
        path = out / picture["thumbnail"]
        if path.is_file() and path.parent == out / "thumbnails":
            kind = mimetypes.guess_type(path)[0] or "image/webp"
            picture["embedded"] = f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return card


def _json(content: object) -> str:
    """ASCII that cannot end the script element that holds it."""
    return json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")


def _save(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
