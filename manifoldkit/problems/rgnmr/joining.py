"""Join pieces of a matrix that only a few entries tie together.

Each piece is fitted long before the ties are, and they then look like outliers. The piece
(U·G)·(V·G⁻ᵀ)ᵀ is the same for every G, and no small step leads from a wrong G to the right one.
But the ties are linear in G, so one robust regression finds it.
"""

import numpy as np

from .determinacy import Support
from .estimate import Estimate
from .low_rank import LowRank
from .regression import Regressions

_MAX_TIES = 500


def join(estimate: Estimate, support: Support, rng: np.random.Generator) -> LowRank | None:
    """The model with all that lies outside `support` turned to meet it, if ties are enough."""
    data, rank = estimate.data, estimate.model.rank
    rows, cols = data.pattern.rows.index, data.pattern.cols.index
    if support.rows.all() or support.cols.all():
        return None
    from_rows = ~support.rows[rows] & support.cols[cols]
    from_cols = support.rows[rows] & ~support.cols[cols]
    model, ties, known = estimate.model, from_rows, (support.rows, support.cols)
    if transposed := from_cols.sum() > from_rows.sum():
        model, ties, known, rows, cols = model.T, from_cols, known[::-1], cols, rows
    ties = rng.permutation(np.flatnonzero(ties))[:_MAX_TIES]
    if len(ties) <= rank**2 or rank > 10:
        return None

    U, V = model.left * np.sqrt(model.values), model.right * np.sqrt(model.values)
    products = np.einsum("er,es->ers", U[rows[ties]], V[cols[ties]]).reshape(1, len(ties), -1)
    wide = 1e3  # the prior's standard deviation: all but flat
    present = np.ones((1, len(ties)), bool)
    fit = Regressions(data.values[ties][None], wide * products, present, estimate.scale, present)
    draws = rng.random((30_000 // rank**2, rank**2))
    annealed = fit.reweighted(np.zeros((1, rank**2)), rounds=20, level=0.4)
    best = fit.choose(annealed, fit.reweighted(fit.best_subset_fit(draws), 3, level=0.1), 0.0)
    G = wide * best.reshape(rank, rank)
    if not np.linalg.cond(G) < 1e8:
        return None
    U[~known[0]] = U[~known[0]] @ G
    V[~known[1]] = V[~known[1]] @ np.linalg.inv(G).T
    return LowRank.of(V, U) if transposed else LowRank.of(U, V)
