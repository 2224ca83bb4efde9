import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manifoldkit as mk
from benchmarks.regularity import closed_form, keeps_its_bound, planted, true_constants
from manifoldkit import diagnostics

PATH = {"point": lambda x: x}


@pytest.mark.parametrize("D", [2, 10, 100])
def test_estimates_on_the_closed_form(D):
    problem, Q, weights = closed_form(D, seed=D)
    alpha, xi = true_constants(weights, 0.3)
    rrc = diagnostics.estimate_rrc(problem, Q[0], radius=0.3, rng=0)
    assert alpha * (1 - 1e-9) <= rrc.alpha <= 1.05 * alpha
    assert 0.99 * xi <= rrc.xi <= xi * (1 + 1e-9)
    assert diagnostics.rrc_quotient(problem, rrc.worst_point, Q[0]) == pytest.approx(rrc.alpha)
    assert problem.distance(rrc.worst_point, Q[0]) <= 0.3
    assert not rrc.refuted
    assert "upper estimate" in repr(rrc)


def test_profile_follows_the_closed_form_until_it_turns_negative():
    problem, Q, weights = closed_form(4, seed=0)
    one_sided = mk.Problem(problem.manifold, problem._cost)
    profile = diagnostics.rrc_profile(one_sided, Q[0], [0.1, 0.6, 1.2, 1.6], rng=0)
    expected = [true_constants(weights, radius)[0] for radius in profile.radii[:3]]
    assert profile.alphas[:3] == pytest.approx(expected, rel=0.05)
    assert (profile.largest_radius, profile.refuted[-1]) == (1.2, True)


def test_grassmann_and_the_symmetries_of_stiefel_count():
    def cost(B):
        return mk.atoms.norm(np.arange(2.0, 6)[:, None] * B[2:])

    def estimate(manifold, **symmetry):
        problem = mk.Problem(manifold, cost, **symmetry)
        return diagnostics.estimate_rrc(problem, np.eye(6, 2), 0.05, rng=0)

    assert estimate(mk.Grassmann(6, 2)).alpha == pytest.approx(2, rel=0.01)
    assert estimate(mk.Stiefel(6, 2), symmetry=mk.symmetries.rotation).alpha == pytest.approx(
        2, rel=0.01
    )
    assert estimate(mk.Stiefel(6, 2)).refuted


@pytest.mark.parametrize(
    ("cost", "cause"),
    [
        (lambda b: anp.sum(b[1:] ** 2), "falls to zero"),
        (lambda b: mk.atoms.l1(b[2:]) + b[1] ** 2, "falls to zero"),
        (lambda b: mk.atoms.l1(b[2:]), "falls to zero"),
        (lambda b: mk.atoms.l1(b[1:]) + 1.5 * b[1], "no minimizer"),
    ],
)
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_refutation(cost, cause, scale):
    problem = mk.Problem(mk.Sphere(12), lambda b: scale * cost(b))
    rrc = diagnostics.estimate_rrc(problem, np.eye(12)[0], rng=0)
    assert rrc.refuted
    assert rrc.alpha < 1e-4 * scale
    assert "refuted" in repr(rrc)
    assert cause in rrc._repr_html_()


def worst_start(Q, weights, distance):
    angle = 2 * np.arcsin(distance / 2)
    return np.cos(angle) * Q[0] + np.sin(angle) * Q[1 + weights.argmin()]


def run_from_the_worst_start(problem, Q, weights, bound):
    start = worst_start(Q, weights, bound.dist0)
    return mk.solve(problem, bound.step, start, record=PATH, max_iter=400, verify=False)


@given(D=st.integers(2, 12), radius=st.floats(0.01, 0.8), share=st.floats(0.2, 1))
def test_the_theorem_holds_at_every_iterate(D, radius, share):
    problem, Q, weights = closed_form(D, seed=D)
    alpha, xi = true_constants(weights, radius)
    bound = diagnostics.rate_bound(alpha, xi, radius, mu0=share * alpha * radius / (2 * xi**2))
    run = run_from_the_worst_start(problem, Q, weights, bound)
    distances = np.linalg.norm(run.history["point"] - Q[0], axis=1)
    assert np.all(distances <= radius * bound.beta ** np.arange(len(distances)) + 1e-14)
    analysis = diagnostics.analyze_run(problem, run, Q[0], bound)
    assert analysis.bound_held
    assert np.nanmin(analysis.quotients) >= alpha * (1 - 1e-3)


@given(D=st.integers(2, 12), radius=st.floats(0.01, 0.8), share=st.floats(0.02, 1))
def test_the_proposition_holds_at_every_iterate(D, radius, share):
    problem, Q, weights = closed_form(D, seed=D)
    alpha, xi = true_constants(weights, radius)
    mu = share * alpha * radius / xi**2
    bound = diagnostics.constant_step_bound(alpha, xi, radius, mu)
    run = run_from_the_worst_start(problem, Q, weights, bound)
    distances, k = np.linalg.norm(run.history["point"] - Q[0], axis=1), np.arange(run.n_iter + 1)
    assert bound(k) == pytest.approx(np.maximum(radius - mu * alpha * k / 2, mu * xi**2 / alpha))
    assert np.all(distances <= bound(k) + 1e-14)
    assert bound(bound.steps_for(bound.floor)) == pytest.approx(bound.floor)


@pytest.mark.parametrize("kind", ["DPCP, codimension 1", "DPCP, codimension 5", "ODL, one column"])
def test_estimated_constants_keep_their_bound(kind):
    assert keeps_its_bound(*planted(kind, seed=50), seed=50)[0]


def test_analysis_finds_the_rate_and_the_break():
    problem, Q, weights = closed_form(5, seed=0)
    bound, start = (
        diagnostics.rate_bound(*true_constants(weights, 0.1), 0.1),
        worst_start(Q, weights, 0.1),
    )
    good = mk.solve(problem, mk.RSGM(mk.Geometric(0.1, 0.9)), start, record=PATH)
    assert diagnostics.analyze_run(problem, good, Q[0]).rate == pytest.approx(0.9, abs=0.01)
    stalled = mk.solve(problem, mk.RSGM(mk.Geometric(0.01, 0.5)), start, record=PATH, warn=False)
    analysis = diagnostics.analyze_run(problem, stalled, Q[0], bound)
    k = analysis.first_violation
    assert analysis.distances[k] > bound(k)
    assert analysis.distances[k - 1] <= bound(k - 1) + 1e-12
    assert f"broke at iteration {k}" in repr(analysis)


def test_the_theorems_region_lies_inside_the_one_that_converges():
    problem, Q, weights = closed_form(3, seed=0)
    bound = diagnostics.rate_bound(*true_constants(weights, 0.2), 0.2)
    grid = {"mu0": [1e-4 * bound.mu0, bound.mu0], "beta": [0.1, bound.beta]}
    region = diagnostics.convergence_region(problem, Q[0], worst_start(Q, weights, 0.2), **grid)
    assert region.converged.tolist() == [[False, False], [False, True]]


def test_steps_needed():
    bound = diagnostics.rate_bound(1, 2, 0.1)
    assert bound.beta == pytest.approx(np.sqrt(1 - 3 / 16))
    assert bound(bound.steps_for(1e-6)) <= 1e-6 < bound(bound.steps_for(1e-6) - 1)


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        ({"alpha": -1}, "alpha > 0"),
        ({"alpha": 3}, "alpha ≤ xi"),
        ({"mu0": 0.02}, "mu0 ≤ α·dist₀/2ξ²"),
        ({"beta": 0.8}, "≤ beta < 1"),
        ({"beta": 1}, "≤ beta < 1"),
        ({"radius": 0.05}, "within the radius"),
    ],
)
def test_parameters_outside_the_theorem_are_refused(options, condition):
    with pytest.raises(ValueError, match=condition):
        diagnostics.rate_bound(**{"alpha": 1, "xi": 2, "dist0": 0.1} | options)


def test_a_constant_step_outside_the_proposition_is_refused():
    with pytest.raises(ValueError, match="mu ≤ αε/ξ²"):
        diagnostics.constant_step_bound(1, 2, 0.1, mu=0.03)


def test_a_subgradient_that_is_wrong_only_near_the_kinks():
    problem = mk.Problem(mk.Euclidean(3), mk.atoms.l1, lambda x: x / np.sqrt(x**2 + 1e-8))
    assert diagnostics.check_subgradient(problem, np.zeros(3), rng=0).failures == ["near the kinks"]
    problem = mk.Problem(mk.Euclidean(3), anp.linalg.norm)
    assert "mk.atoms" in repr(diagnostics.check_subgradient(problem, np.zeros(3), rng=0))


@pytest.mark.parametrize("manifold", [mk.Grassmann(5, 2), mk.Stiefel(5, 2)])
def test_invariance(manifold):
    assert diagnostics.check_invariance(mk.Problem(manifold, mk.atoms.l21), rng=0).passed
    assert not diagnostics.check_invariance(mk.Problem(manifold, mk.atoms.l1), rng=0).passed


def test_a_wrong_manifold_is_caught():
    class Careless(mk.Sphere):
        def projection(self, point, vector):
            return vector

    failures = diagnostics.check_manifold(Careless(3), rng=0).failures
    assert failures == ["retraction starts along the tangent"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("factor", [1, 1.1])
def test_a_subgradient_in_single_precision_is_judged_fairly(factor, seed):
    A = np.random.default_rng(seed).normal(size=(900, 300)).astype(np.float32)

    def cost(x):
        z = A @ x.astype(np.float32)
        return float(abs(z).sum()), factor * np.sign(z) @ A

    check = diagnostics.check_subgradient(mk.Problem(mk.Sphere(300), cost, True), rng=seed)
    assert check.passed == (factor == 1)
