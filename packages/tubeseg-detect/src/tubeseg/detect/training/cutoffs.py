"""Fitting, on val, how sure a segmenter must be before it reports a line."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.geometry import Array, Spacing
from tubeseg.core.labels import Label
from tubeseg.core.metrics.centerlines import overlap
from tubeseg.core.metrics.statistics import retrieval
from tubeseg.detect.linking.cutoffs import HEADER_KEY, Cutoffs
from tubeseg.detect.segmenter import CatheterSegmenter
from tubeseg.detect.weights.files import amend_header

CANDIDATES = (0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.82, 0.84, 0.86, 0.88, 0.9, 0.92, 0.94)
FEWEST_DEVICES = 20
AS_GOOD_WITHIN = 0.005
"""Of the cut-offs whose F is this near the best, the lowest is taken: a missed line is the worse fault."""


def fit_cutoffs(weights: Path, labels: Sequence[Label], device: str) -> str:
    """Store in `weights` the cut-off with the best centreline F for each type that `labels` hold enough of.

    The others keep theirs. Returns a sentence that says what was done.
    """
    segmenter = CatheterSegmenter.pretrained(weights, device=device)
    traced = [_with_known_types(label, segmenter.types) for label in labels if label.devices is not None]
    counts = Counter(line.type for label in traced for line in label.devices or ())
    fitted = [name for name, count in counts.items() if count >= FEWEST_DEVICES]
    if not fitted:
        return f"The cut-offs were left as they were: val has no type with {FEWEST_DEVICES} traced devices."

    before = segmenter.cutoffs
    segmenter.cutoffs = replace(before, by_type={**before.by_type, **dict.fromkeys(fitted, CANDIDATES[0])})
    totals: dict[str, Array] = defaultdict(lambda: np.zeros((len(CANDIDATES), 4)))
    for label in traced:
        film = label.read_film()
        found, spacing = segmenter(film), Spacing.of(film.working_mm)
        for name in fitted:
            labelled = [line for line in label.devices or () if line.type == name]
            kept = ([line for line in found if line.type == name and line.confidence >= least] for least in CANDIDATES)
            totals[name] += [overlap(lines, labelled, spacing) for lines in kept]

    chosen = {name: _best(totals[name]) for name in fitted}
    cutoffs = Cutoffs(by_type={**before.by_type, **chosen}, others=chosen.get(UNKNOWN_TYPE, before.others))
    amend_header(weights, "segmenter", **{HEADER_KEY: asdict(cutoffs)})
    return "Least confidence of a device: " + ", ".join(f"{name} {least:g}" for name, least in chosen.items())


def _with_known_types(label: Label, types: Sequence[str]) -> Label:
    lines = (line if line.type in types else replace(line, type=UNKNOWN_TYPE) for line in label.devices or ())
    return replace(label, devices=tuple(lines))


def _best(totals: Array) -> float:
    scores = np.array([retrieval(*row)["f"] or 0 for row in totals])
    return CANDIDATES[int(np.argmax(scores >= scores.max() - AS_GOOD_WITHIN))]
