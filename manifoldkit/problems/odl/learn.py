"""Dictionary learning in one call."""

from typing import Any

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import Labels, as_matrix, check_count
from ...limits import require_memory
from ...solver.solve import solve
from ..samples import with_positive_peaks
from ..stages import Stages
from .coordinates import Coordinates
from .fit import DictionaryFit, sparsify
from .search import Search
from .zeros import ZERO


def learn_dictionary(
    Y: Any, rng: Seed = None, *, whiten: bool = False, n_nonzero: int | None = None
) -> DictionaryFit:
    """Find the orthogonal dictionary in which the rows of `Y` are sparsest.

    This minimizes ‖Y·B‖₁ over orthogonal B, with the samples scaled so that none dominates. If
    the codes are exactly sparse, the dictionary is exact to rounding. If they are noisy, the
    kinks of the norm are smoothed at the size of the noise. The data is not centred.

    Parameters
    ----------
    Y
        N × D, one sample a row.
    rng
        A seed or a `Generator`, for the start.
    whiten
        Whether to whiten first, which allows any invertible dictionary.
    n_nonzero
        Keep only this many of each sample's codes, the largest. The dictionary is the same.

    Returns
    -------
    DictionaryFit
        With `Y ≈ fit.codes @ fit.dictionary.T`.

    Examples
    --------
    >>> from manifoldkit.problems import odl
    >>> planted = odl.random_instance(n_features=10, rng=0)
    >>> fit = odl.learn_dictionary(planted.Y, rng=0)
    >>> fit.result.converged, planted.error(fit.dictionary) < 1e-9
    (True, True)
    """
    labels, Y = Labels.of(Y), as_matrix(Y, "Y")
    N, D = Y.shape
    if n_nonzero is not None:
        check_count(n_nonzero, "n_nonzero", 1, D)
    require_memory(8 * D * (5 * N + 40 * D), f"A dictionary of {D} atoms from {N} samples")
    generator, stages = np.random.default_rng(rng), Stages()
    coordinates = Coordinates.of(Y, whiten)
    search = Search(coordinates, stages)
    start = search.problem.initial_point(generator)
    with stages:
        result = search.run(start, whiten)
    if stages.interrupted:
        unmoved = solve(search.problem, x0=start, max_iter=0, verify=False)
        result = [unmoved, *stages.results.values()][-1]

    atoms = np.linalg.pinv(result.point).T if whiten else result.point
    dictionary = with_positive_peaks(coordinates.dictionary(atoms))
    analysis = np.linalg.inv(dictionary).T if whiten else dictionary
    exact = search.has_exact_zeros(result.point)
    zero_level = _zero_level(search, result.point) if exact else 1e-14
    codes = Y @ analysis
    order = np.argsort(-np.einsum("ij->j", np.abs(codes)), kind="stable")
    dictionary, analysis, codes = (M.take(order, axis=1) for M in (dictionary, analysis, codes))
    codes = labels.table(sparsify(codes, zero_level, n_nonzero), columns=False)
    result = stages.conclude(result, dictionary)
    return DictionaryFit(
        dictionary, codes, analysis, exact, zero_level, result, stages.results, labels
    )


def _zero_level(search: Search, B: Array) -> float:
    """Well above the codes that should be zero, which are as accurate as the data and B allow."""
    sizes = np.abs(search.problem.Y[:: max(search.N // 200, 1)] @ B)
    small = sizes[sizes < ZERO]
    return float(np.clip(100 * np.median(small), 1e-10, ZERO)) if small.size else 1e-10
