import subprocess
import sys
from pathlib import Path


def test_the_convergence_experiment(tmp_path):
    script, figure = Path(__file__).parents[2] / "problems" / "odl.py", tmp_path / "figure.png"
    printed = subprocess.check_output(
        [sys.executable, script, "--size", "12", "--save", figure], encoding="utf-8"
    )
    slowest = [line for line in printed.splitlines() if "0.95" in line or "0.97" in line]
    assert [line.endswith("converged") for line in slowest] == [True, True]
    assert figure.stat().st_size > 10_000
