"""The experiments in problems/rgnmr.py run, and show what they claim."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

PROBLEMS = Path(__file__).parents[2] / "problems"


@pytest.fixture(autouse=True)
def problems_on_path(monkeypatch):
    monkeypatch.syspath_prepend(PROBLEMS)


@pytest.mark.parametrize("method", ["complete", "RGNMR", "RGNMR-BS", "RPCA-GD"])
def test_only_the_earlier_method_needs_a_good_condition_number(method):
    trial = runpy.run_path(str(PROBLEMS / "rgnmr_experiments.py"))["trial"]
    assert trial(method, 0, (200, 100))["success"]
    assert trial(method, 0, (200, 100), condition=100)["success"] == (method != "RPCA-GD")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("convergence --shape 300 150", "input rank 8: error"),
        ("bisection --shape 200 100", "noise 0: k* = 885, found 885"),
        ("video", "Completion: converged"),
        ("--frames frames.npy --share 0.5", "48 × 40"),
    ],
)
def test_command_line(arguments, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("frames.npy", np.tile(np.arange(1, 49, dtype=np.uint8).reshape(6, 8), (40, 1, 1)))
    monkeypatch.setattr(sys, "argv", ["rgnmr.py", *arguments.split(), "--save", "figure.png"])
    runpy.run_path(str(PROBLEMS / "rgnmr.py"), run_name="__main__")
    assert expected in capsys.readouterr().out
    assert Path("figure.png").stat().st_size > 0
