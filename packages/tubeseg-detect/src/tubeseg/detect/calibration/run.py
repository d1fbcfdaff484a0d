"""The steps of ``tubeseg calibrate``, and what it prints."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from tubeseg.core.cli.terminal import print_table, printable, progress_bar
from tubeseg.core.findings import Calibration, Findings
from tubeseg.core.labels import Label
from tubeseg.core.pipeline import Pipeline, judge_again
from tubeseg.detect.calibration import report
from tubeseg.detect.calibration.films import measure, usable_films
from tubeseg.detect.calibration.site import fit_site, why_not_narrower
from tubeseg.detect.detector import LandmarkDetector
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.trained_on import read_trained_on


def calibrate_site(labels: Sequence[Label], weights: Mapping[str, Path], device: str) -> Calibration:
    """Analyse the labelled films as ``analyze`` would, fit a calibration, and print what it changes."""
    own_detector = weights.get("landmarks")
    detector = LandmarkDetector.pretrained(own_detector, device=device)
    pipeline = Pipeline.default(weights=weights, device=device)
    left_out: Counter[str] = Counter()

    trained_on = read_trained_on(own_detector or shipped("detector"))
    if own_detector and not trained_on:
        _warn("these weights do not list the films that they were trained on, so only the train split is left out")
        left_out["in the train split"] = sum(label.split == "train" for label in labels)
        labels = [label for label in labels if label.split != "train"]

    measurements, results = [], []
    with progress_bar("Measuring", len(labels)) as update:
        for film, label in usable_films(labels, trained_on, left_out):
            findings = pipeline(film)
            measurement = measure(findings.landmarks, film, label)
            if measurement:
                measurements.append(measurement)
                results.append(replace(findings, likelihood=None, width_map=None))
            else:
                left_out["on which the tip or the carina was not found"] += 1
            update(len(measurements) + left_out.total())
    for reason, count in (+left_out).items():
        click.echo(f"Left out: {count} {reason}.")

    fit = fit_site(measurements, detector.calibration, detector.identity)
    click.echo(f"{report.describe_bias(fit)}\n{report.describe(fit)}")
    restraint = why_not_narrower(measurements)
    if detector.calibration and restraint:
        click.echo(f"The weights' own curve keeps its shape, and is not narrowed: {restraint}.")

    before = _ett_verdicts(results)
    after = _ett_verdicts(judge_again(findings, calibration=fit) for findings in results)
    print_table(report.effect_table(measurements, (detector.calibration, fit), (before, after)))
    warning = report.lost_verdicts_warning(measurements, fit, before, after)
    if warning:
        _warn(warning)
    return fit


def _ett_verdicts(results: Iterable[Findings]) -> Counter[str]:
    assessments = (findings.assessment("ett") for findings in results)
    return Counter(assessment.verdict for assessment in assessments if assessment)


def _warn(message: str) -> None:
    click.echo(f"Warning: {printable(message)}", err=True)
