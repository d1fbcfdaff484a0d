"""The shipped weights, end to end."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import dicom, film_dicom, intubated, records, save, tubeseg
from tubeseg.core import Pipeline, Radiograph, read_radiograph
from tubeseg.core.geometry import Frame
from tubeseg.core.labels import read_labels
from tubeseg.core.metrics.centerlines import overlap
from tubeseg.detect import LandmarkDetector
from tubeseg.synth import Synthesizer, chest_phantom


@pytest.mark.parametrize(
    ("distance_mm", "verdict"), [(-20, "bronchial"), (12, "too_low"), (48, "good"), (85, "too_high")]
)
def test_depths_on_a_phantom(pipeline, distance_mm, verdict):
    found = pipeline(intubated(distance_mm)[0]).assessment()
    assert (found.verdict, found.distance_mm) == (verdict, pytest.approx(distance_mm, abs=6))
    assert found.interval_mm[0] < distance_mm < found.interval_mm[1]


@pytest.mark.parametrize("seed", range(8))
def test_an_empty_phantom_has_no_tube_and_no_device(pipeline, seed):
    found = pipeline(intubated(devices=(), seed=seed)[0])
    assert (found.assessment().verdict, found.devices) == ("no_tube", ())


@pytest.mark.parametrize("device", ["gastric", "tracheostomy"])
def test_other_tubes_are_not_an_ett(pipeline, device):
    results = [pipeline(intubated(devices=(device,), seed=seed)[0]) for seed in range(5)]
    verdicts = [found.assessment().verdict for found in results]
    assert set(verdicts) <= {"no_tube", "indeterminate"}
    assert verdicts.count("no_tube") >= 3
    assert sum([line.type for line in found.devices] == [device] for found in results) >= 3


def test_each_device_is_listed_once_and_traced(pipeline):
    film, label = intubated(devices=("ett", "gastric", "venous"), contrast=2)  # or the heart may hide a line
    found = pipeline(film).devices
    assert sorted(device.type for device in found) == ["ett", "gastric", "venous"]
    right, length, recalled, labelled = overlap(found, label.devices, film.spacing)
    assert right / length > 0.85
    assert recalled / labelled > 0.7


def test_the_landmarks_stage_alone_gives_a_verdict_and_the_tracer_a_tube():
    found = Pipeline(["landmarks", "ridge"])(intubated()[0])
    assert (found.assessment().verdict, [device.found_by for device in found.devices]) == ("good", ["ridge"])


def test_the_segmenter_alone_does_not_call_an_unfit_film_tubeless():
    film = intubated()[0]
    assert Pipeline(["catheters"])(Radiograph(film.pixels[::-1], film.spacing)).assessment().verdict == "indeterminate"


def test_a_batch_with_and_without_spacing_equals_single_films():
    detector, film = LandmarkDetector.pretrained(), intubated()[0]
    films = [film, Radiograph(film.pixels[:400]), Radiograph(np.zeros((300, 300))), Radiograph(film.pixels)]
    batch = detector(films)
    assert [len(found) for found in batch] == [2, 2, 0, 2]
    for found, alone in zip(batch, map(detector, [*films[:3], film]), strict=True):
        np.testing.assert_allclose(
            [mark.point for mark in found.values()], [mark.point for mark in alone.values()], atol=0.01
        )


def test_the_carina_is_less_sure_when_the_view_network_places_it_elsewhere(monkeypatch):
    detector, film = LandmarkDetector.pretrained(), intubated()[0]
    agreed, guide = detector(film)["carina"], detector.view_check.carina
    monkeypatch.setattr(detector.view_check, "carina", lambda pixels: np.add(guide(pixels), (50, 0)))
    assert detector(film)["carina"].confidence < agreed.confidence / 2


def test_the_detector_finds_the_carina_by_itself_when_the_view_network_cannot(monkeypatch):
    detector, (film, label) = LandmarkDetector.pretrained(), intubated()
    monkeypatch.setattr(detector.view_check, "carina", lambda pixels: None)
    assert detector(film)["carina"].point == pytest.approx(label.carina, abs=10)


@settings(max_examples=12)
@given(
    st.integers(600, 1800),
    st.floats(0.8, 1.25),
    st.sampled_from([8, 10, 12, 16]),
    st.tuples(*[st.integers(0, 300)] * 4),
    st.booleans(),
)
def test_resolution_bit_depth_and_padding_leave_the_millimetres(pipeline, rows, aspect, bits, margins, white):
    film = intubated(size_px=1024)[0]
    resized = film.resampled(Frame.of(film.shape).resize((rows, round(rows * aspect))))
    padded = np.pad(resized.pixels, np.reshape(margins, (2, 2)), constant_values=white)
    found = pipeline(read_radiograph(dicom(padded, bits=bits), spacing=resized.spacing)).assessment()
    assert (found.verdict, found.distance_mm) == (
        "good",
        pytest.approx(pipeline(film).assessment().distance_mm, abs=1.5),
    )


def test_one_pipeline_serves_several_threads(pipeline):
    films = [intubated(distance_mm)[0] for distance_mm in (-20, 12, 48, 85)] * 2
    with ThreadPoolExecutor(4) as pool:
        assert [found.to_dict() for found in pool.map(pipeline, films)] == [pipeline(film).to_dict() for film in films]


def test_unfit_films_through_the_command(tmp_path):
    film, rng = intubated()[0], np.random.default_rng(0)
    spacing = {"PixelSpacing": [0.74, 0.74]}
    baby, carina = chest_phantom(rng, infant=True)
    baby = Synthesizer(distractors=False)(
        baby, rng=rng, carina=carina, devices=["ett"], options={"ett": {"distance_mm": 12}}
    ).film
    unfit = {
        "blank": dicom(np.zeros((512, 512)), **spacing),
        "noise": dicom(rng.random((512, 512)), **spacing),
        "pixels across": dicom(film.pixels[::8, ::8], PixelSpacing=[6, 6]),
        "on its side": dicom(np.rot90(film.pixels), **spacing),
        "upside down": dicom(film.pixels[::-1], **spacing),
        "negative": dicom(1 - film.pixels, **spacing),
        "frontal chest": dicom(np.tile(np.hanning(512), (512, 1)), **spacing),
        "says LL": film_dicom(film, ViewPosition="LL"),
        "stale": dicom(film.pixels, PixelSpacing=[0.33, 0.33]),
        "no pixel spacing": dicom(film.pixels),
        "child": film_dicom(baby, PatientAge="003D"),
        "is a child": film_dicom(baby),
    }
    for reason, dataset in unfit.items():
        save(dataset, tmp_path / "films" / reason)
    save(film_dicom(film, PatientName="Doe^Jane", PatientID="MRN-4711"), tmp_path / "films" / "fit")
    done = tubeseg("analyze", tmp_path / "films", "--out", tmp_path / "out", "--save-maps", "--export", "dicom")
    verdicts = {name: record["assessments"][0] for name, record in records(tmp_path / "out").items()}
    assert verdicts.pop("fit")["verdict"] == "good"
    for reason, found in verdicts.items():
        assert (found["verdict"], reason in " ".join(found["reasons"])) == ("indeterminate", True), reason
        assert (found["distance_mm"] is not None) == (reason in ("child", "is a child"))
    shown = (
        done.stdout
        + done.stderr
        + "".join((tmp_path / "out" / name).read_text() for name in ("results.jsonl", "results.csv", "worklist.html"))
    )
    assert "Doe^Jane" not in shown
    assert "MRN-4711" not in shown
    assert len(list(tmp_path.glob("out/maps/*.png"))) == 5  # an unfit film is not segmented


def test_the_demo_says_that_it_is_a_phantom_and_measures_it(tmp_path):
    shown = tubeseg("demo", "--out", tmp_path).stdout
    (record,) = records(tmp_path).values()
    assert "synthetic phantom" in shown
    assert record["assessments"][0]["distance_mm"] == pytest.approx(float(shown.split("the tip ")[1].split()[0]), abs=5)
    assert (tmp_path / record["files"]["overlay"]).is_file()


def test_a_real_leg_is_refused_from_its_pixels(pipeline, shared):
    found = pipeline(Radiograph(read_radiograph(shared / "dicom/RG3_JPLL.dcm").pixels, 0.2)).assessment()
    assert (found.verdict, found.distance_mm) == ("indeterminate", None)


def test_real_tubes_are_measured(pipeline, shared):
    labels = [x for x in read_labels(shared / "labels.jsonl") if x.split == "val" and x.ett_tip and x.spacing][:12]
    found = np.array([pipeline(x.read_film()).assessment().distance_mm for x in labels], float)
    errors = np.abs(found - [(x.carina.row - x.ett_tip.row) * x.spacing.row_mm for x in labels])
    assert np.isnan(found).sum() <= 1  # there is no distance while the evidence is against a tube
    assert np.median(np.nan_to_num(errors, nan=np.inf)) < 7


def real_backgrounds(shared):
    """Val's adults with no device."""
    labels = read_labels(shared / "labels.jsonl")
    return [x for x in labels if x.split == "val" and x.devices == () and x.spacing and x.carina and not x.is_child]


def drawn_on(label, rng, device, **options):
    anatomy = {"carina": label.carina, "landmarks": label.landmarks}
    return Synthesizer()(label.read_film(), rng=rng, devices=[device], options={device: options}, **anatomy).film


@pytest.fixture(scope="module")
def low_verdicts(pipeline, shared):
    """On twelve synthetic tubes under 20 mm, by whether the stripe has a gap and a stub."""

    def verdicts(stub):
        rng = np.random.default_rng(0)
        depths = zip(real_backgrounds(shared)[stub::6], np.linspace(-20, 19, 12), strict=False)
        return [pipeline(drawn_on(x, rng, "ett", distance_mm=mm, stub=stub)).assessment().verdict for x, mm in depths]

    return {stub: verdicts(stub) for stub in (False, True)}


@pytest.mark.parametrize("stub", [False, True])
def test_no_low_synthetic_tube_on_a_real_film_is_good(low_verdicts, stub):
    assert len(low_verdicts[stub]) == 12
    assert "good" not in low_verdicts[stub]


@pytest.mark.parametrize("stub", [False, True])
def test_two_thirds_of_low_synthetic_tubes_raise_an_alarm(low_verdicts, stub):
    assert sum(verdict in ("too_low", "bronchial") for verdict in low_verdicts[stub]) >= 8


def test_no_synthetic_gastric_tube_in_a_real_lung_passes(pipeline, shared):
    rng = np.random.default_rng(0)
    results = [pipeline(drawn_on(x, rng, "gastric", position="airway")) for x in real_backgrounds(shared)[2::7][:10]]
    verdicts = [each.verdict for found in results for each in found.assessments if each.device == "gastric"]
    assert not {"good", "tip_not_seen"} & set(verdicts)
    assert verdicts.count("airway") >= 5


def test_real_laterals_are_refused_and_get_no_device(pipeline, shared):
    laterals = [x for x in read_labels(shared / "views.jsonl") if x.split == "val" and x.columns["view"] == "lateral"]
    results = [pipeline(label.read_film()) for label in laterals]
    assert len(results) == 6
    assert all(found.unfit and not found.devices for found in results)
