"""An evaluation as tables, for the terminal and the page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Report = Mapping[str, Any]
Table = list[Sequence[object]]
Tables = Iterator[tuple[str, Table]]

DIFFERENCES = ("mean", "median", "bias")
RETRIEVAL = ("precision", "recall", "F")
CONFUSION = ("true_positive", "false_negative", "false_positive", "true_negative")


def evaluation_tables(report: Report) -> Tables:
    """Yield each table's title and rows, of which the first is the heading. One with no rows is left out."""
    sections = (_landmarks, _airway_tube, _lines, _positions, _children, _pixels)
    yield "Films", [list(map(_words, report["films"])), list(report["films"].values())]
    yield from ((title, rows) for section in sections for title, rows in section(report) if len(rows) > 1)


def _landmarks(report: Report) -> Tables:
    rows: Table = [("", "found", *DIFFERENCES, "constant answer")]
    for name, part in {**report["errors"], **report["anatomy"]}.items():
        rows.append((name, _share(part["found"]), *_differences(part), _number(report["constant_answer_mm"].get(name))))
    yield "Vertical error in mm, on adults with a spacing", rows

    tips = {name: part for name, part in report["errors"].items() if "over_10_mm_short" in part}
    yield "Tips far from their label", _shares(tips, ("over_10_mm_short", "over_10_mm_long"))

    rows = [(report["group_by"], "", "found", *DIFFERENCES)]
    for group, errors in report["groups"].items():
        rows += [(group, name, _share(part["found"]), *_differences(part)) for name, part in errors.items()]
    yield f"Vertical error in mm, by {report['group_by']}", rows

    rows = [(name, part["films"], *_differences(part)) for name, part in (report["agreement"] or {}).items()]
    yield "Difference between the two label files in mm", [("", "films", *DIFFERENCES), *rows]


def _airway_tube(report: Report) -> Tables:
    yield "Views", _share_column(report["refused"], "refused as unfit")
    yield _presence("Is there a tube?", report["presence"])
    yield "Verdicts by labelled distance", _counts(report["verdicts_by_depth"])
    yield "Where the right verdict is clear", _share_column(report["good_by_depth"], "called good")
    for verdict in ("too_low", "too_high"):
        rows: Table = [("", *map(_words, CONFUSION), "sensitivity", "specificity")]
        for name, part in report[verdict].items():
            cells = (part[cell] for cell in CONFUSION)
            rows.append((name, *cells, _share(part["sensitivity"]), _share(part["specificity"])))
        yield _words(verdict).capitalize(), rows

    doubt = report["uncertainty"]
    curve = "{alpha_mm:.1f} + {beta_mm:.1f} exp(-{gamma:.1f} C)".format(**doubt["fit"]) if doubt["fit"] else "-"
    row = (_share(doubt["interval_coverage"]), _share(doubt["within_uncertainty"]), curve)
    yield "Uncertainty", [("inside the 90% interval", "within U", "U refitted here, mm"), row]


def _lines(report: Report) -> Tables:
    yield from _centerlines("Centrelines within 3 mm", report["centerlines"])
    yield from _centerlines(
        "Centrelines within 1.2% of the side, with no spacing", report["centerlines_without_spacing"]
    )
    devices = report["devices"]
    yield "Devices", _shares(devices, ("found", "false"))
    yield "What labelled devices were found as", _counts({name: part["found_as"] for name, part in devices.items()})

    rows: Table = [("", "within 10 mm", "and called a tip", "mean error, mm", "median")]
    for name, tip in ((name, part["tip"]) for name, part in devices.items() if part["tip"]["within_10_mm"]["of"]):
        shares = _share(tip["within_10_mm"]), _share(tip["within_10_mm_and_called_a_tip"])
        rows.append((name, *shares, _number(tip["mean_mm"], tip["mean_interval_mm"]), _number(tip["median_mm"])))
    yield "Labelled real tips", rows

    ends = {f"{name}, {end}": found for name, part in devices.items() for end, found in part["ends"]["table"].items()}
    yield "How labelled ends were classed", _counts(ends)


def _positions(report: Report) -> Tables:
    rows = [(name, verdict, count) for name, counts in report["verdicts"].items() for verdict, count in counts.items()]
    yield "Verdicts given", [("", "verdict", "count"), *rows]

    placed = report["positions"]
    parts = {"overall": placed["overall"], **placed["by_type"]}
    agreement = ("with_a_verdict", "agree")
    yield "Verdicts against labelled positions", _shares(parts, agreement)
    yield "Alarms", _shares(parts, ("misplaced_called_good", "misplaced_with_an_alarm", "well_placed_with_an_alarm"))
    for name, part in placed["by_type"].items():
        yield f"Verdicts by labelled position: {name}", _counts(part["table"])
    on_labels = {name: part["on_the_labels_geometry"] for name, part in parts.items()}
    yield "The rules on the labels' own geometry", _shares(on_labels, agreement)

    table: Table = [("image", "type", "position", "labelled, mm", "found, mm", "within 15 mm of a limit")]
    for line in placed["misplaced_but_good"]:
        distances = _number(line["labelled_mm"]), _number(line["found_mm"])
        is_near = "yes" if line["within_15_mm_of_a_limit"] else "no"
        table.append((line["image"], line["type"], line["position"], *distances, is_near))
    yield "Misplaced, but called good", table


def _children(report: Report) -> Tables:
    yield _presence("Children: is there a tube?", report["children"]["presence"])
    yield from _centerlines("Children: centrelines", report["children"]["centerlines"])
    yield "Children: devices", _shares(report["children"]["devices"], ("found", "false"))


def _pixels(report: Report) -> Tables:
    pixels, masks = report["pixels"], report["masks"]
    if pixels:
        rows = [(point["threshold"], *_retrieval(point)) for point in pixels["curve"]]
        rows.append(("adaptive", *_retrieval(pixels["adaptive"])))
        yield f"Pixels, on {pixels['films']} films", [("threshold", *RETRIEVAL), *rows]
    if masks:
        yield f"Exported masks, on {masks['films']} films", [RETRIEVAL, _retrieval(masks)]


def _presence(title: str, presence: Report) -> tuple[str, Table]:
    rows = _shares(presence["films"], ("placement_verdict", "no_tube", "drawn"))
    return f"{title} AUC {_number(presence['auc'], digits=3)}", rows


def _centerlines(title: str, lines: Report) -> Tables:
    parts = {"overall": lines["overall"], **lines["by_type"]} if lines["films"] else {}
    if lines["infant_types"]["devices"]:
        parts["infant types together"] = lines["infant_types"]
    rows = [(name, part["devices"], *_retrieval(part)) for name, part in parts.items()]
    yield f"{title}, on {lines['films']} films", [("", "devices", *RETRIEVAL), *rows]
    empty = {"labelled free of catheters": lines["empty_films_left_empty"]}
    yield f"{title}: empty films", _share_column(empty, "no device reported")


def _counts(table: Mapping[str, Mapping[str, int]]) -> Table:
    columns = sorted({column for counts in table.values() for column in counts})
    rows = [(name, *(counts.get(column, 0) for column in columns)) for name, counts in table.items() if counts]
    return [("", *columns), *rows]


def _shares(parts: Report, keys: Sequence[str]) -> Table:
    counted = {name: part for name, part in parts.items() if any(part[key]["of"] for key in keys)}
    return [("", *map(_words, keys)), *((name, *(_share(part[key]) for key in keys)) for name, part in counted.items())]


def _share_column(shares: Report, heading: str) -> Table:
    return _shares({_words(name): {heading: share} for name, share in shares.items()}, [heading])


def _words(key: str) -> str:
    return key.replace("_", " ")


def _number(value: float | None, interval: Sequence[float] | None = None, digits: int = 1) -> str:
    if value is None:
        return "-"
    return f"{value:.{digits}f}" + (f" ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})" if interval else "")


def _share(part: Report) -> str:
    if not part["of"]:
        return "-"
    low, high = part["interval"]
    return f"{part['count']}/{part['of']} ({part['share']:.0%}) [{100 * low:.0f} to {100 * high:.0f}]"


def _differences(part: Report) -> list[str]:
    mean, bias = (_number(part[f"{name}_mm"], part[f"{name}_interval_mm"]) for name in ("mean", "bias"))
    return [mean, _number(part["median_mm"]), bias]


def _retrieval(part: Report) -> list[str]:
    return [_number(part[name], part.get(f"{name}_interval"), digits=3) for name in ("precision", "recall", "f")]
