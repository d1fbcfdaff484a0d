"""Registers the two learnt stages and the commands that train and export them."""

import click

from tubeseg.core.plugins import Stage, StageOptions, StageSpec, hookimpl
from tubeseg.detect import commands
from tubeseg.detect.calibration.command import calibrate
from tubeseg.detect.export_command import export_onnx
from tubeseg.detect.weights import shipped


def _landmarks(options: StageOptions) -> Stage:
    from tubeseg.detect.detector import LandmarkDetector

    return LandmarkDetector.pretrained(
        options.weights, device=options.device, calibration=options.calibration, threads=options.threads
    )


def _catheters(options: StageOptions) -> Stage:
    from tubeseg.detect.segmenter import CatheterSegmenter

    return CatheterSegmenter.pretrained(options.weights, device=options.device, threads=options.threads)


LANDMARKS = StageSpec(
    name="landmarks", load=_landmarks, gives=("ett_tip", "carina"), order=10, weights=shipped("detector")
)
CATHETERS = StageSpec(
    name="catheters", load=_catheters, gives=("devices", "maps"), order=30, weights=shipped("segmenter")
)


@hookimpl
def tubeseg_stages() -> list[StageSpec]:
    return [LANDMARKS, CATHETERS]


@hookimpl
def tubeseg_commands() -> list[click.Command]:
    return [commands.train, calibrate, export_onnx]
