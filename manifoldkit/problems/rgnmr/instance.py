"""Random instances of the poster's model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import check_count, check_positive
from ..._utils.linalg import norm
from ...limits import require_memory
from ...manifolds import LowRankFactors


@dataclass(frozen=True, eq=False)
class Instance:
    """Observations of the matrix U·Vᵀ.

    Attributes
    ----------
    observed
        The entries, as a sparse COO array sorted by row.
    corrupted
        One flag for each stored entry.
    U, V
        The true factors.
    """

    observed: Any
    corrupted: Array
    U: Array
    V: Array

    @property
    def n_outliers(self) -> int:
        """The number of corrupted entries, k*."""
        return int(self.corrupted.sum())

    def error(self, U: Array, V: Array) -> float:
        """The rel-RMSE of U·Vᵀ over the whole matrix; infinite if any of it is NaN."""
        U, V = np.asarray(U), np.asarray(V)
        if not (np.isfinite(U).all() and np.isfinite(V).all()):
            return np.inf
        manifold = LowRankFactors(len(self.U), *self.V.shape)
        return float(manifold.dist((U, V), (self.U, self.V))) / norm(self.U)

    def to_dense(self) -> Array:
        """The observations as an array, with NaN for the missing entries."""
        require_memory(8 * len(self.U) * len(self.V), "A dense copy of the instance")
        X = np.full(self.observed.shape, np.nan)
        X[self.observed.coords] = self.observed.data
        return X


def random_instance(
    shape: tuple[int, int] = (3200, 400),
    rank: int = 5,
    *,
    oversampling: float = 12,
    condition: float = 2,
    outliers: float = 0.05,
    noise: float = 0.0,
    power_law: float = 0.0,
    rng: Seed = None,
) -> Instance:
    """A random low-rank matrix, partly observed and partly corrupted.

    The defaults are the poster's. Every row and column gets at least `rank` clean entries, as no
    method can do with fewer.

    Parameters
    ----------
    shape, rank
        Of the matrix, whose singular vectors are uniformly random.
    oversampling
        Observed entries per degree of freedom, |Ω| / (r·(n₁ + n₂ − r)), up to the whole matrix.
    condition
        The singular values run evenly from 1 to 1 / `condition`.
    outliers
        The share of entries with an error added, uniform within ± the largest entry.
    noise
        Gaussian noise on all entries, relative to their standard deviation.
    power_law
        Entry (i, j) is drawn with weight (i·j)^(−power_law). Zero is uniform.
    rng
        A seed or a `Generator`.

    Examples
    --------
    >>> instance = random_instance((200, 100), rank=3, rng=0)
    >>> instance.observed.nnz, instance.n_outliers
    (10692, 534)
    """
    from scipy.sparse import coo_array

    n1, n2 = (check_count(side, "Each side of shape") for side in shape)
    rank = check_count(rank, "rank", 1, min(n1, n2))
    if not check_positive(outliers, "outliers", or_zero=True) < 1:
        raise ValueError(f"outliers is a share, and must be below 1; got {outliers}.")
    if check_positive(condition, "condition") < 1:
        raise ValueError(f"condition must be at least 1, got {condition}.")
    check_positive(noise, "noise", or_zero=True)
    check_positive(power_law, "power_law", or_zero=True)
    count = int(
        min(check_positive(oversampling, "oversampling") * rank * (n1 + n2 - rank), n1 * n2)
    )
    require_memory(80 * count + 32 * (n1 + n2) * rank, f"An instance with {count:,} entries")

    rng = np.random.default_rng(rng)
    U, V = (np.linalg.qr(rng.standard_normal((n, rank)))[0] for n in (n1, n2))
    U *= np.linspace(1, 1 / condition, rank)
    places = _draw_places((n1, n2), count, power_law, rng)
    corrupted = rng.permutation(count) < int(outliers * count)
    places, corrupted = _top_up((n1, n2), places, corrupted, rank, rng)
    rows, cols = np.divmod(places, n2)
    values = sum(u[rows] * v[cols] for u, v in zip(U.T, V.T))
    peak = np.abs(values).max()
    values += noise * np.std(values) * rng.standard_normal(len(places))
    values[corrupted] += rng.uniform(-peak, peak, corrupted.sum())
    return Instance(coo_array((values, (rows, cols)), (n1, n2)), corrupted, U, V)


def _draw_places(
    shape: tuple[int, int], count: int, power: float, rng: np.random.Generator
) -> Array:
    """`count` different places, as sorted row-major positions."""
    if not power or count == shape[0] * shape[1]:
        return np.sort(rng.choice(shape[0] * shape[1], count, replace=False))
    weights = [np.arange(1.0, n + 1) ** -power for n in shape]
    places = np.empty(0, int)
    for _ in range(200):
        rows, cols = (rng.choice(len(w), count, p=w / w.sum()) for w in weights)
        fresh = rng.permutation(np.setdiff1d(rows * shape[1] + cols, places))
        places = np.append(places, fresh[: count - len(places)])
        if len(places) == count:
            return np.sort(places)
    raise ValueError(f"power_law={power} is too steep for {count} different entries. Lower it.")


def _top_up(
    shape: tuple[int, int], places: Array, corrupted: Array, rank: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Add clean entries to the lines that have fewer than `rank`."""
    for axis in (0, 1):
        coordinates = np.divmod(places[~corrupted], shape[1])
        counts = np.bincount(coordinates[axis], minlength=shape[axis])
        added = []
        for line in np.flatnonzero(counts < rank):
            taken = coordinates[1 - axis][coordinates[axis] == line]
            picks = rng.choice(shape[1 - axis], rank, replace=False)
            picks = picks[~np.isin(picks, taken)][: rank - len(taken)]
            added.append(picks * shape[1] + line if axis else line * shape[1] + picks)
        if added:  # of two entries in one place the first stays, so the clean ones go first
            flags = np.append(np.zeros(sum(map(len, added)), bool), corrupted)
            places, first = np.unique(np.concatenate([*added, places]), return_index=True)
            corrupted = flags[first]
    return places, corrupted
