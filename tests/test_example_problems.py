"""The gallery at small sizes, against planted solutions, published values and other methods."""

import runpy

import compare_steps
import complex_phase_retrieval
import compressed_modes
import covariance_median
import diffusion_tensors
import enclosing_ball
import fair_pca
import ground_plane
import hyperbolic_median
import l1_pca
import line_packing
import low_rank_recovery
import nonnegative_pca
import numpy as np
import phase_image
import phase_retrieval
import pose_graph
import pytest
import rigid_registration
import rotation_synchronization
import sparse_pca
import sparse_spectral_clustering
import spectral_procrustes
import sphere_image
import subspace_median
import tammes
import template
from _variation import cyclic_proximal_point
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import scale

import manifoldkit as mk

a_few = settings(max_examples=8, deadline=None, derandomize=True)
seeds = st.integers(1, 10**6)


def solved(problem, **options):
    result = mk.solve(problem, rng=99, **options)
    assert result.converged
    return result


def assert_recovers(problem, truth, **options):
    assert problem.distance(solved(problem, **options).point, truth) < 1e-9


def test_template():
    X, truth = template.make_instance(1)
    assert_recovers(template.make_problem(X), truth)


def test_sparse_pca_finds_the_support():
    samples, truth = sparse_pca.make_instance(1, n_samples=1000)
    loadings = sparse_pca.sparse_pca(samples, 3, weight=1.4)[0].point
    assert np.array_equal(mk.symmetries.signed_permutation(loadings, truth) != 0, truth != 0)


@pytest.mark.parametrize(("n", "published"), compressed_modes.PUBLISHED.items())
def test_compressed_modes_match_the_published_objectives(n, published):
    result = mk.solve(compressed_modes.make_problem(n), n_starts=3, rng=1)
    assert result.converged
    assert result.cost == pytest.approx(published, rel=1e-3)
    assert result.kinks[0].mean() > 0.75
    assert abs(result.point[result.kinks[0]]).max() < 1e-8


@pytest.mark.parametrize(("n", "published"), compressed_modes.PUBLISHED.items())
def test_compressed_modes_have_exact_zeros_by_proximal_steps(n, published):
    H = compressed_modes.hamiltonian(n)
    problem = mk.CompositeProblem(
        mk.Stiefel(n, 4), lambda X: np.vdot(X, H @ X), mk.L1(0.1), gradient=lambda X: 2 * (H @ X)
    )
    result = solved(problem, n_starts=3)
    assert result.cost == pytest.approx(published, rel=1e-3)
    assert np.mean(result.point == 0) > 0.75


@pytest.mark.parametrize("index", [0, -1])
def test_a_median_of_subspaces_may_start_at_a_data_point(index):
    subspaces, truth = subspace_median.make_instance(1)
    assert_recovers(subspace_median.make_problem(subspaces), truth, x0=subspaces[index])


def test_rotation_synchronization():
    *measured, truth = rotation_synchronization.make_instance(1)
    start = rotation_synchronization.spectral_start(*measured)
    assert_recovers(rotation_synchronization.make_problem(*measured), truth, x0=start)


@pytest.mark.parametrize("step", [None, mk.MinibatchRSGM()])
def test_phase_retrieval(step):
    A, b, truth = phase_retrieval.make_instance(1)
    start = phase_retrieval.spectral_start(A, b)
    assert_recovers(phase_retrieval.make_problem(A, b), truth, step=step, x0=start)


def test_low_rank_recovery():
    M, truth = low_rank_recovery.make_instance(1)
    assert_recovers(low_rank_recovery.make_problem(M, 3), truth)


@a_few
@given(seeds)
def test_complex_phase_retrieval(seed):
    *measured, truth = complex_phase_retrieval.make_instance(seed, n=16)
    start = complex_phase_retrieval.spectral_start(*measured)
    assert_recovers(complex_phase_retrieval.make_problem(*measured), truth, x0=start)


@pytest.mark.parametrize(
    ("script", "manifold"),
    [
        (sphere_image, sphere_image.SPHERE),
        (phase_image, phase_image.CIRCLE),
        (diffusion_tensors, diffusion_tensors.SPD),
    ],
    ids=["directions", "phases", "tensors"],
)
def test_total_variation_is_approached_from_above_by_the_proximal_method(script, manifold):
    noisy = script.make_instance(1, n=16)[0][5:11, 4:11]
    problem = script.make_problem(noisy, 0.3)
    ours = solved(problem, x0=noisy)
    theirs = cyclic_proximal_point(manifold, noisy, 0.3, n_sweeps=400)
    assert ours.cost <= problem.cost(theirs) < 1.003 * ours.cost
    assert manifold.dist(ours.point, theirs).max() < 0.01


@a_few
@given(seeds)
def test_the_unit_vectors_cancel_at_a_median_of_covariances(seed):
    covariances, _ = covariance_median.make_instance(seed)
    median = solved(covariance_median.make_problem(covariances)).point
    assert covariance_median.imbalance(median, covariances) < 1e-8
    assert covariance_median.imbalance(covariances.mean(axis=0), covariances) > 0.1


@a_few
@given(seeds)
def test_a_hyperbolic_median_is_that_of_the_disc(seed):
    points, to_disc = hyperbolic_median.make_instance(seed), hyperbolic_median.to_disc
    median = solved(hyperbolic_median.make_problem(points)).point
    assert abs(to_disc(median) - hyperbolic_median.median_in_disc(to_disc(points))) < 1e-6


@a_few
@given(seeds)
def test_an_enclosing_ball_is_that_of_the_convex_hull(seed):
    points, sphere = enclosing_ball.make_instance(seed), enclosing_ball.SPHERE
    result = solved(enclosing_ball.make_problem(sphere, points), x0=points[0])
    centre = enclosing_ball.centre_from_hull(points)
    assert sphere.dist(result.point, centre) < 1e-7
    assert np.array_equal(result.kinks[-1], sphere.dist(centre, points) > result.cost - 1e-7)


@pytest.mark.parametrize(
    ("n", "degrees"),
    [(6, 90), (12, np.degrees(np.arctan(2))), (24, tammes.BEST_KNOWN_DEGREES[24])],
    ids=["octahedron", "icosahedron", "snub cube"],
)
def test_tammes(n, degrees):
    result = solved(tammes.make_problem(n), n_starts=8)
    assert np.degrees(np.arccos(result.cost)) == pytest.approx(degrees, abs=1e-7)


@pytest.mark.parametrize(("size", "published"), line_packing.BEST_KNOWN.items())
def test_line_packing(size, published):
    result = solved(line_packing.make_problem(*size), n_starts=4)
    assert result.cost == pytest.approx(published, abs=1e-8)
    assert result.cost > line_packing.welch_bound(*size) - 1e-12


def test_a_pose_graph_is_near_the_fit_to_its_true_edges():
    (i, j, M), false, _ = pose_graph.make_instance(1, n_laps=5, lap=20)
    R = solved(pose_graph.make_problem(i, j, M), x0=pose_graph.odometry(i, j, M)).point
    told = pose_graph.least_squares(i[~false], j[~false], M[~false])
    assert np.median(pose_graph.degrees_between(R, told)) < 2
    assert np.median(pose_graph.degrees_between(pose_graph.least_squares(i, j, M), told)) > 4


def test_the_check_of_a_pose_graph_is_exact_without_noise():
    edges, _, truth = pose_graph.make_instance(1, n_laps=3, lap=8, noise=0, false_share=0)
    assert pose_graph.degrees_between(pose_graph.least_squares(*edges), truth).max() < 1e-9


@a_few
@given(seeds)
def test_registration_with_80_percent_wrong_matches(seed):
    P, Q, right = rigid_registration.make_instance(seed)
    R, t = solved(rigid_registration.make_problem(P, Q)).point
    told_R, told_t = rigid_registration.kabsch(P[right], Q[right])
    assert rigid_registration.degrees_between(R, told_R) < 1
    assert np.linalg.norm(t - told_t) < 0.03


@a_few
@given(seeds)
def test_the_ground_is_found_beside_a_larger_wall(seed):
    points, is_ground = ground_plane.make_instance(seed)
    normal, _ = solved(ground_plane.make_problem(points), n_starts=4).point
    assert ground_plane.degrees_from_fit(normal, points[is_ground]) < 0.3


def test_a_ground_that_is_too_steep_meets_the_constraint():
    points, _ = ground_plane.make_instance(1, slope_degrees=11)
    normal, _ = solved(ground_plane.make_problem(points), n_starts=4).point
    assert np.degrees(np.arccos(normal[2])) == pytest.approx(10)


def test_nonnegative_pca():
    C = np.cov(load_digits().data.T)
    expected = nonnegative_pca.projected_power_iteration(C)
    assert_recovers(nonnegative_pca.make_problem(C), expected, n_starts=4)


@pytest.mark.parametrize("rank", [2, 4])
def test_fair_pca_meets_its_dual_bound(rank):
    samples, cultivars = load_wine(return_X_y=True)
    covariances = fair_pca.group_covariances(scale(samples), cultivars)
    result = solved(fair_pca.make_problem(covariances, rank), n_starts=3)
    assert result.cost == pytest.approx(fair_pca.lower_bound(covariances, rank), rel=1e-7)


def test_l1_pca_reaches_the_exact_maximum():
    X = l1_pca.make_instance(1)
    result = solved(l1_pca.make_problem(X), n_starts=10)
    assert -result.cost == pytest.approx(l1_pca.exact_maximum(X), rel=1e-12)


def test_sparse_spectral_clustering_agrees_with_admm():
    script = sparse_spectral_clustering
    L, labels = script.make_instance(1, digits=(0, 3, 4), n_each=12)
    problem = script.make_problem(L, 3, 0.01)
    result = solved(problem, x0=script.lowest_eigenvectors(L, 3))
    assert result.cost == pytest.approx(problem.cost(script.admm(L, 3, 0.01, 2000)), rel=1e-6)
    assert script.agreement(result.point, labels) > 0.9


def test_spectral_procrustes_agrees_with_slsqp():
    A, B = spectral_procrustes.make_instance(1, shape=(7, 4))
    result = solved(spectral_procrustes.make_problem(A, B))
    assert result.cost == pytest.approx(spectral_procrustes.slsqp(A, B), rel=1e-7)


def test_a_step_of_ones_own_is_recorded_like_ours():
    X, truth = compare_steps.make_instance(1, n=10, n_inliers=200, n_outliers=200)
    for result in compare_steps.compare(compare_steps.make_problem(X), truth, 1).values():
        assert result.converged
        assert result.history["error"][-1] < 1e-9


def test_a_script_saves_its_figure(tmp_path, monkeypatch, capsys):
    """One script stands for all: the build of the website runs each."""
    monkeypatch.setattr("sys.argv", ["template.py", "--save", str(tmp_path / "figure.png")])
    runpy.run_path(template.__file__, run_name="__main__")
    assert "Result: converged" in capsys.readouterr().out
    assert (tmp_path / "figure.png").stat().st_size > 10_000
