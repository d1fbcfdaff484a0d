"""Registers the learnt stages and the commands that train and export them."""

from pathlib import Path

import click

from tubeseg.core.plugins import Stage, StageOptions, StageSpec, hookimpl
from tubeseg.detect import commands
from tubeseg.detect.calibration.command import calibrate
from tubeseg.detect.export_command import export_onnx
from tubeseg.detect.stages import CATHETERS, LANDMARKS, VIEW
from tubeseg.detect.weights import shipped


def _view(options: StageOptions) -> Stage:
    from tubeseg.detect.view import ViewCheck

    return ViewCheck(options.weights, device=options.device, threads=options.threads)


def _landmarks(options: StageOptions) -> Stage:
    from tubeseg.detect.detector import LandmarkDetector

    return LandmarkDetector.pretrained(
        options.weights,
        device=options.device,
        calibration=options.calibration,
        follower_weights=options.shared_weights.get("follower"),
        threads=options.threads,
    )


def _catheters(options: StageOptions) -> Stage:
    from tubeseg.detect.segmenter import CatheterSegmenter

    return CatheterSegmenter.pretrained(
        options.weights,
        device=options.device,
        follower_weights=options.shared_weights.get("follower"),
        threads=options.threads,
        type_weights=options.type_weights,
    )


def _catheter_types(options: StageOptions) -> list[str]:
    from tubeseg.detect.weights.files import read_weights

    def types_in(path: Path) -> tuple[str, ...]:
        return read_weights(path, "segmenter").config.types

    own = [name for name, path in options.type_weights.items() if name in types_in(path)]
    return [*types_in(options.weights or shipped("segmenter")), *own]


@hookimpl
def tubeseg_stages() -> list[StageSpec]:
    follower = {"follower": shipped("follower")}
    return [
        StageSpec(**VIEW._asdict(), load=_view, order=0, weights=shipped("view")),
        StageSpec(
            **LANDMARKS._asdict(),
            load=_landmarks,
            order=10,
            weights=shipped("detector"),
            shared_weights=follower,
            includes=(VIEW.name,),
        ),
        StageSpec(
            **CATHETERS._asdict(),
            load=_catheters,
            order=30,
            weights=shipped("segmenter"),
            shared_weights=follower,
            includes=(VIEW.name,),
            types=_catheter_types,
            runs_type_weights=True,
        ),
    ]


@hookimpl
def tubeseg_commands() -> list[click.Command]:
    return [commands.train, calibrate, export_onnx]
