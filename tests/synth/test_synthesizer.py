import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation

from builders import pattern, save, tubeseg
from tubeseg.core import Radiograph, TubesegError
from tubeseg.core.geometry import resample
from tubeseg.core.labels import read_labels
from tubeseg.core.plugins import installed
from tubeseg.synth import Recipe, Synthesizer, SyntheticDataset, chest_phantom

PHANTOM, CARINA = chest_phantom(np.random.default_rng(0))
PLAIN = Synthesizer(distractors=False)
FORMAT_1 = (
    '{"format": 1, "shape": [512, 512], "spacing": {"row_mm": 1, "col_mm": 1, "source": "user"}, "carina": [9, 9],'
    '"strokes": [{"kind": "ett", "is_device": true, "points": [[0, 100], [200, 100]],'
    '"section": {"outer_mm": 9, "inner_mm": 5}}],'
    '"letters": [{"text": "L", "row": 5, "col": 300, "height_px": 30, "weight": 0.3}], "blend": "paper", "seed": 4}'
)


def route(kind, seed=0, **options):
    """A device's centreline in millimetres from the carina."""
    sample = PLAIN(PHANTOM, rng=np.random.default_rng(seed), carina=CARINA, devices=[kind], options={kind: options})
    return (sample.centerlines[0] - CARINA) * PHANTOM.spacing.mm


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("seed", range(4))
def test_a_recipe_renders_the_same_pixels_again(preset, seed):
    synthesizer = Synthesizer(preset)
    sample = synthesizer(PHANTOM, rng=np.random.default_rng(seed))
    again = synthesizer.render(Recipe.from_json(sample.recipe.to_json()), PHANTOM)
    assert again.recipe == sample.recipe
    assert np.array_equal(again.image, sample.image)
    assert np.array_equal(sample.class_mask == 1, sample.device_masks.any(axis=0))


def test_format_1_opens():
    sample = PLAIN.render(Recipe.from_json(FORMAT_1), PHANTOM)
    assert (sample.types, sample.class_mask[50].sum(), sample.class_mask.max()) == (["ett"], 9, 2)
    with pytest.raises(TubesegError, match="format 2"):
        Recipe.from_json(FORMAT_1.replace('"format": 1', '"format": 2'))
    with pytest.raises(TubesegError, match="for a film of"):
        PLAIN.render(Recipe.from_json(FORMAT_1), Radiograph(pattern()))


@pytest.mark.parametrize(
    "line", (Path(__file__).parent / "recipes-0.1.0.jsonl").read_text().splitlines(), ids=["physical", "paper"]
)
def test_the_first_releases_recipes_render_as_they_did(line):
    stored = json.loads(line)  # both the recipe and the sums are from that release
    rows, cols = np.indices((256, 256))
    film = Radiograph(np.sin(rows / 9) * np.cos(cols / 13) + rows / 80 + (rows * 7 + cols * cols) % 5 / 40, 1.4)
    sample = PLAIN.render(Recipe.from_json(json.dumps(stored["recipe"])), film)
    added = (sample.image - film.pixels).astype(float)
    assert added.sum(axis=1)[::8] == pytest.approx(stored["added_by_row"], rel=1e-3, abs=1e-5)
    assert added.reshape(256, 16, 16).sum(axis=(0, 2)) == pytest.approx(stored["added_by_column"], rel=1e-4, abs=1e-4)
    assert sample.device_masks.sum(axis=(1, 2)).tolist() == stored["mask_pixels"]


@pytest.mark.parametrize("infant", [False, True])
@pytest.mark.parametrize("kind", installed().device_types)
def test_every_type_draws_with_its_centerline_inside_its_mask(kind, infant):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        film, carina = chest_phantom(rng, infant=infant)
        sample = PLAIN(film, rng=rng, carina=carina, devices=[kind])
        assert sample.types == [kind]
        on_line = tuple(resample(sample.centerlines[0], 1).round().astype(int).T)
        assert sample.device_masks[0][on_line].mean() > 0.75
        assert binary_dilation(sample.device_masks[0], np.ones((3, 3)))[on_line].all()
        assert (sample.image - film.pixels)[sample.device_masks[0]].mean() > 0


@pytest.mark.parametrize("distance_mm", [-30, 0, 20, 100])
def test_an_ett_ends_at_the_depth_asked_for(distance_mm):
    assert -route("ett", distance_mm=distance_mm)[-1, 0] == pytest.approx(distance_mm, abs=3.5)


@pytest.mark.parametrize("seed", range(4))
def test_routes_follow_anatomy(seed):
    assert (
        route("ett", seed, distance_mm=-35, side="right")[-1, 1]
        < 0
        < route("ett", seed, distance_mm=-35, side="left")[-1, 1]
    )
    assert route("gastric", seed, route="stomach")[-1, 0] > 125
    assert abs(route("gastric", seed, route="lung")[-1, 1]) > 25
    assert abs(route("venous", seed, route="arm")[0, 1]) > 150 > abs(route("venous", seed, route="neck")[0, 1])
    film, carina = chest_phantom(np.random.default_rng(seed), infant=True)
    vein, artery = PLAIN(film, rng=np.random.default_rng(seed), carina=carina, devices=["uvc", "uac"]).centerlines
    assert artery[:, 0].max() > artery[0, 0] - 1
    assert vein[-1, 1] < artery[-1, 1]


def test_the_paper_preset():
    flat = Radiograph(np.zeros((512, 512)))
    for kind, width, peaks in (("ett", 9, None), ("uvc", 6, 2)):
        recipe = Synthesizer("paper", distractors=False).draw(flat, rng=np.random.default_rng(1), devices=[kind])
        assert 0.15 <= PLAIN.render(recipe, flat).image.max() <= 0.35
        record = json.loads(recipe.to_json())
        record["strokes"][0]["points"] = [
            (0, 99.9 + (width % 2 == 0) / 2),
            (500, 99.9 + (width % 2 == 0) / 2),
        ]
        straight = PLAIN.render(Recipe.from_json(json.dumps(record)), flat)
        across = straight.image[250]
        assert straight.class_mask[250].sum() == width
        assert peaks in (None, ((across[1:-1] > across[2:]) & (across[1:-1] > across[:-2])).sum())


@pytest.mark.parametrize("blend", ["physical", "local"])
def test_contrast_fades_behind_dense_tissue(blend):
    film = Radiograph(np.repeat([[0.0], [0.2], [0.8], [1.0]], [1, 255, 255, 1], axis=0) * np.ones(512), 0.75)
    recipe = Recipe.from_json(FORMAT_1.replace("[200, 100]", "[511, 100]").replace("paper", blend))
    added = (PLAIN.render(recipe, film).image - film.pixels)[:, 90:110]
    assert added[20:240].sum() > 1.5 * added[270:490].sum()


def test_contrast_follows_local_detail_and_edge_enhancement_leaves_a_halo():
    rows, cols = np.indices((512, 512))
    film = Radiograph(np.sin(cols) * np.where(rows < 256, 1, 0.15), 0.75)
    recipe = Recipe.from_json(FORMAT_1.replace("[200, 100]", "[511, 100]").replace("paper", "local"))
    plain, enhanced = (
        (PLAIN.render(replace(recipe, edge_enhancement=gain), film).image - film.pixels)[:, 85:115] for gain in (0, 1)
    )
    assert plain[20:220].sum() > 1.5 * plain[290:490].sum()
    assert enhanced[290:490].mean(axis=0).min() < -0.05 * plain[290:490].max() < plain[290:490].mean(axis=0).min()


def test_clutter_is_true_to_the_patient_and_fittings_come_with_their_lines():
    def kinds(film, count, **choices):
        recipes = [Synthesizer().draw(film, rng=np.random.default_rng(seed), **choices) for seed in range(count)]
        return {item.kind for recipe in recipes for item in (*recipe.strokes, *recipe.plates)}

    adult = kinds(PHANTOM, 80, devices=[])
    infant = kinds(chest_phantom(np.random.default_rng(0), infant=True)[0], 40, devices=[])
    assert adult - infant >= {"pacemaker", "pacing lead", "valve spring"}
    assert adult >= {"oesophageal probe", "clip"}
    assert infant - adult >= {"temperature probe", "cord clamp", "ecg pad"}
    for route, fitting in (("port", "port"), ("neck", "hub")):
        assert fitting in kinds(PHANTOM, 1, devices=["venous"], options={"venous": {"route": route}}) - adult


def test_contrast_scales_the_devices():
    usual, doubled = (
        PLAIN(PHANTOM, rng=np.random.default_rng(0), contrast=gain).image - PHANTOM.pixels for gain in (1, 2)
    )
    assert doubled.sum() == pytest.approx(2 * usual.sum(), rel=0.02)


def test_distractors_show_but_are_not_catheters():
    samples = [Synthesizer()(PHANTOM, rng=np.random.default_rng(seed), devices=[]) for seed in range(25)]
    kinds = {stroke.kind for sample in samples for stroke in sample.recipe.strokes}
    assert kinds >= {"ecg lead", "ecg clip", "outside tubing", "sternal wire"}
    assert {value for sample in samples for value in np.unique(sample.class_mask)} == {0, 2}
    assert all((sample.image != PHANTOM.pixels).any() for sample in samples if sample.recipe.strokes)


def test_dataloader_workers_never_repeat():
    from torch.utils.data import DataLoader

    dataset = SyntheticDataset(count=8, backgrounds=[PHANTOM], size_px=128)
    images = [image.numpy().tobytes() for batch in DataLoader(dataset, 2, num_workers=2) for image in batch["image"]]
    assert images == [item["image"].tobytes() for item in dataset]
    dataset.epoch = 1
    assert len({*images, dataset[0]["image"].tobytes()}) == 9


def test_the_command_repeats_byte_for_byte_and_writes_both_formats(tmp_path):
    def run(name, *options, **more):
        tubeseg("synth", "--out", tmp_path / name, "--count", 4, "--seed", 1, *options, **more)
        return {path.relative_to(tmp_path / name): path.read_bytes() for path in (tmp_path / name).rglob("*.*")}

    first = run("a")
    assert first == run("b") == run("a") == run("a", "--preset", "paper", expect=2)
    run("coco", "--format", "coco")
    ours, coco = read_labels(tmp_path / "a/labels.jsonl"), read_labels(tmp_path / "coco/coco.json")
    for label, other in zip(ours, coco, strict=True):
        assert (label.carina, label.ett_tip, label.spacing) == (other.carina, other.ett_tip, other.spacing)
        assert [d.centerline.tolist() for d in label.devices] == [d.centerline.tolist() for d in other.devices]
        assert np.asarray(Image.open(label.folder / label.mask)).shape == label.read_film().shape
    run("own", save(PHANTOM.pixels[:400], tmp_path / "films/one.png").parent, "--device", "gastric")
    label = read_labels(tmp_path / "own/labels.jsonl")[0]
    assert (label.shape, label.carina, label.spacing, label.devices[0].type) == (
        (400, 512),
        None,
        None,
        "gastric",
    )


def test_the_command_takes_options_and_labels_ends_positions_and_landmarks(tmp_path):
    choices = ["--device", "gastric", "--device", "ett", "--option", "gastric.position=airway"]
    choices += ["--option", "ett.distance_mm=15", "--option", "ett.stub=True"]
    for name, file in (("tubeseg", "labels.jsonl"), ("coco", "coco.json")):
        tubeseg("synth", "--out", tmp_path / name, "--count", 2, "--format", name, *choices)
        for label in read_labels(tmp_path / name / file):
            assert [(d.type, d.end, d.position) for d in label.devices] == [
                ("gastric", "tip", "airway"),
                ("ett", "tip", None),
            ]
            assert set(label.landmarks) == {"right_dome", "left_dome", "hiatus", "cavoatrial"}
            assert (label.carina.row - label.ett_tip.row) * label.spacing.row_mm == pytest.approx(15, abs=2)

    for wrong, message in (("ett.depth=1", "no option 'depth'"), ("ett.side=up", "left, right"), ("ett", "TYPE.NAME")):
        assert message in tubeseg("synth", "--out", tmp_path / "none", "--option", wrong, expect=2).stderr
    assert not (tmp_path / "none").exists()
