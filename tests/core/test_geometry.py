"""Covariances, hyperbolic space, complex numbers and a user's own metric, through the solver."""

from fractions import Fraction

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
import scipy.linalg

import manifoldkit as mk
from manifoldkit import diagnostics
from manifoldkit._utils.arrays import flatten
from manifoldkit.manifolds import WeightedCoordinates


def covariances(n, count, seed=0):
    signals = np.random.default_rng(seed).normal(size=(count, n, 3 * n))
    return signals @ signals.mT / (3 * n)


def median_problem(manifold, points):
    return mk.Problem(manifold, lambda x: manifold.dist(x, points).sum())


def imbalance(manifold, x, points):
    """At a median that is not a sample, the unit vectors toward the samples cancel."""
    pulls = [manifold.log(x, y) / manifold.dist(x, y) for y in points]
    return manifold.norm(x, sum(pulls)) / len(points)


def test_spd_distance_comes_from_the_generalized_eigenvalues():
    X, Y = covariances(6, 2)
    expected = np.linalg.norm(np.log(scipy.linalg.eigvalsh(X, Y)))
    G = np.random.default_rng(1).normal(size=(6, 6))
    assert mk.SPD(6).dist(X, Y) == pytest.approx(expected)
    assert mk.SPD(6).dist(G @ X @ G.T, G @ Y @ G.T) == pytest.approx(expected)
    assert mk.SPD(6).dist(X, X) == 0
    assert mk.SPD(2).dist(np.diag([3, 1]), np.diag([3, 1 + 2**-50])) == pytest.approx(
        2**-50, 1e-12, 0
    )


@pytest.mark.parametrize("n", [4, 40])
@pytest.mark.parametrize("swap", [False, True])
def test_spd_distance_between_very_different_units(n, swap):
    """The logarithms of the eigenvalues add up to that of the determinants, the tiniest too."""
    spd, (X, C) = mk.SPD(n), covariances(n, 2)
    units = np.random.default_rng(0).permutation(np.geomspace(1e-13, 1e3, n))
    Y = units[:, None] * C * units
    expected = np.linalg.slogdet(C)[1] + 2 * np.log(units).sum() - np.linalg.slogdet(X)[1]
    assert np.trace(np.linalg.solve(X, spd.log(X, Y))) == pytest.approx(expected)
    assert spd.dist(X, Y) == pytest.approx(spd.dist(Y, X), rel=1e-12)
    for here, there in (X, Y), (Y, X):
        gradient = autograd.grad(spd.dist, int(swap))(*((there, here) if swap else (here, there)))
        away = spd.coordinates(here).toward(there) / -spd.dist(X, Y)
        assert spd.coordinates(here).of_gradient(gradient) == pytest.approx(away, abs=1e-9)


def test_spd_distance_has_derivatives_at_repeated_eigenvalues():
    spd, V = mk.SPD(3), covariances(3, 1)[0]
    squared = autograd.grad(lambda X: spd.dist(X, np.e * np.eye(3)) ** 2 / 2)
    assert squared(np.eye(3)) == pytest.approx(-np.eye(3))
    change = autograd.grad(lambda X: anp.sum(squared(X) * V))(np.eye(3))
    assert spd.euclidean_to_riemannian_hessian(np.eye(3), -np.eye(3), change, V) == pytest.approx(V)


@pytest.mark.parametrize(
    ("manifold", "data", "cause"),
    [
        (mk.SPD(2), [np.eye(2), np.ones((2, 2))], r"Matrix \[1\] .* not positive definite"),
        (mk.SPD(2), [[1e-20, 1e-11], [0, 1]], "not symmetric"),
        (mk.SPD(2), [[1, 0], [0, np.nan]], "NaN"),
        (mk.SPD(2), [[2, 1j], [-1j, 2]], "complex"),
        (mk.Hyperbolic(2), [0.1, 0.2, 0.3], "first coordinate"),
        (mk.Sphere(3), [[255, 0, 0]], "norm 1"),
        (mk.Power(mk.Sphere(2), 3), [[1, 0], [0, 1]], "shape"),
    ],
)
def test_data_off_the_manifold_is_refused(manifold, data, cause):
    with pytest.raises(ValueError, match=cause):
        manifold.dist(manifold.random_point(0), data)


def test_one_bad_pixel_is_named():
    images = mk.Power(mk.Sphere(3), 200, 200)
    image = images.random_point(0)
    image[7, 9] *= 1.001
    with pytest.raises(ValueError, match=r"x0\[7\]\[9\] .* norm is 1.001"):
        images.check_point(image, "x0")


@pytest.mark.parametrize("units", [1, 1e-26, 1e6, [1e-26, 1e6, 1e-10, 1, 1e-22]])
@pytest.mark.parametrize("seed", range(2))
def test_median_of_covariances_follows_the_units(units, seed):
    spd, C, roots = mk.SPD(5), covariances(5, 40, seed), np.sqrt(units) * np.ones(5)
    result = mk.solve(median_problem(spd, C * np.outer(roots, roots)), rng=seed)
    assert result.converged
    assert imbalance(spd, result.point / np.outer(roots, roots), C) < 1e-6


def test_the_whole_run_follows_the_units():
    spd, C, roots = mk.SPD(3), covariances(3, 20), np.array([1e-13, 1e3, 1])
    plain, scaled = (median_problem(spd, C * u) for u in (1, np.outer(roots, roots)))
    assert scaled.initial_point(0) / np.outer(roots, roots) == pytest.approx(plain.initial_point(0))
    assert spd.dist(plain.initial_point(0), plain.initial_point(1)) > 0.1
    costs = [mk.solve(problem, rng=0).history["cost"][:6] for problem in (plain, scaled)]
    assert costs[0] == pytest.approx(costs[1])


def test_a_distance_to_a_function_of_the_point():
    spd, A, C = mk.SPD(2), np.array([[2.0, 1], [0, 3]]), covariances(2, 1)[0]
    result = mk.solve(mk.Problem(spd, lambda X: spd.dist(A @ X @ A.T, C)), rng=0)
    assert type(result.point) is np.ndarray
    assert A @ result.point @ A.T == pytest.approx(C)


@pytest.mark.parametrize(("condition", "rank"), [(1, 3), (1000, 3), (1, 5), (1000, 5)])
@pytest.mark.parametrize("units", [1e-8, 1, 1e8])
@pytest.mark.parametrize("loss", [mk.atoms.l1, lambda R: anp.sum(R**2)], ids=["l1", "squares"])
def test_low_rank_factors_at_any_condition_rank_and_scale(condition, rank, units, loss):
    left, right = mk.Stiefel(30, 3).random_point(5, (2,))
    Y = units * 30 * (left * np.geomspace(1, 1 / condition, 3)) @ right.T
    problem = mk.Problem(mk.LowRankFactors(30, 30, rank), lambda U, V: loss(U @ V.T - Y))
    result = mk.solve(problem, rng=0, max_iter=500)
    assert result.converged
    assert np.linalg.norm(result.point[0] @ result.point[1].T - Y) < 1e-9 * np.linalg.norm(Y)


def test_median_that_is_a_sample_is_found_exactly():
    spd, C = mk.SPD(4), covariances(4, 5)
    result = mk.solve(median_problem(spd, C[[0, 0, 0, 0, 0, 1, 2, 3, 4]]), rng=0)
    assert result.converged
    assert spd.dist(result.point, C[0]) < 1e-8


@pytest.mark.parametrize("radius", [0, 1, 10, 20])
@pytest.mark.parametrize("length", [1e-6, 1, 25])
def test_hyperbolic_distance_keeps_its_digits(radius, length):
    """The reference is cosh d = x₀y₀ − x·y in rational arithmetic."""
    space, direction = mk.Hyperbolic(3), np.array([2.0, -3, 6]) / 7
    x = space.nearest(np.append(0, np.sinh(radius) * direction))
    y = space.exp(x, length * space.random_tangent_vector(x, 0))
    a, b = ([Fraction(entry) for entry in point[1:]] for point in (x, y))
    xx, yy, xy = (sum(i * j for i, j in zip(*pair)) for pair in ((a, a), (b, b), (a, b)))
    square = (1 + xx) * (1 + yy)
    root = Fraction(float(square) ** 0.5)
    for _ in range(3):
        root = (root + square / root) / 2
    expected = 2 * np.arcsinh(np.sqrt(float(root - xy - 1) / 2))
    assert space.dist(x, y) == pytest.approx(expected, rel=1e-7 if radius > 10 else 1e-11, abs=0)
    assert space.dist(y, x) == pytest.approx(expected, rel=1e-7 if radius > 10 else 1e-11, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_hyperbolic_median_far_from_the_origin(seed):
    space, origin = mk.Hyperbolic(3), np.eye(4)[0]
    centre = space.exp(origin, 10 * space.random_tangent_vector(origin, seed))
    steps = np.random.default_rng(seed).normal(size=(50, 3))
    points = np.array([space.exp(centre, space.coordinates(centre).to_tangent(v)) for v in steps])
    result = mk.solve(median_problem(space, points), rng=seed)
    assert result.converged
    assert imbalance(space, result.point, points) < 1e-6


def phase_retrieval(n, seed):
    rng, sphere = np.random.default_rng(seed), mk.Sphere(n, complex=True)
    A, truth = rng.normal(size=(8 * n, 2 * n)).view(complex), sphere.random_point(rng)
    y = abs(A @ truth)
    y[: n // 2] = 10 * rng.random(n // 2)
    cost = lambda x: mk.atoms.l1(anp.abs(A @ x) - y)  # noqa: E731
    return mk.Problem(sphere, cost, symmetry=mk.symmetries.phase), truth


def test_complex_phase_retrieval():
    problem, truth = phase_retrieval(32, 0)
    result = mk.solve(problem, rng=0)
    assert result.converged
    assert problem.distance(result.point, truth) < 1e-9


def test_total_variation_of_an_image_of_covariances():
    """With a large enough weight the image is flat, at the median of its pixels."""
    spd, F = mk.SPD(2), covariances(2, 12).reshape(3, 4, 2, 2)

    def cost(X):
        variation = spd.dist(X[1:], X[:-1]).sum() + spd.dist(X[:, 1:], X[:, :-1]).sum()
        return spd.dist(X, F).sum() + 5 * variation

    result = mk.solve(mk.Problem(mk.Power(spd, 3, 4), cost), x0=F)
    assert result.converged
    assert spd.dist(result.point, result.point[0, 0]) == pytest.approx(0, abs=1e-6)
    assert imbalance(spd, result.point[0, 0], F.reshape(-1, 2, 2)) < 1e-5


def assert_the_bound_holds(problem, minimizer, rrc):
    manifold = problem.manifold
    start = manifold.exp(minimizer, 0.9 * rrc.radius * manifold.random_tangent_vector(minimizer, 1))
    bound = diagnostics.rate_bound(rrc.alpha, rrc.xi, rrc.radius)
    run = mk.solve(problem, bound.step, start, record={"point": lambda x: x}, verify=False)
    analysis = diagnostics.analyze_run(problem, run, minimizer, bound)
    assert analysis.bound_held
    assert analysis.distances[-1] < 1e-8


def test_rrc_on_covariances_in_small_units():
    """Five samples at the median hold it with force 5, less the pull of the three others."""
    spd, C = mk.SPD(2), 1e-20 * covariances(2, 4)
    problem = median_problem(spd, C[[0, 0, 0, 0, 0, 1, 2, 3]])
    rrc = diagnostics.estimate_rrc(problem, C[0], 0.3, rng=0, effort=0.5)
    assert not rrc.refuted
    assert rrc.alpha == pytest.approx(5 - 3 * imbalance(spd, C[0], C[1:]), rel=1e-3)
    assert_the_bound_holds(problem, C[0], rrc)


def test_rrc_on_a_complex_sphere_up_to_phase():
    weights, minimizer, radius = np.array([0, 1, 2.0]), np.array([1j, 0, 0]), 0.1
    sphere = mk.Sphere(3, complex=True)
    problem = mk.Problem(sphere, lambda x: mk.atoms.l1(weights * x), symmetry=mk.symmetries.phase)
    rrc = diagnostics.estimate_rrc(problem, minimizer, radius, rng=0, effort=0.5)
    assert not rrc.refuted
    assert rrc.alpha == pytest.approx((1 - radius**2 / 2) * np.sqrt(1 - radius**2 / 4), rel=1e-3)
    assert rrc.xi == pytest.approx(np.sqrt(5), rel=1e-2)
    assert_the_bound_holds(problem, minimizer, rrc)


class Simplex(mk.Manifold):
    """Probabilities, of which only the set is given. It takes one point at a time."""

    def __init__(self, n):
        super().__init__(f"Simplex({n})", n - 1, (n,))

    def nearest(self, ambient):
        return abs(ambient) / abs(ambient).sum()

    def projection(self, point, vector):
        return vector - vector.mean()


class Fisher(Simplex):
    """Fisher's metric, in which 2√p is on a sphere of radius 2."""

    max_step = 0.5

    def inner_product(self, point, a, b):
        return np.sum(a * b / point)

    def exp(self, point, v):
        return mk.Sphere(len(point)).exp(point**0.5, v / point**0.5 / 2) ** 2

    retraction = exp

    def log(self, p, q):
        return 2 * p**0.5 * mk.Sphere(len(p)).log(p**0.5, q**0.5)


class WeightedFisher(Fisher):
    inner_product = mk.Manifold.inner_product

    def projection(self, point, vector):
        return vector - vector.sum() * point

    def coordinates(self, point):
        return WeightedCoordinates(self, point, point**-0.5)


@pytest.mark.parametrize("kind", [Fisher, WeightedFisher])
def test_a_users_own_metric(kind):
    simplex, samples = kind(4), np.random.default_rng(0).dirichlet([5, 5, 2, 1], size=9)
    assert diagnostics.check_manifold(simplex, rng=0).failures == []
    p, g = samples[0], np.arange(4.0)
    assert simplex.euclidean_to_riemannian_gradient(p, g) == pytest.approx(p * (g - p @ g))
    assert simplex.dist(p, samples[1:]) == pytest.approx(2 * np.arccos(samples[1:] ** 0.5 @ p**0.5))
    result = mk.solve(median_problem(simplex, samples), rng=0)
    on_sphere = mk.solve(median_problem(mk.Sphere(4), samples**0.5), x0=p**0.5)
    assert result.converged
    assert result.point == pytest.approx(on_sphere.point**2, abs=1e-6)


def test_a_metric_without_geodesics_gives_no_wrong_distance():
    class Stretched(Simplex):
        def inner_product(self, point, a, b):
            return 100 * a @ b

    with pytest.raises(NotImplementedError, match="log"):
        Stretched(2).dist([0.5, 0.5], [0.1, 0.9])
    with pytest.raises(ValueError, match="coordinates"):
        Stretched(5000).random_tangent_vector(np.full(5000, 2e-4))


@pytest.mark.parametrize(
    "factor",
    [Fisher(3), mk.Product([Fisher(2), mk.Sphere(2, complex=True)]), mk.LowRankFactors(3, 2, 1)],
    ids=str,
)
def test_power_of_a_manifold_that_takes_one_point_at_a_time(factor):
    power = mk.Power(factor, 2, 1)
    assert diagnostics.check_manifold(power, rng=0).failures == []
    target = power.random_point(1)
    result = mk.solve(mk.Problem(power, lambda x: power.dist(x, target) ** 2), rng=0)
    assert result.converged
    assert power.dist(result.point, target) < 1e-6
    assert flatten(power.check_point(target)) == pytest.approx(flatten(target))


def test_a_power_of_the_orthogonal_group_has_a_component_for_each_choice_of_signs():
    power = mk.Power(mk.Stiefel(2, 2), 3)
    point = power.random_point(0)
    signs = {tuple(np.linalg.det(x).round()) for x in (point, *power.other_components(point))}
    assert len(signs) == 8
