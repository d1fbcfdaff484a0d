"""Runs a page's ``python`` and ``sh`` examples in order, in a folder that holds the files they name.

python tests/examples.py [--bare] PAGE
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from builders import ROOT, film_dicom, intubated, save, write_lines


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def furnish(folder):
    """chest.dcm, a ward of two films with a spacing table, and twelve labelled films."""
    save(film_dicom(intubated()[0]), folder / "chest.dcm")
    for bed in (1, 2):
        save(intubated(20 * bed)[0].pixels, folder / f"ward/bed{bed}.png")
    (folder / "spacing.csv").write_text("image,mm\nbed1.png,0.742\nbed2.png,0.742\n")
    labels = []
    for number in range(12):
        film, label = intubated(10 + 5 * number, seed=number)
        save(film_dicom(film), folder / f"site/{number}.dcm")
        labels.append(replace(label, image=f"{number}.dcm", split="train" if number > 2 else "val").to_dict())
    write_lines(folder / "site/labels.jsonl", labels)
    shutil.copytree(ROOT / "docs/examples", folder / "docs/examples")


def run_page(page, folder):
    """A page's Python blocks share their variables, and run after its shell blocks."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, command in (("sh", ["bash", "-euo", "pipefail", "-c"]), ("python", [sys.executable, "-c"])):
        script = "\n".join(code for kind, code in examples(page) if kind == language)
        done = subprocess.run(
            [*command, script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{page}:\n{done.stdout}{done.stderr}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if "--bare" not in sys.argv:
            furnish(Path(scratch))
        run_page(Path(sys.argv[-1]), scratch)
