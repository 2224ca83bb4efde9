"""Constraints: solutions and multipliers against closed forms and linear programming."""

import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, nnls

import manifoldkit as mk
from manifoldkit import Nonnegative, Zero, atoms

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=6)
PLANE, TILT = mk.Euclidean(2), np.array([3.0, 4.0])


@few
@given(seed=seeds, digits=st.sampled_from([0, 6]))
def test_a_linear_programme_in_any_units(seed, digits):
    rng = np.random.default_rng(seed)
    G, c, row = np.r_[np.eye(5), -np.eye(5), rng.normal(size=(10, 5))], *rng.normal(size=(2, 5))
    units, (price, length) = np.split(10.0 ** rng.uniform(-digits, digits, 22), [20])
    limits = [Nonnegative(lambda x: units * (1 - G @ x / length)), Zero(lambda x: row @ x / length)]
    problem = mk.Problem(mk.Euclidean(5), lambda x: price * (c @ x) / length, constraints=limits)
    result = mk.solve(problem, rng=seed)
    theirs = linprog(c, G, np.ones(20), [row], [0], bounds=(None, None))
    assert result.point / length == pytest.approx(theirs.x, abs=1e-6)
    inequalities, equality = result.multipliers
    assert inequalities * units / price == pytest.approx(-theirs.ineqlin.marginals, abs=1e-5)
    assert equality / price == pytest.approx(theirs.eqlin.marginals[0], abs=1e-5)
    assert np.array_equal(result.active[0], theirs.slack < 1e-9)


@few
@given(seed=seeds)
def test_nonnegative_least_squares(seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(30, 10)), rng.normal(size=30)
    problem = mk.Problem(
        mk.Euclidean(10), lambda x: atoms.norm(A @ x - b), constraints=[Nonnegative(lambda x: x)]
    )
    result = mk.solve(problem, x0=-np.ones(10))
    assert result.point == pytest.approx(nnls(A, b)[0], abs=1e-7)
    assert result.violation == max(0, -result.point.min())


@pytest.mark.parametrize(
    ("constraint", "point", "multiplier"),
    [
        (Nonnegative(lambda x: 1 - atoms.norm(x)), [-0.6, -0.8], 5),
        (Nonnegative(lambda x: 1 - atoms.l1(x)), [0, -1], 4),
        (Nonnegative(lambda x: 1 - atoms.max_norm(x)), [-1, -1], 7),
        (Zero(lambda x: x @ x - 1), [-0.6, -0.8], -2.5),
    ],
)
@pytest.mark.parametrize("start", [[0, 0], [50, 1]])
def test_a_linear_cost_on_a_ball_has_the_dual_norm(constraint, point, multiplier, start):
    result = mk.solve(mk.Problem(PLANE, lambda x: TILT @ x, constraints=[constraint]), x0=start)
    assert result.point == pytest.approx(point, abs=1e-7)
    assert result.multipliers[0] == pytest.approx(multiplier, rel=1e-6)


def test_a_cap_on_the_sphere():
    cap = Nonnegative(lambda x: x[2] - 0.8)
    result = mk.solve(mk.Problem(mk.Sphere(3), lambda x: x[0], constraints=[cap]), x0=[-1, 0, 0])
    assert result.point == pytest.approx([-0.6, 0, 0.8], abs=1e-8)
    assert result.multipliers[0] == pytest.approx(4 / 3)


def test_entropy_on_the_simplex_is_never_evaluated_outside_for_long():
    problem = mk.Problem(
        PLANE, lambda p: TILT @ p + p @ anp.log(p), constraints=[Zero(lambda p: p.sum() - 1)]
    )
    gibbs = np.exp(-TILT) / np.exp(-TILT).sum()
    assert mk.solve(problem, x0=[5, 1e-3]).point == pytest.approx(gibbs, abs=1e-8)


def test_a_cost_with_its_own_subgradient():
    problem = mk.Problem(
        PLANE,
        lambda x: np.sum((x - TILT) ** 2),
        lambda x: 2 * (x - TILT),
        constraints=[Zero(lambda x: [x[0] - x[1]])],
    )
    assert mk.solve(problem, rng=0).point == pytest.approx([3.5, 3.5])


@pytest.mark.parametrize(
    ("manifold", "constraints"),
    [
        (PLANE, [Nonnegative(lambda x: 1e-8 * (x[0] - 1)), Nonnegative(lambda x: -1e5 * x[0])]),
        (PLANE, [Nonnegative(lambda x: 1 - atoms.norm(x)), Zero(lambda x: x[0] - 1.01)]),
        (PLANE, [Zero(lambda x: x @ x + 1)]),
        (mk.Sphere(2), [Nonnegative(lambda x: x - 0.8)]),
    ],
)
def test_constraints_that_cannot_be_met(manifold, constraints):
    with pytest.warns(mk.ConvergenceWarning, match="cannot be met"):
        result = mk.solve(mk.Problem(manifold, atoms.l1, constraints=constraints), rng=0)
    assert result.status is mk.Status.INFEASIBLE
    assert result.violation > 0
    assert not result.feasible


def test_an_infeasible_start_does_not_win_by_its_low_cost():
    # Near x = −1 the violation has a local minimum, and the cost is lower.
    wells = Nonnegative(lambda x: 0.3 * x - (x**2 - 1) ** 2)
    problem = mk.Problem(mk.Euclidean(1), lambda x: 0.01 * x[0], constraints=[wells])
    result = mk.solve(problem, x0=[-1], n_starts=8, rng=0)
    assert result.converged
    assert result.violation < 1e-9
    assert result.point[0] > 0
    assert min(run.cost for run in result.starts) < 0


def test_a_run_that_is_cut_short_says_that_it_is_infeasible():
    problem = mk.Problem(PLANE, atoms.l1, constraints=[Zero(lambda x: x - 100)])
    result = mk.solve(problem, x0=[0, 0], max_iter=1, warn=False)
    assert not result.converged
    assert not result.feasible
    assert result.violation == abs(result.point - 100).max()


@pytest.mark.parametrize("step", [mk.RSGM(), mk.LBFGS(), mk.SpaceDilation()], ids=repr)
@pytest.mark.parametrize("run", [mk.solve, mk.iterate])
def test_other_steps_refuse_constraints(step, run):
    with pytest.raises(ValueError, match="cannot handle constraints"):
        run(mk.Problem(PLANE, atoms.l1, constraints=[Zero(lambda x: x[0])]), step)


@pytest.mark.parametrize(
    ("constraint", "remedy"),
    [
        (lambda B: B, "mk.Nonnegative"),
        (Nonnegative(lambda B: B >= 0), "not a comparison"),
        (Nonnegative(lambda B: anp.log(-atoms.l21(B))), "Constraint 0 is NaN"),
        (Nonnegative(lambda B: B[0, 0]), "Constraint 0 depends on the basis"),
    ],
)
def test_bad_constraints(constraint, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy):
        mk.solve(mk.Problem(mk.Grassmann(4, 2), atoms.l21, constraints=[constraint]), rng=0)
