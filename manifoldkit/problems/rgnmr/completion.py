"""Robust matrix completion in one call."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from ..._utils.arrays import Parts, Seed
from ..._utils.inputs import Entries, Labels, check_positive
from ...limits import require_memory
from ...solver.result import Result, depth_of_caller
from .blocks import Block, split
from .fit import CompletionFit, UndeterminedWarning
from .new_rows import RowModel
from .problem import checked_entries, checked_sizes
from .stages import CUT_SHORT, Stages, estimate_in, interrupted
from .trimming import Trimmed
from .verdict import support_of

Solved = list[tuple[Block, Result]]


def complete(
    X: Any,
    rank: int | None = None,
    n_outliers: int | None = None,
    rng: Seed = None,
    *,
    max_iter: int | None = None,
    max_time: float | None = None,
    callback: Callable[[Any], Any] | None = None,
    progress: bool | None = None,
    warn: bool = True,
) -> CompletionFit:
    """Recover a low-rank matrix from some of its entries, of which some are corrupted.

    The model is X = L + S + noise on the observed entries, with L of low rank and S sparse but
    arbitrary. Time and memory follow the number of observed entries.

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
    if max_time not in (None, np.inf):
        check_positive(max_time, "max_time", or_zero=True)
    options: dict[str, Any] = {"callback": callback, "progress": progress}
    options |= {} if max_iter is None else {"max_iter": max_iter}
    stages = Stages(np.random.default_rng(0 if rng is None else rng), max_time, options)
    entries = checked_entries(X)
    rank, n_outliers = checked_sizes(entries, rank, n_outliers)

    solved: Solved = []
    try:
        _reweight_blocks(stages, entries, rank, solved)
        if n_outliers is not None:
            _trim_blocks(stages, n_outliers, solved)
    except KeyboardInterrupt:
        if not (solved and True):
            raise
        solved[-1] = solved[-1][0], interrupted(solved[-1][1])

    fit = _assemble(X, entries, rank, solved)
    gaps = _describe_gaps(fit)
    # The run that decides the verdict: one that was cut short, else one that failed.
    results = [result for _, result in solved]
    worst = max(results, key=lambda result: (result.status in CUT_SHORT, not result.converged))
    result = replace(
        fit.result,
        status=worst.status,
        message=f"{worst.message} {gaps}".strip(),
        n_evals=stages.n_evals,
        time=perf_counter() - stages.began,
    )
    if warn and gaps and result.converged:
        warnings.warn(gaps, UndeterminedWarning, stacklevel=depth_of_caller())
    elif warn:
        result.warn()
    return replace(fit, result=result)


def _reweight_blocks(stages: Stages, entries: Entries, rank: int | None, solved: Solved) -> None:
    for block in split(entries):
        if solved:  # a further block must have entries to spare at the rank of the first
            found, shape = estimate_in(solved[0][1]).model.rank, block.entries.shape
            if len(block.entries.values) <= found * (sum(shape) - found) or min(shape) <= found:
                continue
        solved.append((block, stages.reweight(block.entries, rank)))
        if solved[-1][1].status in CUT_SHORT:
            return


def _trim_blocks(stages: Stages, n_outliers: int, solved: Solved) -> None:
    """Each block rejects its share of the `n_outliers` largest residuals."""
    estimates = [estimate_in(result) for _, result in solved]
    shares = np.array([n_outliers])
    if len(solved) > 1:
        sizes = [np.abs(estimate.residual) for estimate in estimates]
        owners = np.repeat(np.arange(len(sizes)), [len(size) for size in sizes])
        largest = np.argsort(-np.concatenate(sizes))[:n_outliers]
        shares = np.bincount(owners[largest], minlength=len(sizes))
    for index, (block, _) in enumerate(solved):
        if any(result.status in CUT_SHORT for _, result in solved):
            return
        share = min(int(shares[index]), len(block.entries.values) - 1)
        solved[index] = block, stages.trim(block.entries, estimates[index], share)


def _assemble(X: Any, entries: Entries, rank_bound: int | None, solved: Solved) -> CompletionFit:
    """Put the blocks back in their places, with NaN for what they do not determine."""
    estimates = [estimate_in(result) for _, result in solved]
    width = max(estimate.model.rank for estimate in estimates)
    require_memory(16 * width * sum(entries.shape), f"Factors of rank {width} for {entries.shape}")
    factors = [np.full((size, width), np.nan) for size in entries.shape]
    owners = [np.full(size, -1) for size in entries.shape]
    unchecked = [np.zeros(size, bool) for size in entries.shape]
    rejected, row_models = np.zeros(len(entries.values), bool), []
    for index, ((block, result), estimate) in enumerate(zip(solved, estimates)):
        support, state = support_of(estimate, rank_bound), result.last.state
        point = estimate.data.to_point(estimate.model, width)
        for side, lines in enumerate((block.rows, block.cols)):
            known, unchecked[side][lines] = (
                (support.rows, support.cols)[side],
                support.unchecked[side],
            )
            factors[side][lines[known]], owners[side][lines[known]] = point[side][known], index
        rejected[block.positions] = (
            state.suspects if isinstance(state, Trimmed) else support.outliers
        )
        if support.cols.any():
            row_models.append(RowModel.of(estimate, block.cols, support.cols))
    U, V = (np.where(owner[:, None] == 0, factor, np.nan) for owner, factor in zip(owners, factors))
    return CompletionFit(
        U=U,
        V=V,
        rank=max(int(np.count_nonzero(estimate.model.values)) for estimate in estimates),
        noise=0.0 if estimates[0].exact else estimates[0].noise * estimates[0].data.unit,
        result=replace(solved[0][1], point=Parts((U, V))),
        row_blocks=owners[0],
        col_blocks=owners[1],
        unchecked_rows=np.flatnonzero(unchecked[0]),
        unchecked_cols=np.flatnonzero(unchecked[1]),
        _all_factors=(factors[0], factors[1]),
        _outlier_places=(entries.rows[rejected], entries.cols[rejected]),
        _row_models=tuple(row_models),
        _labels=Labels.of(X),
        _sparse=hasattr(type(X), "tocoo"),
    )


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
