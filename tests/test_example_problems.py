"""The short modules in problems/, against planted solutions and published values."""

import runpy

import compressed_modes
import low_rank_recovery
import numpy as np
import phase_retrieval
import pytest
import rotation_synchronization
import sparse_pca
import subspace_median
import template

import manifoldkit as mk


def assert_recovers(problem, truth, **options):
    result = mk.solve(problem, rng=99, **options)
    assert result.converged
    assert problem.distance(result.point, truth) < 1e-9


def test_template():
    X, truth = template.make_instance(1)
    assert_recovers(template.make_problem(X), truth)


def test_sparse_pca_finds_the_support():
    samples, truth = sparse_pca.make_instance(1, n_samples=1000)
    loadings = sparse_pca.sparse_pca(samples, 3, weight=1.4)[0].point
    assert np.array_equal(mk.symmetries.signed_permutation(loadings, truth) != 0, truth != 0)


# ManPG's objectives in table 1 of Wang and Yang's paper on ManPQN.
@pytest.mark.parametrize(
    ("n", "published"), [(64, 1.424), (128, 1.885), (256, 2.489), (512, 3.286)]
)
def test_compressed_modes_match_the_published_objectives(n, published):
    result = mk.solve(compressed_modes.make_problem(n), n_starts=3, rng=1)
    assert result.converged
    assert result.cost == pytest.approx(published, rel=1e-3)
    assert np.mean(result.point == 0) > 0.75


@pytest.mark.parametrize("index", [0, -1])
def test_a_median_of_subspaces_may_start_at_a_data_point(index):
    subspaces, truth = subspace_median.make_instance(1)
    assert_recovers(subspace_median.make_problem(subspaces), truth, x0=subspaces[index])


def test_rotation_synchronization():
    *measured, truth = rotation_synchronization.make_instance(1)
    start = rotation_synchronization.spectral_start(*measured)
    assert_recovers(rotation_synchronization.make_problem(*measured), truth, x0=start)


@pytest.mark.parametrize("step", [None, mk.MinibatchRSGM()])
def test_phase_retrieval(step):
    A, b, truth = phase_retrieval.make_instance(1)
    start = phase_retrieval.spectral_start(A, b)
    assert_recovers(phase_retrieval.make_problem(A, b), truth, step=step, x0=start)


def test_low_rank_recovery():
    M, truth = low_rank_recovery.make_instance(1)
    assert_recovers(low_rank_recovery.make_problem(M, 3), truth)


def test_a_script_saves_its_figure(tmp_path, monkeypatch, capsys):
    """One script stands for all: the build of the website runs each."""
    monkeypatch.setattr("sys.argv", ["template.py", "--save", str(tmp_path / "figure.png")])
    runpy.run_path(template.__file__, run_name="__main__")
    assert "Result: converged" in capsys.readouterr().out
    assert (tmp_path / "figure.png").stat().st_size > 10_000
