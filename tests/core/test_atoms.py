from functools import partial

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
import scipy.sparse
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

import manifoldkit as mk
from manifoldkit import atoms


def singular_values(x):
    return np.linalg.svd(x, compute_uv=False)


ATOMS = {
    "l1": (atoms.l1, lambda x: np.abs(x).sum()),
    "norm": (atoms.norm, np.linalg.norm),
    "l21": (atoms.l21, lambda x: np.linalg.norm(x, axis=1).sum()),
    "columns": (
        lambda x: anp.sum(atoms.norm(x, axis=0, keepdims=True)),
        lambda x: np.linalg.norm(x, axis=0).sum(),
    ),
    "nuclear": (atoms.nuclear, lambda x: singular_values(x).sum()),
    "spectral": (atoms.spectral, lambda x: singular_values(x)[0]),
    "max_norm": (atoms.max_norm, lambda x: np.abs(x).max()),
    "hinge": (atoms.hinge, lambda x: x.real[x.real > 0].sum()),
    "max": (atoms.max, lambda x: x.real.max()),
    "sum_largest": (partial(atoms.sum_largest, k=5), lambda x: np.sort(x.real, None)[-5:].sum()),
    "max_eigenvalue": (atoms.max_eigenvalue, lambda x: np.linalg.eigvalsh(x + x.conj().T)[-1] / 2),
    "huber": (partial(atoms.huber, width=0.7), lambda x: scipy.special.huber(0.7, abs(x)).sum()),
}
every_atom = pytest.mark.parametrize("name", ATOMS)
both_fields = pytest.mark.parametrize("unit", [0, 1j], ids=["real", "complex"])


def draw(seed, unit, count):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, count, 4, 4))
    return real + unit * imaginary


@every_atom
@both_fields
@given(seed=st.integers(0, 999))
def test_values_and_slopes(name, unit, seed):
    (atom, formula), (x, d) = ATOMS[name], draw(seed, unit, 2)
    assert atom(x) == pytest.approx(formula(x))
    slope = (formula(x + 1e-6 * d) - formula(x - 1e-6 * d)) / 2e-6
    assert np.sum(autograd.grad(atom)(x) * d).real == pytest.approx(slope, abs=1e-5)


@every_atom
@both_fields
@given(seed=st.integers(0, 999), kind=st.sampled_from(["zero", "ties", "zero rows", "identity"]))
def test_the_subgradient_inequality_holds_on_the_kinks(name, unit, seed, kind):
    atom, (x, *others) = ATOMS[name][0], draw(seed, unit, 6)
    x = {
        "zero": 0 * x,
        "ties": x.round(),
        "zero rows": x * [[1], [0], [1], [0]],
        "identity": np.eye(4) + 0 * x,
    }[kind]
    g = autograd.grad(atom)(x)
    for d in [*others, *(1e-3 * d for d in others), -x]:
        assert atom(x + d) >= atom(x) + np.sum(g * d).real - 1e-10


@pytest.mark.parametrize("name", sorted(set(ATOMS) - {"huber"}))
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units(name, scale):
    atom, (x,) = ATOMS[name][0], draw(0, 0, 1)
    assert atom(scale * x) / scale == pytest.approx(atom(x))
    assert autograd.grad(atom)(scale * x) == pytest.approx(autograd.grad(atom)(x))


@every_atom
def test_other_forms_of_input(name):
    atom, x = ATOMS[name][0], np.array([[-128, 3, 1], [4, 0, 100], [7, 7, 7]], dtype=np.int8)
    for form in (x, x.tolist(), x.astype(np.float32)):
        assert atom(form) == atom(x.astype(float))


def test_a_list_of_traced_numbers():
    assert autograd.grad(lambda x: atoms.max([x[0], 2 * x[1]]))(np.ones(2)) == pytest.approx([0, 2])


@pytest.mark.parametrize("name", ["norm", "l21", "huber"])
def test_second_derivatives(name):
    atom, (x, d) = ATOMS[name][0], draw(0, 0, 2)
    gradient = autograd.grad(atom)
    change = (gradient(x + 1e-6 * d) - gradient(x - 1e-6 * d)) / 2e-6
    assert autograd.hessian_vector_product(atom)(x, d) == pytest.approx(change, abs=1e-6)


@both_fields
def test_sparse_products(unit):
    A, x = draw(0, unit, 1)[0], np.arange(4.0)
    sparse = autograd.grad(lambda x: atoms.l1(atoms.matmul(scipy.sparse.csr_array(A), x)))(x)
    assert sparse == pytest.approx(autograd.grad(lambda x: anp.sum(anp.abs(A @ x)))(x))


@pytest.mark.parametrize(
    "call",
    [lambda: atoms.sum_largest([1, 2], 3), lambda: atoms.huber([1], 0), lambda: atoms.nuclear([1])],
)
def test_bad_arguments(call):
    with pytest.raises(ValueError, match="got"):
        call()


@pytest.mark.parametrize("name", sorted(set(ATOMS) - {"max", "sum_largest", "max_eigenvalue"}))
def test_zero_has_subgradient_zero(name):
    assert not autograd.grad(ATOMS[name][0])(np.zeros((3, 2))).any()


@pytest.mark.parametrize(
    "cost",
    [
        lambda X: (X / atoms.norm(X, axis=1, keepdims=True))[0, 1],
        lambda X: (X / atoms.norm(X, axis=0))[0, 1],
        lambda X: atoms.l21(X.reshape(2, 2, 3)),
        lambda X: atoms.l21(atoms.matmul(scipy.sparse.csr_array(np.tri(5, 4)), X)),
    ],
)
def test_gradients_match_finite_differences(cost):
    assert mk.diagnostics.check_subgradient(mk.Problem(mk.Stiefel(4, 3), cost), rng=0).passed
