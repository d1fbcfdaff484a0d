"""Finds the endotracheal tube's tip and the carina."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, overload

import numpy as np

from tubeseg.core.films import FilmLike, Radiograph, as_radiograph
from tubeseg.core.findings import Calibration, Device, Findings, Landmark
from tubeseg.core.geometry import Array, Frame, simplify
from tubeseg.core.support.errors import UsageError, errors_from
from tubeseg.core.support.files import StrPath
from tubeseg.detect.configs.detector import DetectorConfig
from tubeseg.detect.following import LineFollower
from tubeseg.detect.preprocessing import GRID_PX, filter_channels, working_image
from tubeseg.detect.runner import Runner, as_runner, load_runner, onnx_file_runner
from tubeseg.detect.stages import LANDMARKS
from tubeseg.detect.tube_end import NEAR_PX, TubeEnd, tube_course, tube_end
from tubeseg.detect.view import ViewCheck
from tubeseg.detect.voting import Look, Vote, vote

if TYPE_CHECKING:
    from tubeseg.detect.networks.retinanet import RetinaNet

FILMS_AT_ONCE = 32
CLOSE_LOOK_PX = (288, 224)
# Each close look is a zoom, how far down its frame the carina lies, and whether it is mirrored.
CLOSE_LOOKS = ((1.0, 0.7, True), (1.18, 0.66, False), (1.08, 0.56, True))
OVERVIEW_SHARE = (0.75, 0.7)  # of the film's height, from the top, and of its width, about the middle
TUBE_FROM = 0.3
TRACHEOSTOMY_FROM = 0.5
CARINA_FROM = 0.15
SCATTER_PX = 20.0
APART_PX = 50.0


class Landmarks(dict[str, Landmark]):
    """Landmarks by name. `reasons` says why any is missing."""

    reasons: tuple[str, ...] = ()


class LandmarkDetector:
    """CarinaNet's RetinaNet, with a check that the film is an upright frontal chest.

    It finds the carina roughly, looks closely at the airway three times, and lets those looks vote.
    It then follows the tube to its end at the film's own detail. It needs no spacing. The shipped weights
    were trained on model-labelled films, with synthetic tubes at every depth.

    Parameters
    ----------
    network
        A network, or the settings of an untrained one; both need torch. Most users want `pretrained`.

    Attributes
    ----------
    calibration
        Turns confidences into millimetres of doubt; None until the weights are calibrated.
    identity
        The checksum of the weights, which ties a calibration to them.
    """

    name, needs, gives = LANDMARKS

    def __init__(
        self,
        network: "Runner | RetinaNet | DetectorConfig",
        *,
        device: str = "cpu",
        view_weights: StrPath | None = None,
        follower_weights: StrPath | None = None,
        threads: int | None = None,
    ) -> None:
        self.runner = as_runner(network, device=device)
        self.config: DetectorConfig = self.runner.config
        self.view_check = ViewCheck(view_weights, device=device, threads=threads)
        self.follower = LineFollower(follower_weights, device=device, threads=threads) if self.config.followed else None
        self.includes = (self.view_check,)
        self.calibration: Calibration | None = None
        self.identity = self.runner.identity

    @classmethod
    def pretrained(
        cls,
        weights: StrPath | None = None,
        *,
        device: str = "cpu",
        calibration: StrPath | None = None,
        view_weights: StrPath | None = None,
        follower_weights: StrPath | None = None,
        threads: int | None = None,
    ) -> LandmarkDetector:
        """Load the shipped weights, or a file from ``tubeseg train detector``. Nothing is downloaded.

        `calibration` is a file from ``tubeseg calibrate``, and `view_weights` and `follower_weights` are
        from ``tubeseg train view`` and ``tubeseg train follower``.
        """
        runner = load_runner(weights, "detector", device=device, threads=threads)
        detector = cls(
            runner, device=device, view_weights=view_weights, follower_weights=follower_weights, threads=threads
        )
        if calibration:
            detector.calibration = Calibration.load(calibration)
            if detector.calibration.detector != detector.identity:
                raise UsageError(f"{calibration} was fitted to other weights: run tubeseg calibrate again")
        elif "calibration" in runner.header:
            with errors_from(weights):
                detector.calibration = Calibration.from_dict(runner.header["calibration"])
        return detector

    @overload
    def __call__(self, films: FilmLike) -> Landmarks: ...  # type: ignore[overload-overlap]  # a str is a sequence
    @overload
    def __call__(self, films: Sequence[FilmLike]) -> list[Landmarks]: ...
    def __call__(self, films: FilmLike | Sequence[FilmLike]) -> Landmarks | list[Landmarks]:
        """Return ``ett_tip`` and ``carina`` in the film's own pixels, for one film or each of several.

        A film is a `Radiograph`, an array of pixels, or anything that `read_radiograph` reads.
        A landmark that was not found has no key, and an unfit film has neither: `reasons` says why.
        """
        if not isinstance(films, Sequence) or isinstance(films, str | bytes | bytearray | memoryview):
            return self([films])[0]
        results = []
        for first in range(0, len(films), FILMS_AT_ONCE):
            batch = [as_radiograph(film) for film in films[first : first + FILMS_AT_ONCE]]
            results += [_with_reasons(findings) for findings in self._examine(batch, Findings())]
        return results

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        """The ``landmarks`` stage."""
        return self._examine([film], findings)[0]

    def export_onnx(self, path: StrPath) -> None:
        """Write the network, without its pre- and post-processing, as ONNX."""
        self.runner.export_onnx(path)

    def use_onnx(self, path: StrPath) -> None:
        """From now on, run what `export_onnx` wrote with onnxruntime."""
        self.runner = onnx_file_runner(path, self.runner)

    def looks(self, images: Sequence[Array]) -> list[list[Look]]:
        """The network's raw answers on the airway of each working image, which is found first."""
        return self._close_looks(images, [self._guide(pixels) for pixels in images])

    def _guide(self, pixels: Array) -> Array | None:
        return self.view_check.carina(pixels) if self.config.guided else None

    def _close_looks(self, images: Sequence[Array], guides: Sequence[Array | None]) -> list[list[Look]]:
        """Looks around each image's guide. Where there is none, an overview finds the carina."""
        views = []
        for pixels, guide in zip(images, guides, strict=True):
            carina = vote(self._look([(pixels, _overview_frame(pixels))]), "carina").centre if guide is None else guide
            views += [(pixels, frame) for frame in _close_frames(pixels, carina)]
        close = iter(self._look(views))
        return [[next(close) for _ in CLOSE_LOOKS] for _ in images]

    def _examine(self, films: Sequence[Radiograph], before: Findings) -> list[Findings]:
        results = [self.view_check.ensure(film, before) for film in films]
        fit = [index for index, findings in enumerate(results) if not findings.unfit]
        working = [working_image(films[index], self.config.side_px) for index in fit]
        images = [pixels for pixels, _ in working]
        guides = [self._guide(pixels) for pixels in images]
        all_looks = self._close_looks(images, guides)
        for index, (_, frame), looks, guide in zip(fit, working, all_looks, guides, strict=True):
            results[index] = self._conclude(looks, guide, frame, films[index], results[index])
        return results

    def _look(self, views: Sequence[tuple[Array, Frame]]) -> list[Look]:
        outputs = self.runner([filter_channels(frame.apply(pixels, fill=0)) for pixels, frame in views])
        return [Look.of(self.config, frame, output) for (_, frame), output in zip(views, outputs, strict=True)]

    def _conclude(
        self, looks: Sequence[Look], guide: Array | None, frame: Frame, film: Radiograph, findings: Findings
    ) -> Findings:
        carina, tip, stoma_tip = (vote(looks, name) for name in ("carina", "ett_tip", "tracheostomy_tip"))
        course = float(np.mean([look.course_above(tip.centre, "ett") for look in looks]))
        presence = _sharpened((tip.score + course) / 2)
        claims = {"ett": presence, "ett_course": course, "tracheostomy": stoma_tip.score}
        found = {}
        if presence >= TUBE_FROM and self.follower:
            end = tube_end(self.follower, film, frame, looks, tip.centre, "ett")
            found["ett_tip"] = _followed_tip(tip, end, frame, film)
            claims["ett_stub"] = end.chance_further
        elif presence >= TUBE_FROM:
            found["ett_tip"] = _landmark(tip, _sureness(tip), frame, film)
        if carina.score >= CARINA_FROM:
            found["carina"] = _carina(carina, guide, frame, film)
        findings = findings.with_evidence({f"{claim}.{self.name}": score for claim, score in claims.items()})
        if self.follower and stoma_tip.score >= TRACHEOSTOMY_FROM:
            # It is too wide and too short for the segmenter to find it well.
            end = tube_end(self.follower, film, frame, looks, stoma_tip.centre, "tracheostomy")
            line = simplify(tube_course(self.follower, film, frame, looks, end.point, "tracheostomy"), 0.5)
            line = np.clip(frame.to_source(line), 0, np.array(film.shape) - 1)
            findings = findings.with_devices([Device("tracheostomy", line, stoma_tip.score, self.name, end="tip")])
        return replace(findings, landmarks={**findings.landmarks, **found}, calibration=self.calibration)


def _with_reasons(findings: Findings) -> Landmarks:
    absences = {"ett_tip": "no endotracheal tube was seen", "carina": "the carina was not found"}
    found = Landmarks({name: mark for name, mark in findings.landmarks.items() if name in absences})
    found.reasons = findings.unfit or tuple(reason for name, reason in absences.items() if name not in found)
    return found


def _overview_frame(pixels: Array) -> Frame:
    rows, cols = GRID_PX * np.ceil(np.multiply(pixels.shape, OVERVIEW_SHARE) / GRID_PX)
    return Frame.of(pixels.shape).crop(0, (pixels.shape[1] - cols) // 2, (rows, cols))


def _close_frames(pixels: Array, carina: Array) -> Iterator[Frame]:
    """Frames like the training crops, over the carina and the trachea above it."""
    for zoom, down, mirrored in CLOSE_LOOKS:
        rows, cols = np.round(np.array(CLOSE_LOOK_PX) / zoom)
        top, left = carina - (rows * down, cols / 2)
        frame = Frame.of(pixels.shape).crop(top, left, (rows, cols)).resize(CLOSE_LOOK_PX)
        yield frame.mirror() if mirrored else frame


def _sharpened(score: float) -> float:
    """The chance that a score stands for. The focal loss holds scores near a half, at about the root of their odds."""
    return score**2 / (score**2 + (1 - score) ** 2)


def _sureness(found: Vote) -> float:
    """Its score, less for votes that scatter."""
    return found.score * float(np.exp(-found.scatter_px / SCATTER_PX))


def _followed_tip(rough: Vote, end: TubeEnd, frame: Frame, film: Radiograph) -> Landmark:
    """Where the follower is unsure, the looks' own vote still counts if it falls on the same place."""
    agrees = np.linalg.norm(end.point - rough.centre) < NEAR_PX
    confidence = max(end.chance, (end.chance + agrees * _sureness(rough)) / 2)
    return _landmark(rough._replace(centre=end.point), float(confidence), frame, film)


def _carina(voted: Vote, guide: Array | None, frame: Frame, film: Radiograph) -> Landmark:
    """Half way between the two networks' answers, which err in different ways. It is less sure as they part."""
    if guide is None:
        return _landmark(voted, _sureness(voted), frame, film)
    agreement = float(np.exp(-((np.linalg.norm(voted.centre - guide) / APART_PX) ** 2)))
    return _landmark(voted._replace(centre=(voted.centre + guide) / 2), _sureness(voted) * agreement, frame, film)


def _landmark(found: Vote, confidence: float, frame: Frame, film: Radiograph) -> Landmark:
    row, col = np.clip(frame.to_source(found.centre), 0, np.array(film.shape) - 1).tolist()
    box = frame.to_source([found.centre - found.size / 2, found.centre + found.size / 2])
    return Landmark(row, col, confidence, tuple(box.ravel().tolist()))
