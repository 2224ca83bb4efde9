"""What `converged` means, what happens on numerical trouble, and the advice that is given."""

import pickle
from dataclasses import replace

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from pymanopt import manifolds as theirs

import manifoldkit as mk
from manifoldkit import atoms

SPACE = mk.Euclidean(3)


class Boastful(mk.AugmentedLagrangian):
    """Stops at once, with multipliers that make the gradient vanish but are no subgradients."""

    def init(self, problem, point):
        start = super().init(problem, point)
        return replace(start, finished=True, slopes={k: 0 * u for k, u in start.slopes.items()})

    def restart(self, problem, current):
        return None

    def judge(self, problem, last):
        return mk.Verdict(True, "Trust me.")


def test_a_step_cannot_vouch_for_itself():
    result = mk.solve(mk.Problem(SPACE, atoms.l1), Boastful(), [1, 2, 3], warn=False)
    assert result.status is mk.Status.STALLED
    assert result.residual > 0.1


def test_the_check_takes_no_more_evaluations_for_more_kinks():
    counts = []
    for n in (1_000, 30_000):
        result = mk.solve(mk.Problem(mk.Euclidean(n), lambda x: atoms.l1(x - 1)), rng=0)
        assert result.kinks[0].all()
        counts.append(result.n_evals - result.history["evaluations"][-1])
    assert counts[1] <= counts[0] < 20


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_penalty(seed):
    result = mk.solve(
        mk.Problem(SPACE, lambda x: x[0] + 100 * abs(x @ x - 1)), rng=seed, warn=False
    )
    assert result.point == pytest.approx([-1, 0, 0], abs=1e-3)


@pytest.mark.parametrize("absolute", [atoms.l1, abs], ids=["atom", "abs"])
def test_the_nonsmooth_rosenbrock_function(absolute):
    problem = mk.Problem(
        mk.Euclidean(2), lambda x: 100 * absolute(x[1] - x[0] ** 2) + (1 - x[0]) ** 2
    )
    assert mk.solve(problem, rng=0).point == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize("step", [None, mk.LBFGS(), mk.SpaceDilation()], ids=repr)
def test_steps_come_back_from_where_the_cost_is_not_defined(step):
    problem = mk.Problem(SPACE, lambda x: anp.sum(100 * x - anp.log(x)))
    assert mk.solve(problem, step, [1, 2, 3]).point == pytest.approx([0.01] * 3, rel=1e-5)


def test_a_step_that_leaves_the_domain_keeps_the_best_point():
    problem = mk.Problem(SPACE, lambda x: anp.sum(anp.sqrt(x)))
    with pytest.warns(mk.ConvergenceWarning, match="not finite"):
        result = mk.solve(problem, mk.RSGM(mk.Constant(0.4)), [1, 2, 3])
    assert result.cost == result.history["cost"].min() < problem.cost(np.array([1.0, 2, 3]))


def test_an_infimum_on_the_boundary():
    target = np.diag([2.0, 1.0, -3.0])
    problem = mk.Problem(mk.SPD(3), lambda X: atoms.norm(X - target))
    assert mk.solve(problem, rng=0, max_iter=300, warn=False).cost == pytest.approx(3, rel=1e-3)


@pytest.mark.parametrize(
    "problem",
    [
        mk.Problem(SPACE, lambda x: x[0]),
        mk.Problem(SPACE, lambda x: 2 * x[0] + atoms.l1(x)),
        mk.Problem(SPACE, lambda x: x[0], constraints=[mk.Nonnegative(lambda x: x[1])]),
        mk.Problem(theirs.FixedRankEmbedded(2, 3, 2), lambda u, s, vt: anp.trace((u * s) @ vt)),
    ],
)
def test_an_unbounded_cost_is_an_error(problem):
    with pytest.raises(ValueError, match="no lower bound"):
        mk.solve(problem, rng=0)


@pytest.mark.parametrize(
    "cost",
    [
        lambda x: atoms.l1(anp.floor(x) - 5),
        lambda x: anp.sum(anp.minimum(abs(x - 50), 1)),
        lambda x: atoms.l1(x - 50) - atoms.hinge(abs(x - 50) - 1),
    ],
)
def test_a_plateau_is_not_converged(cost):
    with pytest.warns(mk.ConvergenceWarning, match="flat"):
        assert not mk.solve(mk.Problem(SPACE, cost), rng=0).converged


def test_a_flat_set_of_minimizers_is_converged():
    result = mk.solve(mk.Problem(SPACE, lambda x: atoms.hinge(abs(x) - 1)), x0=[5, 0, -7])
    assert result.cost <= 1e-12


def assigning(x):
    parts = anp.zeros(3)
    parts[0] = abs(x[0])
    return anp.sum(parts)


@pytest.mark.parametrize(
    ("cost", "remedy"),
    [
        (assigning, "may not assign"),
        (anp.median, "minimize mk.atoms.l1"),
        (lambda x: anp.linalg.norm(x, np.inf), "max_norm"),
    ],
)
def test_each_mistake_has_its_own_remedy(cost, remedy):
    with pytest.raises(TypeError, match=remedy):
        mk.solve(mk.Problem(mk.Sphere(3), cost), rng=0)


def test_a_failed_run_names_the_atom_that_would_help():
    result = mk.solve(mk.Problem(mk.Sphere(9), anp.max), rng=0, max_iter=5, warn=False)
    assert "mk.atoms.max" in result.message
    assert "beta" not in result.message


def test_a_users_gradient_gets_a_plain_tuple():
    def cost(parts):
        return atoms.l1(parts[0] - parts[1])

    product = mk.Product([mk.Sphere(3), mk.Euclidean(1)])
    assert mk.solve(mk.Problem(product, cost, autograd.grad(cost)), rng=0).cost < 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_a_cost_in_single_precision_is_not_called_wrong(seed):
    A = np.random.default_rng(seed).normal(size=(900, 300)).astype(np.float32)

    def cost(x):
        z = A @ x.astype(np.float32)
        return float(abs(z).sum()), np.sign(z) @ A

    problem = mk.Problem(mk.Sphere(300), cost, True)
    history = mk.solve(problem, rng=seed, max_iter=3, warn=False).history
    assert history["cost"][-1] < history["cost"][0]


def test_starts_in_other_processes_give_the_serial_result():
    positive = mk.Nonnegative(lambda x: x[0])
    problem = mk.Problem(mk.Sphere(4), lambda x: atoms.l1(x - 0.3), constraints=[positive])
    serial, parallel = (mk.solve(problem, n_starts=3, n_jobs=n, rng=0) for n in (1, 2))
    assert [run.cost for run in parallel.starts] == [run.cost for run in serial.starts]
    assert np.array_equal(parallel.point, serial.point)
    assert parallel.n_evals == serial.n_evals


@pytest.mark.parametrize("manifold", [SPACE, mk.Sphere(3)], ids=str)
def test_a_result_pickles_though_its_cost_does_not(manifold):
    result = mk.solve(mk.Problem(manifold, lambda x: atoms.l1(x) - x[0] / 2), rng=0)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).kinks[0], result.kinks[0])


def test_a_relay_passes_on_the_seed():
    samples = np.random.default_rng(0).normal(size=(200, 5))
    problem = mk.FiniteSum(mk.Sphere(5), lambda b, batch: atoms.l1(batch @ b), samples)
    step = mk.steps.Relay([mk.MinibatchRSGM(), mk.SpaceDilation()], [5])
    first, second = (mk.solve(problem, step, rng=0, max_iter=3, warn=False) for _ in range(2))
    assert first.cost == second.cost


def test_the_history_has_seconds_and_evaluations():
    result = mk.solve(mk.Problem(SPACE, atoms.l1), rng=0)
    for name, total in ("seconds", result.time), ("evaluations", result.n_evals):
        assert np.all(np.diff(result.history[name]) >= 0)
        assert 0 < result.history[name][-1] <= total


def test_kinks_that_a_step_cannot_see_are_judged_by_the_problem():
    problem = mk.CompositeProblem(mk.Sphere(3), lambda x: x @ [-3.0, 0.5, 0], mk.L1(1))
    result = mk.solve(problem, mk.AugmentedLagrangian(), [1, 0, 0], max_iter=20)
    assert result.cost == pytest.approx(-2)
