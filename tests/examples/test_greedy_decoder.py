import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "greedy_decoder.py"


def test_the_served_decoder_stops_on_its_own():
    lines = subprocess.check_output([sys.executable, SCRIPT], text=True, timeout=120).splitlines()
    assert lines == ["3 2 1 0", "0", "8 7 6 5 4 3 2 1 0"]
