"""Samples as sensors and tables give them: shifted, rounded, filled in, or of yes and no."""

import numpy as np
import pytest

import manifoldkit as mk
from manifoldkit.problems import odl


def planted(seed, whiten=False, sparsity=0.2):
    """2,000 samples of 20 atoms, which are orthogonal unless they are meant for whitening."""
    instance = odl.random_instance(20, 2000, sparsity, rng=seed)
    if not whiten:
        return instance
    atoms = np.random.default_rng(seed + 100).normal(size=(20, 20))
    atoms /= np.linalg.norm(atoms, axis=0)
    return odl.Instance(instance.codes @ atoms.T, atoms, instance.codes)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("size", [1e-4, 0.1, 1e4])
def test_an_offset_is_found_and_the_codes_still_reproduce_the_samples(size, whiten):
    truth, offset = planted(0, whiten), size * np.random.default_rng(1).normal(size=20)
    Y = truth.Y + offset
    fit = odl.learn_dictionary(Y, rng=0, whiten=whiten)
    assert fit.result.converged
    assert fit.exact
    assert truth.error(fit.dictionary) < 1e-9
    np.testing.assert_allclose(fit.offset, offset, atol=1e-8)
    np.testing.assert_allclose(fit.codes @ fit.dictionary.T, Y, atol=1e-7)
    assert np.count_nonzero(fit.encode(Y - fit.offset)) == np.count_nonzero(truth.codes)


@pytest.mark.parametrize("whiten", [False, True])
def test_the_atoms_of_noisy_samples_do_not_depend_on_an_offset(whiten):
    Y = odl.random_instance(10, 1000, noise=0.1, rng=0).Y
    plain, shifted = (odl.learn_dictionary(Y + b, 0, whiten=whiten) for b in (0, np.arange(10) * 9))
    np.testing.assert_allclose(shifted.dictionary, plain.dictionary, atol=1e-5)
    np.testing.assert_allclose(shifted.offset - plain.offset, np.arange(10) * 9, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_whitening_is_exact_for_any_invertible_dictionary(seed):
    truth = planted(seed, whiten=True)
    fit = odl.learn_dictionary(truth.Y, rng=seed, whiten=True)
    assert fit.result.converged
    assert truth.error(fit.dictionary) < 1e-9


def test_whitening_takes_columns_in_any_units():
    truth, units = planted(0, whiten=True), np.geomspace(1e-6, 1e6, 20)
    fit = odl.learn_dictionary(truth.Y * units, rng=0, whiten=True)
    atoms = fit.dictionary / units[:, None]
    assert fit.result.converged
    assert truth.error(atoms / np.linalg.norm(atoms, axis=0)) < 1e-8


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("one_sided", [np.abs, lambda codes: codes != 0], ids=["sizes", "yes/no"])
def test_codes_of_one_sign(one_sided, whiten):
    truth = planted(0, whiten, sparsity=0.25)
    fit = odl.learn_dictionary(one_sided(truth.codes) @ truth.dictionary.T + 5, 0, whiten=whiten)
    assert fit.result.converged
    assert truth.error(fit.dictionary) < 1e-9


def test_yes_no_columns_and_constant_ones_are_their_own_atoms():
    truth, rng = planted(0), np.random.default_rng(1)
    fit = odl.learn_dictionary(np.c_[truth.Y, rng.random((2000, 2)) < 0.3, np.ones(2000)], rng=0)
    atoms = np.eye(23)
    atoms[:20, :20] = truth.dictionary
    assert fit.result.converged
    assert odl.Instance(None, atoms, None).error(fit.dictionary) < 1e-9


def test_several_yes_no_atoms_among_others():
    truth, answers = planted(0), np.random.default_rng(1).random((2000, 4)) < 0.3
    fit = odl.learn_dictionary(np.c_[truth.codes[:, 4:], answers] @ truth.dictionary.T, rng=0)
    assert fit.result.converged
    assert truth.error(fit.dictionary) < 1e-9


@pytest.mark.parametrize("fill", [-9999, 0, 1e30, 100 + np.arange(20)])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.7 * np.eye(20)[3]], ids=["few", "many", "column"])
def test_samples_with_a_fill_value_are_left_out(share, fill):
    truth, missing = planted(0), np.random.default_rng(1).random((2000, 20)) < share
    fit = odl.learn_dictionary(np.where(missing, fill, truth.Y + 15), rng=0)
    assert fit.result.converged
    assert fit.n_left_out == missing.any(axis=1).sum()
    assert truth.error(fit.dictionary) < 1e-9


def test_a_fill_value_in_nearly_every_sample_is_doubted():
    missing = np.random.default_rng(1).random((2000, 20)) < 0.25
    with pytest.warns(mk.ConvergenceWarning, match="fill value"):
        fit = odl.learn_dictionary(np.where(missing, -9999, planted(0).Y), rng=0)
    assert not fit.result.converged


def test_whitening_doubts_a_direction_that_is_lost_in_the_noise():
    truth, rng = planted(0), np.random.default_rng(1)
    Y = truth.Y * np.r_[np.ones(19), 1e-5] + 1e-3 * rng.normal(size=(2000, 20))
    with pytest.warns(mk.ConvergenceWarning, match="1 of the 20 atoms"):
        odl.learn_dictionary(Y, rng=0, whiten=True)


@pytest.mark.parametrize(
    "used",
    [
        lambda rng: (np.arange(20_000)[:, None] + np.arange(10)) % 2,
        lambda rng: rng.random((20_000, 10)) < np.r_[np.ones(7), np.full(3, 0.005)],
        lambda rng: rng.random((20_000, 1)) < 0.02,
    ],
    ids=["atoms take turns", "some atoms are rare", "most samples are silent"],
)
def test_no_atom_is_missed_by_working_on_part_of_the_samples(used):
    truth = odl.random_instance(10, 20_000, rng=0)
    Y = truth.codes * used(np.random.default_rng(1)) @ truth.dictionary.T
    fit = odl.learn_dictionary(Y, rng=0)
    assert fit.result.converged
    assert fit.result.n_evals < 100
    assert truth.error(fit.dictionary) < 1e-9


@pytest.mark.parametrize("rounding", [lambda Y: Y.round(1), lambda Y: 1e3 / (1e3 / Y).round()])
def test_rounding_is_noise(rounding):
    """Even rounding, and that of a depth from a whole disparity. Both are about 0.03."""
    truth = planted(0)
    fit = odl.learn_dictionary(rounding(truth.Y + 10), rng=0)
    assert fit.result.converged
    assert not fit.exact
    assert truth.error(fit.dictionary) < 0.04


def test_one_atom_may_be_in_every_sample():
    truth = planted(0)
    level = np.random.default_rng(1).normal(3, 1, size=(2000, 1))
    fit = odl.learn_dictionary(truth.Y + level * truth.dictionary[:, 0], rng=0)
    assert fit.result.converged
    assert truth.error(fit.dictionary) < 1e-8


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(("count", "noise"), [(2, 0), (2, 0.05), (4, 0)])
def test_mixtures_of_even_yes_no_codes_are_doubted(count, noise, whiten):
    truth, rng = planted(0), np.random.default_rng(1)
    codes = np.c_[truth.codes[:, count:], rng.random((2000, count)) < 0.5]
    Y = rng.normal(codes @ truth.dictionary.T, noise)
    with pytest.warns(mk.ConvergenceWarning, match="may be mixtures|no sparser"):
        assert odl.learn_dictionary(Y, rng=0, whiten=whiten).result.status is mk.Status.DOUBTFUL


@pytest.mark.filterwarnings("ignore::manifoldkit.ConvergenceWarning")
@pytest.mark.parametrize("size", [(10, 20, 0.1), (10, 30, 0.3), (20, 40, 0.2)])
def test_with_few_samples_only_the_right_dictionary_is_converged(size):
    truths = [odl.random_instance(*size, rng=seed) for seed in range(8)]
    fits = [odl.learn_dictionary(truth.Y, rng=seed + 7) for seed, truth in enumerate(truths)]
    is_right = np.array([truth.error(fit.dictionary) < 1e-6 for truth, fit in zip(truths, fits)])
    assert any(fit.exact and not right for fit, right in zip(fits, is_right))
    assert is_right[[fit.result.converged for fit in fits]].all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [0, 0.03])
def test_yes_no_codes_of_unequal_sizes(seed, noise):
    truth, rng = planted(seed, sparsity=0.33), np.random.default_rng(seed)
    codes = (truth.codes != 0) * np.geomspace(1, 0.4, 20)
    fit = odl.learn_dictionary(rng.normal(codes @ truth.dictionary.T, noise), rng=seed)
    assert fit.result.converged
    assert truth.error(fit.dictionary) < 3 * noise + 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_noisy_codes_of_plus_and_minus_one_are_not_left_mixed(seed):
    truth, rng = planted(seed, sparsity=0.32), np.random.default_rng(seed)
    codes = np.sign(truth.codes) * np.geomspace(1, 0.4, 20)
    fit = odl.learn_dictionary(rng.normal(codes @ truth.dictionary.T, 0.02), rng=seed)
    assert truth.error(fit.dictionary) < 0.1


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize(("columns", "code", "bias"), [(slice(None), -1, 0), (slice(1), 0, 3)])
def test_fill_values_near_the_samples_are_left_out(noise, columns, code, bias):
    truth, rng = planted(0), np.random.default_rng(1)
    Y, missing = rng.normal(truth.Y + bias, noise), rng.random(2000) < 0.4
    Y[missing, columns] = code
    fit = odl.learn_dictionary(Y, rng=0)
    assert fit.n_left_out == missing.sum()
    assert truth.error(fit.dictionary) < 2 * noise + 1e-9


def test_a_fill_value_amid_the_samples_is_doubted():
    rng = np.random.default_rng(1)
    Y = rng.normal(planted(0).Y, 0.02)
    Y[rng.random(2000) < 0.4, 3] = 0
    with pytest.warns(mk.ConvergenceWarning, match="Column 3 often holds 0"):
        odl.learn_dictionary(Y, rng=0)
