import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SCRIPT = Path(__file__).parents[2] / "problems" / "dpcp.py"
POINTS = np.random.default_rng(0).uniform(size=(300, 3)).round(6)
POINTS[:120, 2] = -1
FRAME = pd.DataFrame(POINTS, columns=list("xyz"))
read_points = runpy.run_path(str(SCRIPT))["read_points"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        arguments = [SCRIPT, *arguments, "--save", tmp_path / "figure.png"]
        monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
        runpy.run_path(str(SCRIPT), run_name="__main__")
        assert (tmp_path / "figure.png").stat().st_size > 10_000
        return capsys.readouterr().out

    return run


def test_slow_decay_reaches_the_planted_subspace(run):
    found = re.findall(r"codimension (\d), β = 0\.9\d?: error (\S+), (.*)", run())
    assert {codim for codim, _, _ in found} == {"1", "5"}
    assert all(float(error) < 1e-9 and status == "converged" for _, error, status in found)


def test_the_plane_of_a_file_is_printed(run, tmp_path):
    FRAME[["z", "y", "x"]].to_csv(tmp_path / "cloud.csv", index=False)
    normal = re.search(r"normal \[(.*?)\]", run("--points", tmp_path / "cloud.csv"))[1]
    assert list(map(float, normal.split())) == [0, 0, 1]


WRITERS = {
    "semicolons.csv": lambda path: FRAME.to_csv(path, sep=";", index=False),
    "tabs.CSV": lambda path: FRAME.to_csv(path, sep="\t", index=False, header=False),
    "quotes.csv": lambda path: FRAME.to_csv(path, quoting=1, index=False, encoding="utf-8-sig"),
    "row_numbers.csv": lambda path: FRAME[["z", "x", "y"]].to_csv(path),
    "units.csv": lambda path: FRAME[["z", "y", "x"]].add_suffix(" (m)").to_csv(path, index=False),
    "other_names.csv": lambda path: FRAME.to_csv(path, index=False, header=["e", "n", "up"]),
    "aligned.txt": lambda path: np.savetxt(path, POINTS, "%12.6f", header="a scan"),
    "savetxt.txt": lambda path: np.savetxt(path, POINTS[:, ::-1], header="z y x"),
    "four_columns.xyz": lambda path: np.savetxt(path, np.c_[POINTS, POINTS[:, 0]]),
    "array.npy": lambda path: np.save(path, POINTS),
    "arrays.npz": lambda path: np.savez(path, points=POINTS),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_of_file_gives_the_same_points(name, tmp_path):
    WRITERS[name](tmp_path / name)
    np.testing.assert_allclose(read_points(tmp_path / name), POINTS, rtol=1e-12)


def test_rows_that_are_left_out_are_reported(tmp_path, capsys):
    (tmp_path / "gaps.csv").write_text("x,y,z\n1,2,3\n4,,6\n7,lost,9\n0,1,inf\n,,\n5,5,5\n")
    np.testing.assert_array_equal(read_points(tmp_path / "gaps.csv"), [[1, 2, 3], [5, 5, 5]])
    assert re.search("4 of 6 rows.*left out", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("text", "words"),
    [("x;y;z\n1;2;3\n1,5;2;3\n", "decimal point"), ("x,y,t\n1,2,3\n", "columns x, y and z")],
)
def test_an_unclear_file_is_refused(text, words, run, tmp_path, capsys):
    (tmp_path / "cloud.csv").write_text(text)
    with pytest.raises(SystemExit):
        run("--points", tmp_path / "cloud.csv")
    assert words in capsys.readouterr().err
