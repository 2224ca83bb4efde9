import os
import pickle
import threading
import warnings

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


@pytest.fixture(scope="module")
def cluster():
    import dask
    from dask.distributed import Client

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),  # each costs a restart
        Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None),
    ):
        yield


@pytest.fixture(params=["loky", "dask"])
def workers(request):
    if request.param == "dask":
        request.getfixturevalue("cluster")
    with joblib.parallel_config(backend=request.param):
        yield


def test_workers_give_the_serial_result(workers):
    with joblib.parallel_config(backend="sequential"):
        serial = sweep(make_trial(), GRID, seeds=3).rows
    assert sweep(make_trial(), GRID, seeds=3, n_jobs=2).rows == serial
    where = sweep(lambda seed: {"pid": os.getpid()}, {}, seeds=2, n_jobs=2).rows
    assert os.getpid() not in {row["pid"] for row in where}


def test_starts_on_workers_give_the_serial_result(workers):
    problem = mk.Problem(mk.Sphere(4), lambda x: mk.atoms.l1(x - 0.3))
    serial, parallel = (mk.solve(problem, n_starts=3, n_jobs=n, rng=0) for n in (1, 2))
    assert [run.cost for run in parallel.starts] == [run.cost for run in serial.starts]
    assert np.array_equal(parallel.point, serial.point)


def test_starts_on_threads_give_the_serial_result():
    problem = mk.Problem(mk.Sphere(4), lambda x: mk.atoms.l1(x - 0.3))
    in_step = threading.Barrier(2, timeout=60)
    options = {"n_starts": 8, "rng": 0, "max_iter": 5, "warn": False}
    serial = mk.solve(problem, mk.RSGM(), **options)
    with joblib.parallel_config(backend="threading"):
        record = {"arrival": lambda _: in_step.wait()}
        threaded = mk.solve(problem, mk.RSGM(), n_jobs=2, record=record, **options)
    assert [run.cost for run in threaded.starts] == [run.cost for run in serial.starts]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "values",
    [
        [mk.RSGM(lambda k: 1 / (k + 1)), mk.RSGM()],
        [mk.Problem(mk.Sphere(3), cost) for cost in (mk.atoms.l1, mk.atoms.max_norm)],
        [np.zeros(2000), np.eye(2000)[1000]],
        [{"width": [1]}, {"width": [2]}],
        [1, True, np.float32(1), np.nan, None],
    ],
)
def test_each_value_of_a_setting_is_one_cell(values, n_jobs):
    trials = sweep(lambda v, seed: {"success": seed % 2}, {"v": values}, 4, n_jobs=n_jobs)
    cells = trials.summary()
    assert [(row["n"], row["success_rate"]) for row in cells] == [(4, 0.5)] * len(values)
    assert all(row["v"] is value for row, value in zip(cells, values))


def test_a_saved_sweep_keeps_its_cells():
    trials = sweep(lambda v, seed: {"success": 1}, {"v": [np.nan, np.ones(2), 0.5]}, 3, n_jobs=1)
    assert [row["n"] for row in pickle.loads(pickle.dumps(trials)).summary()] == [3, 3, 3]


def test_the_summary_overwrites_no_setting():
    def trial(**_):
        return {"success": True}

    (row,) = sweep(trial, {"n": [50]}, 3, n_jobs=1).summary()
    assert (row["n"], row["n_trials"]) == (50, 3)
    with pytest.raises(ValueError, match="'low': rename"):
        sweep(trial, {"low": [50]}, 3, n_jobs=1).summary()


def test_threads_silence_their_trials_and_nothing_else():
    both_inside, trial = threading.Barrier(2, timeout=60), make_trial()

    def overlapping(beta, seed):
        both_inside.wait()
        return trial(beta, seed)

    filters = list(warnings.filters)
    with joblib.parallel_config(backend="threading"):
        assert not sweep(overlapping, {"beta": [0.1]}, seeds=8, n_jobs=2).failed
    assert warnings.filters == filters
    with pytest.warns(mk.ConvergenceWarning):
        trial(0.1, 0)


def test_a_trial_that_raises_or_crashes_loses_no_other(workers):
    def trial(seed):
        if seed == 3:
            os._exit(1)
        return {"success": 1 / seed > 0}

    with pytest.warns(UserWarning, match="2 of 6 trials"):
        result = sweep(trial, {}, seeds=6, n_jobs=2)
    assert [row["seed"] for row in result.failed] == [0, 3]
    assert "ZeroDivisionError" in result.rows[0]["exception"]
    assert result.summary()[0]["success_rate"] == pytest.approx(4 / 6)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_inside_a_solve_ends_the_sweep_and_keeps_what_is_done(n_jobs):
    def trial(seed):
        def press(_):
            if seed == 2:
                raise KeyboardInterrupt

        return {"cost": mk.solve(mk.Problem(mk.Sphere(3), mk.atoms.l1), callback=press).cost}

    with pytest.warns(UserWarning, match="Interrupted"):
        rows = sweep(trial, {}, seeds=5, n_jobs=n_jobs).rows
    seeds = [row["seed"] for row in rows]
    assert seeds == [0, 1] if n_jobs == 1 else 2 not in seeds
    assert np.allclose([row["cost"] for row in rows], 1)
