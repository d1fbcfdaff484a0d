import json
import subprocess
import sys

from builders import ROOT


def test_a_sample_of_damaged_files_gives_results_or_clear_errors():
    done = subprocess.run(
        [sys.executable, ROOT / "tests/fuzzing.py", "200"], capture_output=True, text=True, errors="replace"
    )
    assert "Traceback" not in done.stderr, done.stderr
    outcomes = json.loads(done.stdout)
    assert sum(outcomes.values()) == 200
    assert min(outcomes["result"], outcomes["error"]) > 10
