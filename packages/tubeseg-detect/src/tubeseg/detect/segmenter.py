"""Finds every tube and line."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Device, Findings, Landmark
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.support.files import StrPath
from tubeseg.detect._plugin import CATHETERS
from tubeseg.detect.activations import sigmoid, softmax
from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig
from tubeseg.detect.linking import devices_from_maps
from tubeseg.detect.preprocessing import segmenter_channels, working_image
from tubeseg.detect.runner import Runner, as_runner, load_runner, onnx_file_runner
from tubeseg.detect.view import ViewCheck

if TYPE_CHECKING:
    from tubeseg.detect.networks.scale_recurrent import ScaleRecurrentNetwork

ETT_ROWS = 40
# A trace's end is rough where a gastric tube runs on from it, so it counts for less against a surer landmark.
SAME_TIP_MM = ((0.55, 0.8), (15, 70))  # the landmark's confidence, and the gap that is then a disagreement


class _Maps(NamedTuple):
    likelihood: Array
    types: Array
    frame: Frame


class CatheterSegmenter:
    """Yi et al.'s scale-recurrent network, with device types and linking.

    The shipped weights were trained on model-labelled centrelines on ChestX-ray14 (NIH Clinical
    Center) and Kermany et al.'s pediatric films, and on synthetic catheters. Umbilical lines were
    learnt from synthesis alone.

    Parameters
    ----------
    network
        A network, or the settings of an untrained one; both need torch. Most users want `pretrained`.

    Attributes
    ----------
    types
        The device types that these weights tell apart.
    """

    name, needs, gives = CATHETERS.name, CATHETERS.needs, CATHETERS.gives

    def __init__(
        self,
        network: "Runner | ScaleRecurrentNetwork | SegmenterConfig",
        *,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.runner = as_runner(network, device=device)
        self.config: SegmenterConfig = self.runner.config
        self.view_check = ViewCheck(device=device, threads=threads)
        self.types = self.config.types or (UNKNOWN_TYPE,)

    @classmethod
    def pretrained(
        cls, weights: StrPath | None = None, *, device: str = "cpu", threads: int | None = None
    ) -> "CatheterSegmenter":
        """Load the shipped weights, or a file from ``tubeseg train segmenter``. Nothing is downloaded."""
        return cls(load_runner(weights, "segmenter", device=device, threads=threads), device=device, threads=threads)

    def __call__(self, film: Radiograph) -> list[Device]:
        """Return each tube and line, with its centreline from entry to tip in the film's own pixels."""
        return self._devices(self._maps(film), film)

    def likelihood_maps(self, film: Radiograph) -> list[Array]:
        """For each scale, coarse first, the (3, rows, cols) chances of background, catheter and text."""
        outputs, frame = self._logits(film)
        maps = []
        for logits in outputs:
            back = frame.resize((logits.shape[1], logits.shape[2])).inverse(film.shape)
            catheter, text = (back.apply(chance) for chance in softmax(logits[: len(CLASSES)])[1:])
            inside = film.content.inverse(film.shape).apply(np.ones(film.content.shape, np.uint8), fill=0)
            maps.append(np.stack([1 - (catheter + text) * inside, catheter * inside, text * inside]))
        return maps

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        """The ``catheters`` stage. It also says how far it agrees with an earlier stage's ETT."""
        findings = self.view_check(film, working_image(film, self.config.side_px)[0], findings)
        maps, evidence = self._maps(film), {}
        devices, tip = self._devices(maps, film), findings.landmarks.get("ett_tip")
        if "ett" in self.types:
            by_row = (maps.likelihood * maps.types[self.types.index("ett")]).max(axis=1)
            # Cubed, because in the neck any tube is half an ETT to this network.
            evidence[f"ett.{self.name}"] = float(np.sort(by_row)[-ETT_ROWS:].mean() ** 3)
        for number, device in enumerate(devices):
            if device.type == "ett" and not tip and max(findings.scores("tracheostomy").values(), default=0) > 0.5:
                devices[number] = replace(device, type="tracheostomy")  # the detector tells these two apart better
            elif device.type == "ett" and tip:
                gap_mm = np.hypot(*(np.subtract(device.tip, tip.point) * film.working_mm))
                allowed_mm = np.interp(tip.confidence, *SAME_TIP_MM)
                evidence[f"ett_tip.{self.name}"] = float(0.3 ** ((gap_mm / allowed_mm) ** 2))
                devices[number] = _ending_at(device, tip) if gap_mm < allowed_mm else device
        return replace(findings.with_devices(devices).with_evidence(evidence), likelihood=(maps.likelihood, maps.frame))

    def export_onnx(self, path: StrPath) -> None:
        """Write the network, without its pre- and post-processing, as ONNX."""
        self.runner.export_onnx(path)

    def use_onnx(self, path: StrPath) -> None:
        """From now on, run what `export_onnx` wrote with onnxruntime."""
        self.runner = onnx_file_runner(path, self.runner)

    def _logits(self, film: Radiograph) -> tuple[tuple[Array, ...], Frame]:
        config = self.config
        pixels, frame = working_image(film, config.side_px)
        return self.runner([segmenter_channels(pixels, config.preprocessing, Frame.of(pixels.shape))])[0], frame

    def _maps(self, film: Radiograph) -> _Maps:
        (*_, logits), frame = self._logits(film)
        chances = [softmax(logits[: len(CLASSES)])[1], *sigmoid(logits[len(CLASSES) :])]
        likelihood, *types = (cv2.resize(chance, frame.shape[::-1]) for chance in chances)
        return _Maps(likelihood, np.stack(types or [np.ones_like(likelihood)]), frame)

    def _devices(self, maps: _Maps, film: Radiograph) -> list[Device]:
        limit = np.array(film.shape) - 1
        return [
            replace(
                device,
                centerline=np.clip(maps.frame.to_source(device.centerline), 0, limit),
                found_by=self.name,
            )
            for device in devices_from_maps(maps.likelihood, maps.types, self.types)
        ]


def _ending_at(tube: Device, tip: Landmark) -> Device:
    """The detector places a tip better than the end of a thinned mask does."""
    above = tube.centerline[:-1][tube.centerline[:-1, 0] < tip.row]
    return replace(tube, centerline=np.vstack([above, tip.point])) if len(above) else tube
