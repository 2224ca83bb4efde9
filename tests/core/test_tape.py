"""The tape's gradients against autograd's, and the stand-ins against their definition."""

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manifoldkit as mk
from manifoldkit import atoms
from manifoldkit.objectives.lagrangian import Lagrangian, Smoothing
from manifoldkit.objectives.trace import Trace

seeds = st.integers(0, 2**32 - 1)
ROWS = np.random.default_rng(0).integers(-6, 6, 400)
COSTS = {
    "products": lambda X, A: anp.sum((A @ X) ** 2) + anp.sum(X.T @ X) + X[0] @ A[:4, :4] @ X[1],
    "dot": lambda X, A: anp.dot(X[:, 0], anp.dot(A, X[:, 1])) + anp.sum(anp.dot(2.0, X)),
    "broadcasts": lambda X, A: anp.sum((X[:, :1] * X[0] - X[..., None, 2] + 3) ** 2),
    "stacks": lambda X, A: anp.sum((A.reshape(4, 3, 3) @ X.reshape(4, 3, 2)) ** 3),
    "slices": lambda X, A: anp.sum((X[1:] - X[:-1]) ** 2) + anp.sum(X[::2, 1] * X[1::2, 0]),
    "gathered rows": lambda X, A: anp.sum(X[ROWS] * X[ROWS[::-1]]),
    "gathered entries": lambda X, A: anp.sum(X[ROWS, ROWS % 4] ** 2),
    "masks": lambda X, A: anp.sum(X[A[:, :4] > 0] ** 2),
    "shapes": lambda X, A: anp.reshape(X, (4, 6), order="F")[1] @ anp.ravel(-X.T)[:6],
    "spectra": lambda X, A: anp.sum(anp.linalg.eigh(X.T @ X)[0] ** 2),
    "atoms": lambda X, A: atoms.max(atoms.norm(A @ X, axis=1)) * anp.log(1 + atoms.l1(X)),
}


@pytest.mark.parametrize("name", COSTS)
@given(seed=seeds)
def test_the_gradient_is_autograds(name, seed):
    rng = np.random.default_rng(seed)
    X, A = rng.normal(size=(6, 4)), rng.normal(size=(6, 6))
    problem = mk.Problem(mk.Euclidean(6, 4), lambda X: COSTS[name](X, A))
    assert problem.subgradient(X) == pytest.approx(autograd.grad(COSTS[name])(X, A), abs=1e-9)


@pytest.mark.parametrize(
    ("form", "shape"),
    [
        (lambda x, S: -x @ S @ x, (300,)),
        (lambda x, S: anp.dot(x, anp.dot(S, x)), (300,)),
        (lambda X, S: anp.sum(X * (S @ X)), (300, 2)),
        (lambda X, S: anp.trace(X.T @ S @ X), (300, 2)),
    ],
)
def test_a_quadratic_form_is_right_whether_or_not_its_matrix_is_symmetric(form, shape):
    rng = np.random.default_rng(0)
    S, x = rng.normal(size=(300, 300)), rng.normal(size=shape)
    S += S.T.copy()
    problem = mk.Problem(mk.Euclidean(*shape), lambda x: form(x, S))
    for _ in range(2):
        assert problem.subgradient(x) == pytest.approx(autograd.grad(form)(x, S), abs=1e-9)
        S[3, 7] += 1e-3  # in place, after the matrix was seen to be symmetric


def smoothed(cost, x, y, width):
    trace = Trace(mk.Problem(mk.Euclidean(len(x)), cost), x)
    [(key, operation)] = trace.atoms.items()
    return Lagrangian(trace, {key: Smoothing(operation.atom.project(y), width, 1.0)})


@given(seed=seeds, width=st.floats(0.01, 10))
def test_l1_with_a_zero_multiplier_is_hubers_loss(seed, width):
    x = np.random.default_rng(seed).normal(size=9)
    assert smoothed(atoms.l1, x, 0 * x, width).value == pytest.approx(atoms.huber(x, width) / width)


SMOOTHED = [
    atoms.l1,
    atoms.norm,
    atoms.max,
    atoms.hinge,
    atoms.max_norm,
    lambda x: atoms.sum_largest(x, 3),
    lambda x: atoms.huber(x, 0.5),
    lambda x: anp.exp(atoms.l1(x) / 9),
]


@pytest.mark.parametrize("cost", SMOOTHED)
@given(seed=seeds)
def test_a_stand_in_is_smooth_and_below_its_atom(cost, seed):
    x, y, move = np.random.default_rng(seed).normal(size=(3, 9))
    here, ahead, behind = (smoothed(cost, x + t * move, y, 0.7) for t in (0, 1e-7, -1e-7))
    assert here.value <= cost(x) + 1e-12
    assert (ahead.value - behind.value) / 2e-7 == pytest.approx(here.gradient @ move, abs=1e-5)


@pytest.mark.parametrize("cost", SMOOTHED)
@given(seed=seeds)
def test_a_stand_in_is_exact_at_a_subgradient(cost, seed):
    x = np.random.default_rng(seed).normal(size=9)
    [operation] = Trace(mk.Problem(mk.Euclidean(9), cost), x).atoms.values()
    assert smoothed(cost, x, operation.atom.slope(x), 0.7).value == pytest.approx(cost(x))
