"""Every lesson runs, solves its own exercises, and shows what its text says."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import manifoldkit as mk
from manifoldkit import diagnostics

COURSE = Path(__file__).parents[2] / "tutorials"
sys.path.insert(0, str(COURSE))
matplotlib.use("Agg")


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a lesson, with each slider also at both ends, and return its variables."""
    from student import coursekit

    figures, explore = [], coursekit.explore

    def show():
        for number in plt.get_fignums():
            figures.append(plt.figure(number))
            figures[-1].canvas.draw()
        plt.close("all")

    def explore_ends(draw, **sliders):
        for end in (0, -1):
            draw(**{name: slider.values[end] for name, slider in sliders.items()})
            plt.close("all")
        explore(draw, **sliders)

    def run_lesson(number):
        (lesson,) = COURSE.glob(f"{number:02}_*.py")
        variables = runpy.run_path(str(lesson))
        assert re.search(rf"Lesson {number}: (\d+) of \1 correct", capsys.readouterr().out)
        assert len(figures) >= 2
        return SimpleNamespace(**variables)

    monkeypatch.setattr(plt, "show", show)
    monkeypatch.setattr(coursekit, "explore", explore_ends)
    return run_lesson


def errors(result):
    return result.history["error"]


def rates(rows, **settings):
    return [row["success_rate"] for row in rows if settings.items() <= row.items()]


def test_every_lesson_has_a_test():
    for lesson in COURSE.glob("[0-9][0-9]_*.py"):
        assert f"test_lesson_{int(lesson.name[:2])}" in globals()


def test_lesson_1(run):
    v = run(1)
    np.testing.assert_allclose(v.path[-1], [1, 0, 0], atol=1e-6)
    np.testing.assert_allclose(v.by_difference, v.lengths, rtol=1e-2, atol=1e-15)
    assert (np.abs(v.by_cosines / v.lengths - 1)[v.lengths < 2e-9] > 0.9).all()


def test_lesson_2(run):
    v = run(2)
    assert v.moves[-1] < 1e-12 < 0.5 < v.errors[-1]
    assert not diagnostics.check_stationarity(v.problem, v.searched[-1]).stationary
    floors = np.array([errors(result)[-100:].max() for result in v.constant.values()])
    assert np.all(np.abs(floors[:-1] / floors[1:] - 10) < 5)
    assert [result.converged for result in v.runs.values()] == [False, False, True]
    rate = diagnostics.analyze_run(v.problem, v.runs["geometric"], v.minimizer).rate
    assert rate == pytest.approx(0.95, abs=0.003)
    assert v.hasty.status is mk.Status.STALLED
    assert v.errors[0] == pytest.approx(0.82, abs=0.005)
    assert all(result.converged for result in v.untuned.values())


def test_lesson_3(run):
    v = run(3)
    np.testing.assert_allclose(v.profile.alphas, v.exact_alphas, atol=0.01)
    assert v.kept == [True, True]
    assert v.held == {"random points": False, "a search": True}
    assert v.region.converged[:, v.region.mu0 > 10 * v.geometric.mu0].mean() > 0.5
    assert not v.region.converged[:, v.region.mu0 < 0.1 * v.geometric.mu0].any()
    assert v.smooth_rrc.refuted
    assert v.refuted == {0.3: False, 0.9: True}


def test_lesson_4(run):
    v = run(4)
    X = v.line_with_outliers(0.6)
    assert abs(v.pca_normal(X)[0]) > 0.1
    turns = np.linspace(0, np.pi, 500)
    assert np.abs(X @ [np.sin(turns), np.cos(turns)]).sum(axis=0).argmin() in (0, 499)
    for row in v.phases:
        load = row["outliers"] / (row["inliers"] ** 2 / 25)
        assert row["success_rate"] >= 0.75 or load > 0.4
        assert row["success_rate"] <= 0.25 or load < 2
    assert rates(v.contests, method="DPCP") == [1] * 6
    assert rates(v.contests, method="PCA") == [0] * 6
    ransac = rates(v.contests, method="RANSAC")
    assert ransac[1] > 0.9 > ransac[2] > 0.1 > ransac[-1]
    floor = (v.row > 470) & (v.column > 150)
    on_floor = {name: near[floor].mean() for name, near in v.near.items()}
    assert max(on_floor["PCA"], on_floor["plain DPCP"]) < 0.5
    assert min(on_floor["RANSAC"], on_floor["fit_subspace"]) > 0.95
    assert v.plain.converged
    assert v.costs["plain DPCP"] < v.costs["fit_subspace"]
    assert v.fit.inliers.mean() == pytest.approx(0.3, abs=0.04)


def test_lesson_5(run):
    v = run(5)
    assert v.n_exact >= 54
    assert len(set(v.found)) < 30
    assert v.runs["the same schedule"].status is mk.Status.STALLED
    assert errors(v.runs["the same schedule"])[0] > 5
    assert errors(v.runs["halving"])[-1] < 1e-9
    assert sum(rates(v.rates, theta=0.2)) > sum(rates(v.rates, theta=0.7)) + 1
    assert not v.fit.exact
    assert np.ptp(v.fit.dictionary[:, -1]) < 1e-6
    np.testing.assert_allclose(v.errors["learned"], v.errors["DCT"], rtol=0.1)
    assert np.all(v.errors["learned"] < 0.6 * v.errors["pixels"])


def test_lesson_6(run):
    v = run(6)
    assert v.errors[7] < 1e-6 * v.errors[3] < 1e-9
    for races in (v.by_condition, v.by_rank):
        descents, newtons = zip(*races.values())
        assert errors(descents[0])[-1] < 1e-9 < 1e-6 < min(errors(r)[-1] for r in descents[1:])
        assert all(errors(r)[-1] < 1e-9 and r.n_iter <= 20 for r in newtons)
    few, right, many = map(v.run_with, (0.9, 1, 1.2))
    assert few.history["churn"][-1] == right.history["churn"][-1] == 0 < many.history["churn"][-1]
    assert errors(many)[-1] < 1e-8 < 1e-3 < errors(few)[-1]
    assert v.search.n_outliers == v.fit.n_outliers == v.instance.n_outliers
    assert v.instance.error(v.fit.U, v.fit.V) < 1e-9


def test_lesson_7(run):
    v = run(7)
    assert v.video_errors["robust completion"] < 0.0015
    assert min(v.video_errors["SVD"], v.video_errors["median"]) > 0.03
    assert len(v.from_share(0.02)[1].undetermined_rows) > 100
    scattered, typos, early = v.completed.values()
    line, line_with_typos, level = v.interpolated.values()
    assert np.all(np.diff(scattered) < 0)
    assert scattered[-2] > line == pytest.approx(scattered[-1], rel=0.2)
    np.testing.assert_allclose(typos, scattered, rtol=0.15)
    assert line_with_typos > 50 * line
    assert 10 * scattered[-1] < early[-1] < level
    assert max(early) < level
    assert v.far.loc["Romania", 1967]
    assert v.fit.outliers.loc["Romania", 1967]
    assert v.table.loc["Greenland"].first_valid_index() == 1990
    assert v.estimate[v.table.count(axis=1) < 5].isna().all(axis=None)


def test_lesson_8(run):
    v = run(8)
    assert errors(v.result)[-1] < 1e-9 < 0.1 < errors(v.result)[0]
    assert list(np.flatnonzero(v.result.kinks[0])) == list(range(60, 100))
    assert (v.right.passed, v.slipped.passed, v.axioms.passed) == (True, False, True)
    assert all(result.converged for result in [*v.runs.values(), *v.packings.values()])
    ours, default, *others = (result.n_iter for result in v.runs.values())
    assert ours < 2 * default
    assert 3 * ours < min(others)
    gaps = [result.cost for result in v.packings.values()] - v.welch
    assert list(v.counts[gaps < 1e-9]) == [4, 6]
    polyak = mk.solve(v.problem, v.PolyakStep(v.problem.cost(v.true_rotation)), v.least_squares)
    assert v.problem.distance(polyak.point, v.true_rotation) < 1e-9


def test_lesson_9(run):
    v = run(9)
    assert v.sharpness[0.0] > 100 * v.sharpness[0.05]
    assert np.sum(np.abs(v.X @ v.minimizer) < 1e-8) == 9
    alone = v.errors["smoothing alone"] / (0.1 / 2.0 ** (v.rounds - 1))
    assert np.all((alone > 0.1) & (alone < 10))
    assert v.errors["your method"][-1] < 1e-8
    assert all(result.converged for result in v.race(0).values())
    for noise in (0.001, 0.05):
        assert [result.converged for result in v.race(noise).values()] == [False, False, True]
    assert np.abs(v.result.point * v.multipliers).max() < 1e-8 < v.multipliers.max()
    assert v.price == pytest.approx(v.multipliers.sum(), rel=0.01)
    with pytest.warns(mk.ConvergenceWarning):
        impossible = v.nonnegative_pca(0.3, v.result.point)
    assert impossible.status is mk.Status.INFEASIBLE
    np.testing.assert_allclose(impossible.point, 20**-0.5, rtol=0.01)


def test_lesson_10(run):
    v = run(10)
    straight, geodesic = (np.linalg.det(path) for path in v.paths(4).values())
    assert straight[2] > 3 * straight[0]
    np.testing.assert_allclose(geodesic, straight[0])
    average, mean, median = v.spd.dist(v.truth, list(v.centres(v.covariances_with(0.4)).values()))
    assert average > mean > 10 * median
    assert v.discrepancy < 1e-7
    noisy, as_numbers, on_the_circle = map(v.error_of, v.denoised(0.3).values())
    assert as_numbers > noisy > 2 * on_the_circle
