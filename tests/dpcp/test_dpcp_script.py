import subprocess
import sys
from pathlib import Path

import numpy as np

SCRIPT = Path(__file__).parents[2] / "problems" / "dpcp.py"


def run(*arguments):
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout


def test_the_convergence_experiment(tmp_path):
    printed = run("--save", tmp_path / "figure.png")
    assert all("converged" in line for line in printed.splitlines() if "0.9" in line)
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_a_cloud_is_read_from_a_file(tmp_path):
    points = np.random.default_rng(0).uniform(size=(300, 4))
    points[:120, 2] = -1
    np.savetxt(tmp_path / "cloud.csv", points, delimiter=",", header="x,y,z,i", comments="")
    printed = run("--points", tmp_path / "cloud.csv", "--save", tmp_path / "figure.png")
    assert "120 of 300" in printed
