"""An analysed ward that needs no network, and review servers on it."""

import re
import subprocess
from contextlib import contextmanager

import numpy as np

from builders import TUBESEG, dicom, pattern, save

SHAPE = (400, 400)  # at 1 mm a pixel
CARINA = (160, 200)
HOSTILE = "<img src=x onerror=alert(1)> & 'bed'.png"

MARKED_STAGE = '''
from dataclasses import replace
from tubeseg.core import Device, Landmark, hookimpl
from tubeseg.core.findings import Calibration
from tubeseg.core.plugins import StageSpec

class Marked:
    """An ETT that ends at the brightest pixel, a carina, and a line."""
    name, needs, gives = "catheters", (), ("ett_tip", "carina", "devices")

    def run(self, film, findings):
        row, col = divmod(int(film.pixels.argmax()), film.shape[1])
        marks = {"ett_tip": Landmark(row, col, 0.9), "carina": Landmark(160, 200, 0.9)}
        tube = Device("ett", [(0, col), (row / 2, col), (row, col)], 0.9, self.name, "tip")
        line = Device("venous", [(60, 40), (90, 150), (150, 160), (190, 160)], 0.9, self.name, "tip")
        findings = findings.with_evidence({"ett.catheters": 0.9}).with_devices([tube, line])
        return replace(findings, landmarks=marks, calibration=Calibration(3, 0, 1, 2))

@hookimpl
def tubeseg_stages():
    return [StageSpec(name="marked", load=lambda options: Marked(), gives=Marked.gives, order=None)]
'''


def marked_pixels(distance_mm):
    """Its brightest pixel is that far above the carina. At the bottom left, two areas differ by one grey in 4,096."""
    stored = np.uint16(3000 * pattern(SHAPE))
    stored[340:, :60], stored[340:, 60:120] = 2000, 2001
    stored[CARINA[0] - distance_mm, CARINA[1]] = 4095
    return stored


def marked_dicom(distance_mm, **attributes):
    return dicom(
        None, stored=marked_pixels(distance_mm), **{"PixelSpacing": [1, 1], "PatientAge": "060Y", **attributes}
    )


def build_ward(folder):
    """A good tube that is too low a day later, a high one, a picture with no spacing, and a damaged file."""
    patient = {"PatientID": "MRN-4711", "PatientName": "Doe^Jane", "StudyTime": "080000"}
    save(marked_dicom(45, StudyDate="20260101", **patient), folder / "good.dcm")
    save(marked_dicom(8, StudyDate="20260102", **patient), folder / "low.dcm")
    save(marked_dicom(90), folder / "high.dcm")
    save(marked_pixels(40) / 4095, folder / HOSTILE)
    (folder / "damaged.dcm").write_bytes((folder / "good.dcm").read_bytes()[:2000])
    return folder


@contextmanager
def review_server(out):
    """Run the installed command, and yield its process with the address that it printed."""
    command = [TUBESEG, "review", str(out), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.address = re.search(r"http://\S+", process.stdout.readline())[0]
            yield process
        finally:
            process.kill()


class Viewer:
    """The review page, handled as a reviewer handles it."""

    def __init__(self, page):
        self.page = page

    def shows(self, name):
        self.page.wait_for_function("name => document.querySelector('#current').dataset.film?.endsWith(name)", arg=name)

    def open(self, name):
        self.page.locator(".row", has_text=name).click()
        self.shows(name)

    def says(self, text):
        from playwright.sync_api import expect

        expect(self.page.locator("#verdicts")).to_contain_text(text, timeout=20_000)

    def marker(self, key):
        """The centre of a marker on the screen."""
        centre = """key => {
            const box = document.querySelector(`#current .handle[data-key="${key}"] .target`).getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }"""
        return np.array(self.page.evaluate(centre, key))

    def on_screen(self, point, shape=SHAPE):
        """Where a square film's (row, col) is while the film is fitted."""
        box = self.page.locator("#current").bounding_box()
        zoom = min(box["width"], box["height"]) / shape[0]
        middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        return middle + zoom * (np.array(point) - (np.array(shape) - 1) / 2)[::-1]

    def drag(self, start, end, **options):
        self.page.mouse.move(*start)
        self.page.mouse.down(**options)
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up(**options)

    def grey_at(self, place):
        """The brightness on the screen, once it has been drawn."""
        read = """async ([x, y]) => {
            await new Promise(requestAnimationFrame);
            const canvas = document.querySelector("#current canvas");
            const { left, top } = canvas.getBoundingClientRect();
            return canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data[0];
        }"""
        return self.page.evaluate(read, list(place))
