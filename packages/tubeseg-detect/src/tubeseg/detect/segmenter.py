"""Finds every tube and line."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.films import FilmLike, Radiograph, as_radiograph
from tubeseg.core.findings import Device, Findings
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import StrPath
from tubeseg.detect.activations import softmax
from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig
from tubeseg.detect.following import LineFollower
from tubeseg.detect.linking.completion import Completion
from tubeseg.detect.linking.cutoffs import Cutoffs
from tubeseg.detect.linking.devices import Linker
from tubeseg.detect.linking.maps import Maps
from tubeseg.detect.preprocessing import segmenter_channels, working_image
from tubeseg.detect.runner import Runner, as_runner, load_runner, onnx_file_runner
from tubeseg.detect.stages import CATHETERS
from tubeseg.detect.view import ViewCheck

if TYPE_CHECKING:
    from tubeseg.detect.networks.scale_recurrent import ScaleRecurrentNetwork

ETT_ROWS = 40


class CatheterSegmenter:
    """Yi et al.'s scale-recurrent network, with device types, and a close look along each line to its end.

    The shipped weights were trained on model-labelled centrelines and on synthetic catheters.
    Umbilical lines were learnt from synthesis alone.

    Parameters
    ----------
    network
        A network, or the settings of an untrained one; both need torch. Most users want `pretrained`.

    Attributes
    ----------
    types
        The device types that these weights tell apart.
    specialists
        Further segmenters, each of which reports only the device type that it is listed under.
    """

    name, needs, gives = CATHETERS

    def __init__(
        self,
        network: "Runner | ScaleRecurrentNetwork | SegmenterConfig",
        *,
        device: str = "cpu",
        follower_weights: StrPath | None = None,
        threads: int | None = None,
    ) -> None:
        self.runner = as_runner(network, device=device)
        self.config: SegmenterConfig = self.runner.config
        self.view_check = ViewCheck(device=device, threads=threads)
        self.follower = LineFollower(follower_weights, device=device, threads=threads)
        self.cutoffs = Cutoffs.of(self.runner.header)
        self.includes = (self.view_check,)
        self.identity = self.runner.identity
        self.types = self.config.types or (UNKNOWN_TYPE,)
        self.specialists: dict[str, CatheterSegmenter] = {}

    @classmethod
    def pretrained(
        cls,
        weights: StrPath | None = None,
        *,
        device: str = "cpu",
        follower_weights: StrPath | None = None,
        threads: int | None = None,
        type_weights: Mapping[str, StrPath] | None = None,
    ) -> CatheterSegmenter:
        """Load the shipped weights, or a file from ``tubeseg train segmenter``. Nothing is downloaded.

        `type_weights` names further such files, by the one device type that each is to report.
        """
        runner = load_runner(weights, "segmenter", device=device, threads=threads)
        segmenter = cls(runner, device=device, follower_weights=follower_weights, threads=threads)
        for name, path in (type_weights or {}).items():
            specialist = cls.pretrained(path, device=device, follower_weights=follower_weights, threads=threads)
            if name not in specialist.types:
                raise UsageError(f"{path} was not trained on the device type {name!r}")
            segmenter.specialists[name] = specialist
        return segmenter

    def __call__(self, film: FilmLike) -> list[Device]:
        """Return each tube and line, with its centreline from entry to tip in the film's own pixels.

        A film is a `Radiograph`, an array of pixels, or anything that `read_radiograph` reads.
        """
        film = as_radiograph(film)
        return self._with_specialists(self._devices(self._maps(film), film), film)

    def likelihood_maps(self, film: FilmLike) -> list[Array]:
        """For each scale, coarse first, the (3, rows, cols) chances of background, catheter and text."""
        film = as_radiograph(film)
        outputs, frame = self._logits(film)
        maps = []
        for logits in outputs[:-1] if self.config.detailed else outputs:
            back = frame.resize((logits.shape[1], logits.shape[2])).inverse(film.shape)
            catheter, text = (back.apply(chance) for chance in softmax(logits[: len(CLASSES)])[1:])
            inside = film.content.inverse(film.shape).apply(np.ones(film.content.shape, np.uint8), fill=0)
            maps.append(np.stack([1 - (catheter + text) * inside, catheter * inside, text * inside]))
        return maps

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        """The ``catheters`` stage."""
        findings = self.view_check.ensure(film, findings)
        if findings.unfit:
            return findings
        maps, evidence = self._maps(film), {}
        devices = self._with_specialists(self._devices(maps, film), film)
        if "ett" in self.types:
            evidence[f"ett.{self.name}"] = _ett_presence(maps, devices)
        return replace(
            findings.with_devices(devices).with_evidence(evidence),
            likelihood=(maps.likelihood, maps.frame),
            width_map=None if maps.body is None else (maps.body, maps.frame),
        )

    def export_onnx(self, path: StrPath) -> None:
        """Write the network, without its pre- and post-processing, as ONNX."""
        self.runner.export_onnx(path)

    def use_onnx(self, path: StrPath) -> None:
        """From now on, run what `export_onnx` wrote with onnxruntime."""
        self.runner = onnx_file_runner(path, self.runner)

    def _with_specialists(self, devices: list[Device], film: Radiograph) -> list[Device]:
        devices = [device for device in devices if device.type not in self.specialists]
        for name, specialist in self.specialists.items():
            devices += [device for device in specialist(film) if device.type == name]
        return devices

    def _logits(self, film: Radiograph) -> tuple[tuple[Array, ...], Frame]:
        config = self.config
        pixels, frame = working_image(film, config.side_px)
        return self.runner([segmenter_channels(pixels, config.preprocessing, Frame.of(pixels.shape))])[0], frame

    def _maps(self, film: Radiograph) -> Maps:
        outputs, frame = self._logits(film)
        return Maps.of(outputs, self.config, frame)

    def _devices(self, maps: Maps, film: Radiograph) -> list[Device]:
        complete = Completion(self.follower, film, maps)
        linker = Linker(maps, installed().device_types, self.cutoffs, complete)
        limit = np.array(film.shape) - 1
        return [
            replace(device, centerline=np.clip(maps.frame.to_source(device.centerline), 0, limit), found_by=self.name)
            for device in linker.devices()
        ]


def _ett_presence(maps: Maps, devices: list[Device]) -> float:
    """How plainly the maps show an ETT. A stage that lists one is never sure that there is none."""
    types = dict(zip(maps.type_names, maps.types, strict=True))
    ett = maps.likelihood * types["ett"]
    # In the neck any tube is half an ETT to this network, so it must also be unlike a gastric tube somewhere.
    shown = _plainest(ett) * _plainest(ett * (1 - types.get("gastric", 0)))
    return max([shown, *(device.confidence / 2 for device in devices if device.type == "ett")])


def _plainest(chances: Array) -> float:
    return float(np.sort(chances.max(axis=1))[-ETT_ROWS:].mean())
