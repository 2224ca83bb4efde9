"""How many factors the model with noise has: its starts, and the factors that come and go."""

from bisect import bisect_left
from functools import cache

import numpy as np

from ..._utils.arrays import Array
from ..sketch import leading_directions
from .estimate import Estimate
from .model import AT_REST, Posterior
from .noise import Tail
from .observations import Observations
from .spectral import SIGNIFICANT, Components, leading_components
from .weights import line_medians, smooth_weights, standardize

_GAP = 5.0  # in the evidence for one factor and for the next, where the rank is sharp


def posterior_near(estimate: Estimate) -> Posterior:
    """The clear components of a search's end, with each column's noise read off its residuals."""
    data, side = estimate.data, estimate.data.pattern.cols
    edge = data.pattern.noise_edge * estimate.noise
    left, values, right = estimate.model.above(2 * edge)
    z = standardize(estimate.residual, estimate.scale)
    weights = smooth_weights(data.pattern, z)
    # Under these weights Gaussian noise shows about half its variance.
    shares = (2 * side.sum(weights * z * z) + 1) / (side.sum(weights) + 2)
    long = side.counts >= 4 * estimate.rank + 8  # enough to show a noise far above the others'
    shares = np.maximum(shares, long * line_medians(side, z * z))
    own = estimate.scale**2 * shares.astype(float) + data.ties.least_variances
    # Factors near the noise may be overfitted, and EM hardly moves what it takes for noiseless.
    # So with those the noise starts high. The weights stay.
    sharp = estimate.model.values[-1] > 5 * edge and own.min() > 0.01 * np.median(own)
    variances = own if sharp else np.maximum(own, np.minimum(1000 * own, 0.03))
    residual, root = estimate.residual * side.spread(np.sqrt(variances / own)), np.sqrt(len(left))
    V = np.hstack([right * values / root, estimate.offsets / np.linalg.norm(data.ones)])
    gross = float(np.clip(np.mean(np.abs(z[data.probes]) > 4), 0.001, 0.5))
    tail = Tail(64 if sharp else 8, gross)  # a rough start needs the longer tail
    return Posterior.start(data, (left * root, V), (variances, np.ones(len(left))), tail, residual)


def principal_posterior(data: Observations, rng: np.random.Generator) -> Posterior:
    """More principal components than most tables need, with the largest entries cut off."""
    (rows, cols), (n1, n2), density = data.pattern.sides, data.pattern.shape, data.pattern.density
    rank = max(1, min(n2 - 1, n1 // 3, 2 + int(12 * density)))
    values = data.values.clip(-4, 4)
    means = cols.sum(values) / (cols.counts + 3 * data.shared)
    values -= cols.spread(means)
    squares, root = cols.sum(values * values) / cols.counts, np.sqrt(cols.counts)[:, None]

    def times_covariance(V: Array) -> Array:
        """Gaps thin the covariances more than the variances. This undoes both, on average."""
        thinned = cols.multiply(values, rows.multiply(values, V / root)) / root
        return (thinned - (1 - density) * squares[:, None] * V) / density

    times = times_covariance
    if density > 0.25 and n2 <= 1000:  # count the rows of each pair, since gaps may come in blocks
        table, seen = np.zeros((2, n1, n2), np.float32)
        table[rows.index, cols.index], seen[rows.index, cols.index] = values, 1
        times = (table.T @ table / (seen.T @ seen).clip(n1 * density**2 / 4)).dot

    basis = leading_directions(times, rng.standard_normal((n2, min(rank + 3, n2))), 3)
    sizes, axes = np.linalg.eigh(basis.T @ times(basis))
    V = basis @ axes[:, -rank:] * np.sqrt((0.9 * sizes[-rank:]).clip(0.01))
    variances = np.maximum(squares - np.sum(V * V, axis=1), 0.1)
    suspects = data.large
    if data.has_large_rows:  # short of sizes that would swamp the other rows in rounding
        suspects = suspects & (rows.spread(rows.sum(suspects) < 2) | (np.abs(data.values) > 1e5))
    far = 1e13 * suspects  # a residual that rejects them in the first sweep
    factors = np.zeros((n1, rank)), np.c_[V, means]
    # So many factors can take in a gross error, which EM would need ten sweeps to get out again.
    return Posterior.start(data, factors, (variances, np.ones(n1)), Tail(64, 0.02), far, left_out=2)


def further_factors(posterior: Posterior, rng: np.random.Generator) -> Components | None:
    """The components that stand out of the residual, if there are any."""
    data, rank, (n1, n2) = posterior.data, posterior.rank, posterior.data.pattern.shape
    count = min(max(rank // 2, 4), min(n2 - 1, n1 // 2, 100) - rank)
    if count < 1:
        return None
    z = posterior.residual / np.sqrt(posterior.entry_variances)
    found = leading_components(data, z, count, rng, passes=4)
    # The fit has taken its own directions out of the noise, so the others stand above the mean.
    spare = max(posterior.spare_entries / (posterior.responsibilities.sum() + 1), 1e-3)
    lift = (1 + data.pattern.density * (1 / spare - 1)) ** 0.5
    return found if found.strengths[0] >= SIGNIFICANT * lift else None


def with_more_factors(posterior: Posterior, further: Components) -> Posterior:
    data, rank, (U, V, _) = posterior.data, posterior.rank, further
    roots = np.sqrt(posterior.variances)
    # Bounded residuals show about half of a component.
    sizes = np.sqrt(np.mean(U * U, axis=0)) + 1e-100
    U = np.hstack([posterior.rows.means[:, :-1], U / sizes])
    V = np.insert(posterior.cols.means, [rank], 2 * V * sizes * roots[:, None], axis=1)
    noise = posterior.variances, posterior.row_variances
    return Posterior.start(data, (U, V), noise, posterior.tail, posterior.residual)


def without_spare_factors(posterior: Posterior) -> Posterior:
    """With the fewest factors that leave no more correlation than noise has.

    The size of a factor is no test by itself: spare ones can stand in for the columns' own noise.
    A spectrum that fades into the noise is likely to go on below it, so there faint factors stay:
    the more readily the fewer the columns, since such a factor has few parameters to get wrong.
    """

    @cache
    def evidence(rank: int) -> float:
        """For one more factor than `rank`."""
        loadings, variances = _refitted(posterior, rank)
        scores = _scores(posterior, loadings, variances)[:, rank] ** 2
        # What one row shows may be its gross errors, or two rare counts that met by chance.
        beyond_one = 1 - scores.max() / (scores.sum() + 1e-300)
        return _evidence(posterior, loadings[:, rank] * beyond_one**0.5)

    def fewest(level: float, low: int = 0) -> int:
        return bisect_left(
            range(posterior.rank), True, low, key=lambda rank: evidence(rank) < level
        )

    data = posterior.data
    if data.shared or data.ties.sparse:  # each loading rests on few entries
        rank = fewest(1)
    else:
        faint = min(max(data.pattern.shape[1] / 100, 0.1), 1)
        rank = fewest(sure := max(_GAP * faint, 2))
        if not (rank and evidence(rank - 1) > _GAP * sure):
            rank = fewest(faint, rank)
    return with_factors(posterior, rank) if rank < posterior.rank else posterior


def with_factors(posterior: Posterior, rank: int) -> Posterior:
    """With only `rank` factors; what the others explained goes to the noise."""
    loadings, variances = _refitted(posterior, rank)
    U = _scores(posterior, loadings[:, :rank], variances)
    V = np.c_[loadings[:, :rank] * np.sqrt(variances)[:, None], posterior.cols.means[:, -1]]
    noise = variances, posterior.row_variances
    return Posterior.start(posterior.data, (U, V), noise, posterior.tail)


def leading_part(posterior: Posterior, rank: int) -> tuple[Array, Array, Array]:
    """A and V such that (rows' means · A) · Vᵀ is the nearest estimate with `rank` factors.

    Also each column's variance that this leaves out.
    """
    U, V = posterior.rows.means, posterior.cols.means
    if rank == posterior.rank:
        return np.eye(rank + 1), V, np.zeros(len(V))
    estimate = posterior.estimate
    left, values, right = estimate.model
    A = np.c_[np.linalg.lstsq(U, left[:, :rank])[0], np.eye(U.shape[1])[-1]]
    kept, omitted = np.hsplit(right * values, [rank])
    offsets = estimate.offsets / np.linalg.norm(posterior.data.ones)
    return A, np.hstack([kept, offsets]), np.sum(omitted**2, axis=1) / len(U)


def _refitted(posterior: Posterior, rank: int) -> tuple[Array, Array]:
    """The analysis with `rank` factors of the covariance that `posterior` implies.

    Returns the loadings in units of the new noise, with one more factor, and the new σ².
    """
    V, own = posterior.loadings, posterior.variances
    totals, proposed = own + np.sum(V * V, axis=1), own
    for _ in range(6):
        variances = proposed
        W, ratios = V / np.sqrt(variances)[:, None], (own / variances)[:, None]
        if len(V) <= 2 * posterior.rank + 8:
            sizes, axes = np.linalg.eigh(W @ W.T + np.diagflat(ratios))
        else:
            Q = np.linalg.qr(np.hstack([W, ratios * W]))[0]  # holds the leading axes, or nearly
            projected = Q.T @ W
            sizes, axes = np.linalg.eigh(projected @ projected.T + Q.T @ (ratios * Q))
            axes = Q @ axes
        loadings = (axes * np.sqrt(np.maximum(sizes - 1, 0)))[:, : -rank - 2 : -1]
        proposed = np.maximum(totals - variances * (loadings[:, :rank] ** 2).sum(axis=1), own / 2)
    return loadings, variances


def _scores(posterior: Posterior, loadings: Array, variances: Array) -> Array:
    """The rows' factors, for loadings from `_refitted`. Those are orthogonal."""
    old = posterior.cols.means[:, :-1] / np.sqrt(variances)[:, None]
    return posterior.rows.means[:, :-1] @ (old.T @ loadings / (np.sum(loadings**2, axis=0) + 1e-30))


def _evidence(posterior: Posterior, loadings: Array) -> float:
    """The correlations that a factor explains, over those that noise would show.

    What it explains of a single column does not count: that column's own noise could do as much.
    Among n columns, noise finds k whose squared correlations, times the rows that show them, sum
    to a few times k·log(e·n/k), as in sparse PCA.
    """
    rows, n2 = posterior.data.pattern.rows, len(loadings)
    shares = loadings**2 / (1 + loadings**2) + 1e-100
    sums = rows.multiply(posterior.responsibilities.astype(float), np.c_[shares, shares**2])
    spread = shares.sum() ** 2 / np.sum(shares**2)
    by_chance = 4 * spread * (1 + np.log(n2 / spread))
    if not posterior.data.shared:  # unshrunk loadings take in noise, up to the spectral edge
        by_chance *= (1 + np.sqrt(n2 / rows.size)) ** 2
    unsettled = AT_REST**2 * rows.size  # in a long table, what EM leaves undone outweighs chance
    return float(np.sum(sums[:, 0] ** 2 - sums[:, 1]) / (by_chance + unsettled))
