import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "static_program.py"


def test_the_saved_model_has_learnt():
    last_line = subprocess.check_output([sys.executable, SCRIPT], text=True, timeout=120).splitlines()[-1]
    assert float(last_line.split()[-1]) < 0.05  # predicting zero gives 0.7
