import numpy as np
import pytest
from skimage.data import brick
from sklearn.feature_extraction.image import extract_patches_2d

import manifoldkit as mk
from manifoldkit.problems import odl


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "model",
    [
        (70, None, 0.3),
        (30, 300, 0.3),
        (30, None, 0.7),
        (30, None, 0.05),
        (3, 50, 0.3),
        (2, 50, 0.3),
    ],
)
def test_exact_recovery(seed, model):
    planted = odl.random_instance(*model, rng=seed)
    fit = odl.learn_dictionary(planted.Y, rng=seed)
    assert fit.result.converged
    assert fit.exact
    assert planted.error(fit.dictionary) < 1e-9
    assert np.count_nonzero(fit.codes) == np.count_nonzero(planted.codes)
    np.testing.assert_allclose(fit.codes @ fit.dictionary.T, planted.Y, atol=1e-8)


def test_atoms_have_a_canonical_order_and_sign():
    Y = odl.random_instance(12, rng=0).Y
    fit = odl.learn_dictionary(Y, rng=1)
    np.testing.assert_allclose(fit.dictionary, odl.learn_dictionary(Y, rng=2).dictionary, atol=1e-9)
    assert (np.diff(abs(fit.codes).sum(axis=0)) <= 0).all()
    assert (fit.dictionary.max(axis=0) > -fit.dictionary.min(axis=0)).all()


@pytest.mark.parametrize(("noise", "bound"), [(0, 1e-9), (0.01, 0.02)])
def test_a_few_huge_samples_do_no_harm(noise, bound):
    planted = odl.random_instance(15, noise=noise, rng=0)
    huge = 1e8 * np.random.default_rng(1).normal(size=(10, 15))
    assert planted.error(odl.learn_dictionary(np.r_[planted.Y, huge], rng=0).dictionary) < bound


@pytest.mark.parametrize("seed", range(3))
def test_atoms_of_very_different_use(seed):
    planted = odl.random_instance(20, rng=seed)
    Y = planted.codes * np.geomspace(1, 0.01, 20) @ planted.dictionary.T
    assert planted.error(odl.learn_dictionary(Y, rng=0).dictionary) < 1e-8


@pytest.mark.parametrize("noise", [1e-7, 1e-6, 1e-4, 1e-2, 0.1])
def test_the_error_follows_the_noise(noise):
    planted = odl.random_instance(20, noise=noise, rng=0)
    fit = odl.learn_dictionary(planted.Y, rng=0)
    assert fit.result.converged
    assert planted.error(fit.dictionary) < 2 * noise
    assert noise < 1e-5 or not fit.exact


@pytest.mark.parametrize(("noise", "bound"), [(0, 1e-9), (1e-3, 0.003)])
def test_whitening_finds_a_dictionary_that_is_not_orthogonal(noise, bound):
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(10, 10)) + 3 * np.eye(10)
    atoms /= np.linalg.norm(atoms, axis=0)
    Y = odl.random_instance(10, 2000, rng=0).codes @ atoms.T + noise * rng.normal(size=(2000, 10))
    fit = odl.learn_dictionary(Y, rng=0, whiten=True)
    assert fit.result.converged
    assert odl.Instance(Y, atoms, Y).error(fit.dictionary) < bound
    np.testing.assert_allclose(fit.decode(fit.encode(Y)), Y, atol=1e-8)


def test_new_samples_are_coded_with_their_largest_terms():
    planted = odl.random_instance(6, rng=0)
    fit = odl.learn_dictionary(planted.Y, rng=0, n_nonzero=2)
    np.testing.assert_allclose(fit.codes, fit.encode(planted.Y, n_nonzero=2), atol=1e-14)
    codes = fit.encode(fit.decode([[1, -5, 0, 3, 2, 0]]), n_nonzero=2)
    np.testing.assert_allclose(codes, [[0, -5, 0, 3, 0, 0]])


def test_held_out_patches_need_fewer_terms_than_with_pca():
    train, test = (
        extract_patches_2d(half, (5, 5), max_patches=2000, random_state=0).reshape(-1, 25)
        for half in np.hsplit(brick() / 255, 2)
    )
    train, test = (patches - patches.mean(axis=1, keepdims=True) for patches in (train, test))
    fit = odl.learn_dictionary(train, rng=0)

    def left_out(basis):
        return np.sort((test @ basis) ** 2)[:, :-4].sum()

    assert fit.result.converged
    np.testing.assert_allclose(fit.dictionary.T @ fit.dictionary, np.eye(25), atol=1e-12)
    assert left_out(fit.dictionary) < 0.98 * left_out(np.linalg.eigh(train.T @ train)[1])


def press_ctrl_c(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("after", range(3))
def test_ctrl_c_in_any_stage_returns_a_dictionary(after):
    planted, calls = odl.random_instance(8, noise=0.01, rng=0), iter([bool] * after)
    with pytest.warns(mk.ConvergenceWarning, match="Interrupted") as caught:
        fit = odl.learn_dictionary(planted.Y, 0, callback=lambda _: next(calls, press_ctrl_c)(0))
    assert (len(caught), fit.result.status) == (1, mk.Status.INTERRUPTED)
    np.testing.assert_allclose(fit.decode(fit.codes), planted.Y, atol=1e-12)
    calls = iter(range(-after, 1))
    stopped = odl.learn_dictionary(planted.Y, 0, callback=lambda _: next(calls) == 0)
    np.testing.assert_array_equal(fit.dictionary, stopped.dictionary)


def test_the_clock_and_the_callback_end_the_whole_fit():
    Y, seen = odl.random_instance(8, noise=0.01, rng=0).Y, []
    with pytest.warns(mk.ConvergenceWarning, match="max_time"):
        assert odl.learn_dictionary(Y, max_time=0).result.status is mk.Status.MAX_TIME
    fit = odl.learn_dictionary(Y, 0, callback=lambda current: seen.append(current) or True)
    assert (fit.result.status, len(seen)) == (mk.Status.STOPPED, 1)


@pytest.mark.parametrize("whiten", [True, False])
@pytest.mark.parametrize("shape", [(1000, 2), (100, 8), (1000, 8)])
def test_gaussian_data_is_doubted(shape, whiten):
    with pytest.warns(mk.ConvergenceWarning, match="no sparser"):
        fit = odl.learn_dictionary(np.random.default_rng(0).normal(size=shape), 0, whiten=whiten)
    assert fit.result.status is mk.Status.DOUBTFUL


def test_too_few_noisy_samples_are_doubted():
    with pytest.warns(mk.ConvergenceWarning, match="30 samples are too few to determine 10 atoms"):
        fit = odl.learn_dictionary(odl.random_instance(10, 30, noise=0.01, rng=0).Y, rng=0)
    assert not fit.result.converged
