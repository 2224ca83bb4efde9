import autograd
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import manifoldkit as mk
from manifoldkit import atoms

CONVEX = [
    atoms.l1,
    atoms.l21,
    atoms.norm,
    atoms.nuclear,
    atoms.spectral,
    atoms.max_norm,
    atoms.hinge,
]
# Small whole numbers land on every kind of kink: zeros, ties, and repeated singular values.
kinky = arrays(float, (3, 2), elements=st.integers(-1, 1))


def test_values():
    X = np.array([[3.0, -4], [0, 0], [4, 3]])
    assert [atom(X) for atom in CONVEX] == pytest.approx([14, 10, 50**0.5, 10, 5, 4, 10])
    assert atoms.l21(X[0]) == 7
    assert atoms.l1(np.int8([-128, -128])) == 256


@pytest.mark.parametrize("atom", CONVEX)
@given(x=kinky, y=arrays(float, (3, 2), elements=st.floats(-3, 3)))
def test_subgradient_inequality_holds_on_the_kinks(atom, x, y):
    g = autograd.grad(atom)(x)
    assert np.vdot(g, x) == pytest.approx(atom(x))
    assert atom(y) >= atom(x) + np.vdot(g, y - x) - 1e-12


@pytest.mark.parametrize("atom", CONVEX)
def test_zero_has_subgradient_zero(atom):
    assert not autograd.grad(atom)(np.zeros((3, 2))).any()


@pytest.mark.parametrize(
    "cost",
    [
        *CONVEX,
        lambda X: (X / atoms.norm(X, axis=1, keepdims=True))[0, 1],
        lambda X: (X / atoms.norm(X, axis=0))[0, 1],
        lambda X: atoms.l21(X.reshape(2, 2, 3)),
        lambda X: atoms.l21(atoms.matmul(scipy.sparse.csr_array(np.tri(5, 4)), X)),
    ],
)
def test_gradients_match_finite_differences(cost):
    assert mk.diagnostics.check_subgradient(mk.Problem(mk.Stiefel(4, 3), cost), rng=0).passed


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_norms_survive_extreme_units(scale):
    value, gradient = autograd.value_and_grad(atoms.l21)(scale * np.array([[3.0, 4], [0, 0]]))
    assert value / scale == pytest.approx(5)
    assert gradient == pytest.approx(np.array([[0.6, 0.8], [0, 0]]))
