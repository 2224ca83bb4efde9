import numpy as np
import pytest
from skimage.data import stereo_motorcycle

import manifoldkit as mk
from manifoldkit.problems import dpcp
from manifoldkit.problems.dpcp.cloud import Cloud, Units
from manifoldkit.problems.dpcp.noise import Noise
from manifoldkit.problems.dpcp.refinement import RobustSquares
from manifoldkit.problems.dpcp.representation import Representation


def gap(first, second):
    return np.linalg.norm(first - second @ (second.T @ first))


def one_sided(seed, n=1000, share=0.6, noise=0.0, width=3):
    """A hyperplane with outliers above it: the points, its normal and the inliers."""
    rng = np.random.default_rng(seed)
    X, inliers = rng.uniform(-10, 10, (n, width)), rng.permutation(n) >= share * n
    X[:, -1] = np.where(inliers, noise * rng.normal(size=n), rng.uniform(0.2, 5, n))
    turn = mk.Stiefel(width, width).random_point(rng)
    return X @ turn.T + rng.normal(size=width), turn[:, -1:], inliers


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("codim", "ratio", "condition", "decades"),
    [
        (1, 0.8, 1, 0),
        (5, 0.9, 1, 0),
        (1, 0.5, 30, 0),
        (1, 0.7, 1, 4),
        (29, 0.7, 1, 0),
        (3, 0, 1e3, 0),
    ],
)
@pytest.mark.parametrize("given", [True, False])
def test_exact_recovery(seed, codim, ratio, condition, decades, given):
    planted = dpcp.random_instance(30, codim, 500, ratio, condition=condition, rng=seed)
    lengths = 10 ** np.random.default_rng(seed).uniform(0, decades, (len(planted.X), 1))
    fit = dpcp.fit_subspace(planted.X * lengths, codim if given else None, rng=seed)
    assert fit.result.converged
    assert planted.error(fit.normals) < 1e-9
    np.testing.assert_array_equal(fit.inliers, planted.inliers)


def test_outliers_in_the_weak_directions_do_not_pass_for_noise():
    for seed in range(40):
        planted = dpcp.random_instance(30, 1, 500, 0.5, condition=30, rng=seed)
        assert planted.error(dpcp.fit_subspace(planted.X, 1, rng=seed).normals) < 1e-9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("width", "shift"), [(2, 0), (3, 0), (3, 5e6), (10, 0)])
def test_one_sided_outliers(seed, width, shift):
    X, normal, inliers = one_sided(seed, width=width)
    fit = dpcp.fit_subspace(X + shift, 1, affine=True, rng=seed)
    assert gap(fit.normals, normal) < 1e-9
    np.testing.assert_array_equal(fit.inliers, inliers)
    np.testing.assert_allclose(fit.offset, X[inliers].mean(axis=0) + shift, rtol=0, atol=1e-6)
    np.testing.assert_allclose(fit.distances, abs((X - X[inliers][0]) @ normal)[:, 0], atol=1e-7)


@pytest.mark.parametrize("n", [1000, 60_000])
def test_noise_costs_little_more_than_knowing_the_inliers(n):
    ours, oracle = [], []
    for seed in range(5):
        X, normal, inliers = one_sided(seed, n, noise=0.02)
        fit = dpcp.fit_subspace(X, affine=True, rng=seed)
        assert np.mean(fit.inliers == inliers) > 0.99
        ours.append(gap(fit.normals, normal))
        oracle.append(gap(np.linalg.eigh(np.cov(X[inliers].T))[1][:, :1], normal))
    assert np.mean(ours) < 1.3 * np.mean(oracle)


@pytest.mark.parametrize("n", [12, 30, 2000])
@pytest.mark.parametrize("seed", range(5))
def test_without_outliers_it_is_pca(n, seed):
    X = one_sided(seed, n, share=0, noise=0.1)[0]
    fit = dpcp.fit_subspace(X, 1, affine=True, rng=0)
    assert fit.inliers.all()
    assert gap(fit.normals, np.linalg.eigh(np.cov(X.T))[1][:, :1]) < 1e-10


@pytest.mark.parametrize("additive", [True, False])
def test_the_kind_of_noise_is_recognized(additive):
    rng = np.random.default_rng(0)
    planted = dpcp.random_instance(10, 3, 400, 0.5, rng=0)
    lengths = 10 ** rng.uniform(-1, 1, (800, 1))
    noise = 1e-3 * rng.normal(size=(800, 10)) * (1 if additive else lengths)
    fit = dpcp.fit_subspace(planted.X * lengths + noise, rng=0)
    assert (fit.codim, fit.relative) == (3, not additive)
    assert np.mean(fit.inliers == planted.inliers) > 0.99


def test_zero_and_repeated_samples():
    planted = dpcp.random_instance(10, 1, 200, 0.5, rng=0)
    copies = np.tile(planted.X[~planted.inliers][0], (600, 1))
    fit = dpcp.fit_subspace(np.r_[planted.X, planted.X, copies, np.zeros((9000, 10))], rng=0)
    assert planted.error(fit.normals) < 1e-9
    assert not fit.inliers[800:1400].any()
    assert fit.inliers[1400:].all()


def test_huge_outliers_and_a_code_for_no_return():
    X, normal, inliers = one_sided(0, noise=0.01)
    X[np.flatnonzero(~inliers)[:30]] *= 1e200
    fit = dpcp.fit_subspace(np.r_[X, np.full((2000, 3), 9.0)], 1, affine=True, rng=0)
    assert gap(fit.normals, normal) < 1e-3
    assert np.mean(fit.inliers[:1000] == inliers) > 0.99


def test_columns_in_different_units():
    planted = dpcp.random_instance(20, 1, 500, 0.6, rng=0)
    units = np.geomspace(1, 1e3, 20)
    fit = dpcp.fit_subspace(planted.X * units, 1, rng=0)
    np.testing.assert_array_equal(fit.inliers, planted.inliers)


@pytest.mark.parametrize("dim", [5, None])
def test_a_small_subspace_of_a_large_space(dim, monkeypatch):
    rng = np.random.default_rng(0)
    basis, X = mk.Stiefel(2000, 5).random_point(rng), rng.normal(size=(120, 2000))
    X[:50] = rng.normal(size=(50, 5)) @ basis.T
    monkeypatch.setattr(mk.limits, "MAX_BYTES", 8 * 2000**2 - 1)
    fit = dpcp.fit_subspace(X, dim=dim, rng=0)
    assert fit.dim == 5
    assert gap(fit.basis, basis) < 1e-9
    np.testing.assert_array_equal(fit.inliers, np.arange(120) < 50)
    with pytest.raises(MemoryError, match="1995 vectors"):
        _ = fit.normals


def test_the_floor_of_a_real_scene():
    disparity = stereo_motorcycle()[2]
    rows, cols = np.nonzero(np.isfinite(disparity))
    depth = 0.193 * 995 / (disparity[rows, cols] + 31.1)
    points = np.c_[(cols - 311) * depth / 995, (rows - 255) * depth / 995, depth]
    fit = dpcp.fit_subspace(points, affine=True, rng=0)
    assert abs(fit.normals[1, 0]) > 0.95
    assert np.mean(fit.distances[rows > 470] < 0.03) > 0.99  # the bottom rows are all floor
    assert fit.inliers[rows > 470].mean() > 0.8
    assert fit.inliers[rows < 100].mean() < 0.01


def test_new_samples():
    X, normal, _ = one_sided(0, noise=0.01)
    fit = dpcp.fit_subspace(X, 1, affine=True, rng=0)
    np.testing.assert_array_equal(fit.distance(X), fit.distances)
    np.testing.assert_array_equal(fit.is_inlier(X), fit.inliers)
    np.testing.assert_allclose(np.linalg.norm(X - fit.project(X), axis=1), fit.distances, atol=1e-9)
    np.testing.assert_allclose(fit.transform([fit.offset + fit.basis @ [2, 3]]), [[2, 3]])
    assert fit.margin(fit.offset + normal.T) == pytest.approx(fit.threshold - 1, abs=1e-3)
    with pytest.raises(ValueError, match=r"2 columns.*with 3"):
        fit.distance(X[:, :2])


def test_a_given_threshold_sets_only_the_mask():
    X = one_sided(0, noise=0.01)[0]
    free, fixed = (dpcp.fit_subspace(X, 1, True, 0, threshold=t) for t in (None, 1.5))
    np.testing.assert_array_equal(fixed.normals, free.normals)
    np.testing.assert_array_equal(fixed.inliers, free.distances <= 1.5)


@pytest.mark.parametrize("kind", ["no structure", "a line"])
def test_an_undetermined_subspace_warns_once(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    if kind == "a line":
        X[:250] = np.outer(X[:250, 0], [1, 2, 3])
    with pytest.warns(mk.ConvergenceWarning, match="do not determine") as caught:
        fit = dpcp.fit_subspace(X, 1, affine=True, rng=0)
    assert (len(caught), fit.result.converged) == (1, False)


NOISY = dpcp.random_instance(12, 2, 200, 0.3, noise=0.01, rng=0)


@pytest.mark.parametrize("after", [1, 5, 12])
@pytest.mark.parametrize("codim", [2, None])
def test_ctrl_c_returns_a_fit(after, codim):
    seen = []

    def press(current):
        seen.append(current)
        if len(seen) == after:
            raise KeyboardInterrupt

    with pytest.warns(mk.ConvergenceWarning, match="Interrupted") as caught:
        fit = dpcp.fit_subspace(NOISY.X, codim, rng=0, callback=press)
    assert (len(caught), len(seen), fit.result.status) == (1, after, mk.Status.INTERRUPTED)
    assert gap(fit.normals, NOISY.normals) < 0.3


@pytest.mark.parametrize("codim", [2, None])
def test_ctrl_c_between_two_stages_returns_a_fit(codim):
    class Pressed(np.random.Generator):
        def permutation(self, *_):
            raise KeyboardInterrupt

    X = one_sided(0, noise=0.01, width=4)[0]
    with pytest.warns(mk.ConvergenceWarning, match="Interrupted"):
        fit = dpcp.fit_subspace(X, codim, True, Pressed(np.random.PCG64(0)))
    assert np.isfinite(fit.distances).all()


@pytest.mark.parametrize("codim", [2, None])
def test_a_callback_or_the_clock_ends_all_the_stages(codim):
    seen = []
    fit = dpcp.fit_subspace(NOISY.X, codim, rng=0, callback=lambda it: not seen.append(it))
    assert (len(seen), fit.result.status) == (1, mk.Status.STOPPED)
    with pytest.warns(mk.ConvergenceWarning, match="max_time=0"):
        fit = dpcp.fit_subspace(NOISY.X, codim, rng=0, max_time=0)
    assert not any(stage.n_iter for stage in fit.stages.values())


def test_progress_is_shown_on_request(capsys):
    dpcp.fit_subspace(NOISY.X, 2, rng=0, progress=True)
    assert "it/s" in capsys.readouterr().err


def test_dpcp_is_among_the_starts_for_a_plane_in_space():
    fit = dpcp.fit_subspace(one_sided(0, noise=0.01)[0], 1, affine=True, rng=0)
    assert fit.stages["DPCP"].n_iter > 0
    assert fit.result.n_evals == sum(stage.n_evals for stage in fit.stages.values())


@pytest.mark.parametrize("affine", [True, False])
@pytest.mark.parametrize("dim", [1, 4])
def test_the_refinement_descends_on_its_stated_cost(dim, affine):
    rng = np.random.default_rng(0)
    form = Representation.smaller(5, dim)
    units = Units.of(np.eye(5), affine)
    cloud = Cloud(rng.normal(size=(300, 5)), rng.uniform(0.5, 1, 300), units, False)
    start = mk.Grassmann(*form.shape).random_point(rng), affine * rng.normal(size=5) / 5
    problem = RobustSquares(cloud, form, Noise(0.3, 0.5, 2.0, 1.5, 100), start)
    move = problem.manifold.random_tangent_vector(start, rng)
    ahead, back = (
        problem.cost(problem.manifold.retraction(start, t * move)) for t in (1e-6, -1e-6)
    )
    slope = problem.manifold.inner_product(start, problem.subgradient(start), move)
    assert slope == pytest.approx((ahead - back) / 2e-6, rel=1e-5)
    assert problem.certify(start) is None
    result = mk.solve(problem)
    assert result.converged
    assert (np.diff(result.history["cost"]) <= 1e-9).all()
