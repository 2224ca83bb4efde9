"""The loop: its history, its budgets, its statuses and its starts."""

import itertools
import time
import warnings

import autograd.numpy as anp
import numpy as np
import pytest

import manifoldkit as mk
from benchmarks.suite import make_case

CASE = make_case("DPCP, codimension 5", 0)


def test_a_budget_of_five_gives_the_start_and_five_steps_and_one_warning():
    with pytest.warns(mk.ConvergenceWarning, match="max_iter=5") as caught:
        result = mk.solve(CASE.problem, x0=CASE.start, max_iter=5, record={"error": CASE.error})
    assert [warning.filename for warning in caught] == [__file__]
    assert (result.status, result.converged, result.n_iter) == (mk.Status.MAX_ITER, False, 5)
    assert {len(column) for column in result.history.values()} == {6}
    assert result.history["error"][0] == CASE.error(CASE.start)
    assert result.history.to_frame().shape == (6, len(result.history))
    assert result.cost == result.history["cost"].min() == CASE.problem.cost(result.point)


def test_iterate_is_the_same_loop():
    costs = [it.cost for it in itertools.islice(mk.iterate(CASE.problem, mk.RSGM(), CASE.start), 9)]
    result = mk.solve(CASE.problem, mk.RSGM(), CASE.start, max_iter=8, warn=False)
    assert costs == list(result.history["cost"])


def test_evaluations_are_counted_truly():
    calls = []
    problem = mk.Problem(CASE.manifold, lambda B: calls.append(1) or CASE.cost(B))
    assert mk.solve(problem, x0=CASE.start).n_evals == len(calls) < 800


def test_a_cost_may_return_its_subgradient_too():
    paired = mk.Problem(CASE.manifold, CASE.problem.cost_and_gradient, subgradient=True)
    assert CASE.error(mk.solve(paired, x0=CASE.start).point) < 1e-9
    with pytest.raises(TypeError, match="must return"):
        mk.solve(mk.Problem(CASE.manifold, CASE.cost, subgradient=True))


def test_callback_stops_without_a_warning():
    seen = []
    result = mk.solve(CASE.problem, callback=lambda it: seen.append(it) or len(seen) == 3, rng=0)
    assert (result.status, result.n_iter) == (mk.Status.STOPPED, 3)


def test_time_limit():
    with pytest.warns(mk.ConvergenceWarning, match="max_time"):
        result = mk.solve(CASE.problem, max_time=0.01, callback=lambda _: time.sleep(0.01), rng=0)
    assert result.status is mk.Status.MAX_TIME


def test_ctrl_c_keeps_the_best_point_and_skips_the_other_starts():
    calls = itertools.count()

    def cost(B):
        if next(calls) == 40:
            raise KeyboardInterrupt
        return CASE.cost(B)

    with pytest.warns(mk.ConvergenceWarning, match="Interrupted"):
        result = mk.solve(mk.Problem(CASE.manifold, cost), n_starts=3, rng=0)
    assert (result.status, next(calls)) == (mk.Status.INTERRUPTED, 41)
    assert CASE.cost(result.point) == result.history["cost"].min() < result.history["cost"][0]


def test_an_unverified_run_is_never_called_converged():
    assert mk.solve(CASE.problem, x0=CASE.start, verify=False).status is mk.Status.UNCHECKED


def test_progress_bar(capsys):
    mk.solve(CASE.problem, x0=CASE.start)
    assert capsys.readouterr() == ("", "")
    mk.solve(CASE.problem, x0=CASE.start, progress=True)
    assert "it/s" in capsys.readouterr().err


def test_same_seed_same_result_and_inputs_are_left_alone():
    start = CASE.start.copy()
    start.flags.writeable = False
    first, second = (mk.solve(CASE.problem, x0=start, n_starts=2, rng=4) for _ in range(2))
    assert np.array_equal(first.starts[1].point, second.starts[1].point)
    assert np.array_equal(start, CASE.start)


@pytest.mark.parametrize("sign", [1, -1])
def test_both_components_of_the_orthogonal_group_are_searched(sign):
    target = mk.Rotations(4).random_point(9) * [1, 1, 1, sign]
    result = mk.solve(mk.Problem(mk.Stiefel(4, 4), lambda X: mk.atoms.l1(X - target)), rng=0)
    assert result.converged
    assert result.point == pytest.approx(target, abs=1e-9)


def test_several_starts_find_the_lower_minimum():
    problem = mk.Problem(mk.Sphere(3), lambda x: mk.atoms.l1(x * [1, 2, 3]))
    assert mk.solve(problem, x0=[0, 0, 1]).cost <= 3
    result = mk.solve(problem, x0=[0, 0, 1], n_starts=8, rng=0)
    assert (result.cost, len(result.starts)) == (pytest.approx(1), 8)


@pytest.mark.parametrize("step", [None, mk.RSGM()])
def test_a_manifold_that_is_one_point(step):
    result = mk.solve(mk.Problem(mk.Grassmann(3, 3), mk.atoms.l21), step, rng=0)
    assert (result.converged, result.n_iter, result.cost) == (True, 0, pytest.approx(3))


def test_a_users_own_step_and_manifold():
    class Ring(mk.Manifold):
        def nearest(self, ambient):
            return 2 * ambient / np.linalg.norm(ambient)

        def projection(self, point, vector):
            return vector - point * (point @ vector) / 4

    class GradientDescent:
        def init(self, problem, point):
            cost, gradient = problem.evaluate(point)
            return mk.Iterate(point, cost, np.linalg.norm(gradient), gradient)

        def update(self, problem, current, k):
            return self.init(
                problem, problem.manifold.retraction(current.point, -0.2 * current.state)
            )

    result = mk.solve(
        mk.Problem(Ring("Ring", 1, (2,)), lambda x: x @ [3, 4]), GradientDescent(), rng=0
    )
    assert result.converged
    assert result.point == pytest.approx([-1.2, -1.6])


def test_reports_keep_text_as_text():
    manifold = mk.Sphere(3)
    manifold._name = "<b>mine</b>"
    assert "<b>" not in mk.diagnostics.check_manifold(manifold)._repr_html_()


X = np.random.default_rng(0).normal(size=(40, 6))


@pytest.mark.parametrize(
    ("manifold", "cost", "subgradient", "remedy"),
    [
        (mk.Grassmann(6, 2), lambda B: mk.atoms.l1(X @ B), None, "not rotation invariant.*Stiefel"),
        (mk.Grassmann(6, 1), lambda B: anp.sum(X @ B), None, "not rotation invariant"),
        (mk.Sphere(6), lambda b: X @ b, None, r"scalar, but returned shape \(40,\)"),
        (mk.Sphere(6), lambda b: None, None, "real scalar"),
        (mk.Sphere(6), lambda b: np.linalg.norm(X @ b), None, "autograd.numpy"),
        (mk.Sphere(6), lambda b: np.abs(np.dot(X, b)).sum(), None, "autograd.numpy"),
        (mk.Sphere(6), lambda b: float(b[0]), None, "autograd.numpy"),
        (mk.Sphere(6), lambda b: anp.sum(b) * np.nan, None, "cost returned NaN"),
        (mk.Sphere(6), lambda b: anp.linalg.norm(0 * b), None, "subgradient has NaN.*atoms"),
        (mk.Sphere(6), lambda b: mk.atoms.l1(X @ b), lambda b: -X.T @ np.sign(X @ b), "is wrong"),
        (mk.Sphere(6), lambda b: mk.atoms.l1(X @ b), lambda b: 0 * b, "is wrong"),
        (mk.Sphere(6), lambda b: mk.atoms.l1(X @ b), lambda b: X @ b, r"has shape \(40,\)"),
        (
            mk.Stiefel(6, 2),
            lambda B: anp.sum(anp.linalg.norm(X @ B, axis=1, keepdims=True)),
            None,
            "keepdims",
        ),
        (mk.Euclidean(2), lambda x: x[0], None, "no lower bound"),
    ],
)
def test_mistakes_are_caught_with_the_remedy(manifold, cost, subgradient, remedy):
    with (
        pytest.raises((ValueError, TypeError), match=remedy),
        warnings.catch_warnings(action="ignore"),
    ):
        mk.solve(mk.Problem(manifold, cost, subgradient), rng=0)


def test_an_error_of_the_cost_itself_is_not_blamed_on_autograd():
    with pytest.raises(ValueError, match="mismatch"):
        mk.solve(mk.Problem(mk.Sphere(5), lambda b: mk.atoms.l1(X @ b)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x0": np.ones((30, 5))}, r"x0 is not on Grassmann\(30, 5\)"),
        ({"step": mk.RSGM}, "step must be"),
        ({"step": mk.Geometric(0.1, 0.9)}, "step must be"),
        ({"step": mk.ProximalGradient()}, "CompositeProblem"),
        ({"step": mk.MinibatchRSGM()}, "FiniteSum"),
        ({"max_iter": -1}, "max_iter"),
        ({"tol": np.nan}, "tol"),
        ({"record": {"cost": len}}, "another name"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        mk.solve(CASE.problem, **options)
