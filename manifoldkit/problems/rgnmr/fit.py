"""Robust matrix completion in one call."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Parts, Seed
from ..._utils.inputs import Entries, Labels, as_array
from ...limits import require_memory
from ...solver import Budget
from ...solver.result import warn_caller
from .block_fit import BlockFit, Fitter
from .blocks import Block, split
from .completed import CompletionFit, UndeterminedWarning
from .observations import checked_entries, checked_sizes

Solved = list[tuple[Block, BlockFit]]


def complete(
    X: Any,
    rank: int | None = None,
    n_outliers: int | None = None,
    rng: Seed = None,
    *,
    bounds: tuple[Any, Any] | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    callback: Callable[[Any], Any] | None = None,
    progress: bool | None = None,
    warn: bool = True,
) -> CompletionFit:
    """Recover a low-rank matrix from some of its entries, of which some are corrupted.

    The model is X = offsets + L + noise, with L of low rank. Each column has its own offset, and
    each row and column its own noise level. The noise has a tail that is estimated, and some
    entries are gross errors. On exact data the answer is exact. Time and memory follow the number
    of observed entries.

    Parameters
    ----------
    X
        A matrix or data frame with NaN for the missing entries, a masked array, or a sparse
        matrix that stores the observed ones (a stored zero is an observation).
    rank
        An upper bound on the rank of L. By default what the entries can determine, up to 100.
    n_outliers
        If given, the answer is that of the poster's iteration, `RGNMR`, which rejects this many
        entries. It starts from the fit that `SmoothRGNMR` finds without the number.
    rng
        A seed or a `Generator`. The default is a fixed seed, so that a call can be repeated.
    bounds
        The lowest and the highest possible value: each a number, one number a column, or ``None``.
        Estimates are kept within them.
    max_iter, max_time, callback, progress
        As in `solve`. `max_iter` holds for each stage, and `max_time` for all together.
    warn
        Whether to warn, once, if the fit did not converge or part of it is undetermined.

    Returns
    -------
    CompletionFit
        NaN wherever the observations do not determine L.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.outer(np.arange(1.0, 8), np.arange(1.0, 7))
    >>> X[0, 0], X[3, 2] = np.nan, 500.0
    >>> fit = complete(X)
    >>> fit.rank, fit.n_outliers, fit.predict([0, 3], [0, 2]).round(6)
    (1, 1, array([ 1., 12.]))
    """
    budget, entries = Budget(max_time, callback, progress), checked_entries(X)
    rank, n_outliers = checked_sizes(entries, rank, n_outliers)
    limits = _checked_bounds(bounds, entries.shape[1], Labels.of(X).columns)
    fitter = Fitter(rank, np.random.default_rng(0 if rng is None else rng), budget, max_iter)
    if n_outliers is None:
        solved = _fit_blocks(entries, fitter.fit, lambda fit: fit.rank)
    else:
        solved = _trim_blocks(entries, fitter, n_outliers)

    fit = _assemble(X, entries, solved, limits)
    worst = min((own.result for _, own in solved), key=lambda result: result.converged)
    doubts = list(dict.fromkeys(doubt for _, own in solved for doubt in own.doubts))
    result = budget.conclude(replace(worst, point=Parts((fit.U, fit.V))), doubts, warn=False)
    gaps = _describe_gaps(fit)
    message = _describe_fit(fit) if result.converged else result.message
    result = replace(result, message=f"{message} {gaps}".strip())
    if warn and gaps and result.converged:
        warn_caller(gaps, UndeterminedWarning)
    elif warn:
        result.warn()
    return replace(fit, result=result)


def _checked_bounds(bounds: Any, n_cols: int, labels: Any) -> Array:
    """The lower bounds and the upper bounds, as two rows."""
    limits = np.repeat([[-np.inf], [np.inf]], n_cols, axis=1)
    if bounds is None:
        return limits
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise TypeError(f"bounds must be a pair (lowest, highest), got {bounds!r}.")
    for row, given in zip(limits, bounds):
        if hasattr(given, "iloc") and labels is not None and set(given.index) == set(labels):
            given = given.loc[labels]
        given = np.array(given, dtype=object)
        if given.shape not in ((), (n_cols,)):
            raise ValueError(
                f"Each of bounds must be a number, or one for each of the {n_cols} columns; got "
                f"shape {given.shape}."
            )
        values = as_array(np.where(given == row, np.nan, given), "bounds", allow_nan=True)
        np.copyto(row, values, where=~np.isnan(values))
    if (crossed := np.flatnonzero(limits[0] > limits[1])).size:
        low, high = limits[:, crossed[0]]
        raise ValueError(
            f"bounds are (lowest, highest), but column {crossed[0]} has ({low:g}, {high:g})."
        )
    return limits


def _fit_blocks(
    entries: Entries, fit: Callable[[Entries], Any], rank_of: Callable[[Any], int]
) -> list[tuple[Block, Any]]:
    """Fit the largest block, and each further one that has entries to spare at its rank."""
    first, *others = split(entries)
    solved = [(first, fit(first.entries))]
    rank = rank_of(solved[0][1])
    for block in others:
        shape, count = block.entries.shape, len(block.entries.values)
        if count > rank * (sum(shape) - rank) and min(shape) > rank:
            solved.append((block, fit(block.entries)))
    return solved


def _trim_blocks(entries: Entries, fitter: Fitter, n_outliers: int) -> Solved:
    """Each block rejects its share of the `n_outliers` largest residuals."""
    starts = _fit_blocks(
        entries,
        lambda own: fitter.without_offsets(own).last.state.estimate,
        lambda start: start.rank,
    )
    shares = np.array([n_outliers])
    if len(starts) > 1:
        sizes = [np.abs(start.residual) for _, start in starts]
        owners = np.repeat(np.arange(len(sizes)), [len(size) for size in sizes])
        largest = np.argsort(-np.concatenate(sizes))[:n_outliers]
        shares = np.bincount(owners[largest], minlength=len(sizes))
    return [
        (block, fitter.trim(block.entries, start, min(int(share), len(block.entries.values) - 1)))
        for (block, start), share in zip(starts, shares)
    ]


def _assemble(X: Any, entries: Entries, solved: Solved, limits: Array) -> CompletionFit:
    """Put the blocks back in their places."""
    width, n_cols = max(own.factors[0].shape[1] for _, own in solved), entries.shape[1]
    require_memory(16 * width * sum(entries.shape), f"Factors of rank {width} for {entries.shape}")
    factors = [np.zeros((size, width)) for size in entries.shape]
    origins, owners = ([np.full(size, -1) for size in entries.shape] for _ in range(2))
    unchecked = [np.zeros(size, bool) for size in entries.shape]
    rejected, noise = np.zeros(len(entries.values), bool), np.full(n_cols, np.nan)
    means = np.zeros(n_cols)
    for index, (block, own) in enumerate(solved):
        for axis, lines in enumerate((block.rows, block.cols)):
            factors[axis][lines, width - own.factors[axis].shape[1] :] = own.factors[axis]
            origins[axis][lines], unchecked[axis][lines] = index, own.support.unchecked[axis]
            owners[axis][lines[own.support[axis]]] = index
        rejected[block.positions], noise[block.cols] = own.support.outliers, own.noise
        means[block.cols] = own.factors[1] @ own.factors[0].mean(axis=0)

    # A column outside every block is guessed by its own entries; if empty, like the others.
    first, apart = solved[0][0].cols, origins[1] < 0
    factors[1][apart], means[apart] = factors[1][first].mean(axis=0), means[first].mean()
    counts = np.bincount(entries.cols, minlength=n_cols) if apart.any() else np.ones(n_cols)
    if (seen := apart & (counts > 0)).any():
        means[seen] = np.bincount(entries.cols, entries.values, n_cols)[seen] / counts[seen]
    origins[1][apart] = np.where(seen[apart], -2, 0)

    U, V = (np.where(owner[:, None] == 0, factor, np.nan) for owner, factor in zip(owners, factors))
    return CompletionFit(
        U=U,
        V=V,
        rank=max(own.rank for _, own in solved),
        column_noise=np.where(owners[1] < 0, np.nan, noise),
        result=solved[0][1].result,
        row_blocks=owners[0],
        col_blocks=owners[1],
        unchecked_rows=np.flatnonzero(unchecked[0]),
        unchecked_cols=np.flatnonzero(unchecked[1]),
        _all_factors=(factors[0], factors[1]),
        _outlier_places=(entries.rows[rejected], entries.cols[rejected]),
        _row_models=tuple(own.row_model for _, own in solved),
        _row_origins=origins[0],
        _col_origins=origins[1],
        _col_means=means,
        bounds=limits,
        _labels=Labels.of(X),
        _sparse=hasattr(type(X), "tocoo"),
    )


def _describe_fit(fit: CompletionFit) -> str:
    rejected = f"but {fit.n_outliers} " if fit.n_outliers else ""
    closeness = "within their noise" if fit.noise else "exactly"
    sentence = f"Converged. The rank-{fit.rank} fit matches all {rejected}entries {closeness}."
    if unchecked := len(fit.unchecked_rows) + len(fit.unchecked_cols):
        sentence += f" In {unchecked} rows or columns no entry is to spare, so an outlier can hide."
    return sentence


def _describe_gaps(fit: CompletionFit) -> str:
    sentences = []
    n_rows, n_cols = len(fit.undetermined_rows), len(fit.undetermined_cols)
    if n_rows or n_cols:
        sentences.append(
            f"The observed entries do not determine {n_rows} of {fit.shape[0]} rows and {n_cols} "
            f"of {fit.shape[1]} columns, which are NaN. See undetermined_rows and "
            "undetermined_cols."
        )
    if (n_blocks := fit.row_blocks.max() + 1) > 1:
        sentences.append(
            f"The entries fall into {n_blocks} disconnected blocks, and the estimate between them "
            "is NaN: see row_blocks and col_blocks."
        )
    return " ".join(sentences)
