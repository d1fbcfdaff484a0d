"""Registers the two learnt stages and the commands that train and export them."""

import click

from tubeseg.core.plugins import Stage, StageOptions, StageSpec, hookimpl
from tubeseg.detect import commands
from tubeseg.detect.calibration.command import calibrate
from tubeseg.detect.weights import shipped


def _limit_threads(options: StageOptions) -> None:
    import torch

    if options.threads:
        torch.set_num_threads(options.threads)


def _landmarks(options: StageOptions) -> Stage:
    from tubeseg.detect.detector import LandmarkDetector

    _limit_threads(options)
    return LandmarkDetector.pretrained(options.weights, device=options.device, calibration=options.calibration)


def _catheters(options: StageOptions) -> Stage:
    from tubeseg.detect.segmenter import CatheterSegmenter

    _limit_threads(options)
    return CatheterSegmenter.pretrained(options.weights, device=options.device)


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
    return [commands.train, calibrate, commands.export_onnx]
