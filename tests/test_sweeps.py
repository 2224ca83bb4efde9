import os

import joblib
import numpy as np
import pytest
from scipy.stats import binomtest

import manifoldkit as mk
from manifoldkit.sweeps import sweep, wilson_interval


def make_trial():
    def trial(beta, seed):
        problem = mk.Problem(mk.Sphere(4), lambda x: mk.atoms.l1(x[1:]))
        result = mk.solve(problem, mk.RSGM(mk.Geometric(0.3, beta)), rng=seed)
        return {"success": result.converged, "cost": result.cost}

    return trial  # a closure, so that workers need not import this file


GRID = {"beta": [0.1, 0.95]}


def test_rows_and_summary():
    result = sweep(make_trial(), GRID, seeds=3, n_jobs=1)
    assert list(result.to_frame()) == ["beta", "seed", "success", "cost", "exception"]
    bad, good = result.summary(median=["cost"])
    assert (bad["success_rate"], good["success_rate"], good["n"]) == (0, 1, 3)
    assert good["cost"] < 1e-9 < bad["cost"]


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_interval(successes):
    expected = binomtest(successes, 20).proportion_ci(method="wilson")
    assert wilson_interval(successes, 20) == pytest.approx(tuple(expected))


def test_processes_and_a_dask_cluster_give_the_serial_result():
    from dask.distributed import Client

    serial = sweep(make_trial(), GRID, seeds=3, n_jobs=1).rows
    assert sweep(make_trial(), GRID, seeds=3, n_jobs=2).rows == serial
    cluster = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**cluster), joblib.parallel_config(backend="dask"):
        assert sweep(make_trial(), GRID, seeds=3).rows == serial
        where = sweep(lambda seed: {"pid": os.getpid()}, {}, seeds=2).rows
    assert os.getpid() not in {row["pid"] for row in where}


def test_a_trial_that_raises_or_crashes_loses_no_other():
    def trial(seed):
        if seed == 3:
            os._exit(1)
        return {"success": 1 / seed > 0}

    with pytest.warns(UserWarning, match="2 of 6 trials"):
        result = sweep(trial, {}, seeds=6, n_jobs=2)
    assert [row["seed"] for row in result.failed] == [0, 3]
    assert "ZeroDivisionError" in result.rows[0]["exception"]
    assert result.summary()[0]["success_rate"] == pytest.approx(4 / 6)


def test_ctrl_c_inside_a_solve_ends_the_sweep_and_keeps_what_is_done():
    def trial(seed):
        def press(_):
            if seed == 2:
                raise KeyboardInterrupt

        return {"cost": mk.solve(mk.Problem(mk.Sphere(3), mk.atoms.l1), callback=press).cost}

    with pytest.warns(UserWarning, match="after 2 of 5"):
        rows = sweep(trial, {}, seeds=5, n_jobs=1).rows
    assert np.allclose([row["cost"] for row in rows], [1, 1])
