"""Robust subspace recovery in one call."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import Labels, as_matrix, check_positive
from ...limits import require_memory
from ...solver.budget import Budget
from ...steps import Iterate
from .cloud import Cloud, Units, prepare
from .constants import mind_constants
from .dimension import find_any_dimension, require_span
from .doubts import Winner
from .fit import SubspaceFit, allowance
from .refinement import RobustSquares
from .representation import requested_dim
from .search import SubspaceSearch


def fit_subspace(
    X: Any,
    codim: int | None = None,
    affine: bool = False,
    rng: Seed = None,
    *,
    dim: int | None = None,
    threshold: float | None = None,
    max_time: float | None = None,
    callback: Callable[[Iterate[Any]], Any] | None = None,
    progress: bool | None = None,
) -> SubspaceFit:
    """Find the subspace that holds the inliers among the rows of `X`, and say which those are.

    Starts from DPCP (the least sum of distances), from minimal samples and from a robust scatter
    matrix compete under one score. The winner is refined by least squares on the samples within
    a threshold, which comes from their noise. Noiseless inliers give an exact subspace.

    Parameters
    ----------
    X
        N × D, one sample a row.
    codim, dim
        The number of normals, or the dimension; 1 or 2 for a plane in space. With neither, it is
        chosen at the largest gap in the inliers' spectrum.
    affine
        Whether the subspace may miss the origin, as a plane in a point cloud does.
    rng
        A seed or a `Generator`.
    threshold
        The largest distance of an inlier, in the units of X; by default where a sample becomes
        likelier to be an outlier. It sets the mask and does not move the subspace.
    max_time : float, optional
        The most seconds for the whole search. The best subspace so far is then returned.
    callback : callable, optional
        Called with each `Iterate` of each stage. A true value ends the search.
    progress : bool, optional
        Whether to show a progress bar, as in `solve`.

    Returns
    -------
    SubspaceFit
        Its ``result.status`` is ``DOUBTFUL`` if nothing stands out, or if two subspaces tie.

    Raises
    ------
    ValueError
        If the samples lie in a subspace smaller than the one asked for.

    Examples
    --------
    >>> from manifoldkit.problems import dpcp
    >>> planted = dpcp.random_instance(n_features=10, codim=2, outlier_ratio=0.7, rng=0)
    >>> fit = dpcp.fit_subspace(planted.X, rng=0)
    >>> fit.codim, planted.error(fit.normals) < 1e-9, int(fit.inliers.sum())
    (2, True, 500)
    """
    budget, labels, X = Budget(max_time, callback, progress), Labels.of(X), as_matrix(X)
    (n, width), generator = X.shape, np.random.default_rng(rng)
    dim = requested_dim(width, codim, dim)
    if affine not in (True, False):
        raise TypeError(f"affine must be True or False, got {affine!r}.")
    if threshold is not None:
        threshold = check_positive(threshold, "threshold", or_zero=True)
    breadth = min(n, width) if dim is None else min(4 * dim + 32, width)
    require_memory(8 * width * (4 * n + 6 * breadth), f"A subspace of {n} × {width} samples")

    if dim is None and width == 1:  # a location, or else the whole line
        dim = int(not affine and X.any())
    rows, complete = prepare(X, dim, affine := bool(affine), generator)
    cloud = Cloud.of(rows, Units.of(rows, affine), relative=not affine)
    if dim is not None:
        require_span(cloud, dim)
    elif not (affine or cloud.points.any()):
        dim = 0

    search, winner = SubspaceSearch(cloud, budget, generator), None

    def among(rest: Array, share: float) -> Winner:
        other = replace(search, cloud=Cloud.of(rest, Units.of(rest, affine), relative=not affine))
        return find_any_dimension(other) if dim is None else other.find(dim, share * len(rest))

    with budget:
        winner = find_any_dimension(search) if dim is None else search.find(dim)
        if cloud.units.fullest > 0.03:
            winner = mind_constants(rows, winner, among)
    if winner is None:  # interrupted
        dim = min(width - 1, len(cloud.points) - affine) if dim is None else dim
        winner = Winner(search.latest or search.find(dim).best, [])

    best, (centre, size, *_) = winner.best, winner.best.cloud.units
    form, relative = best.form, best.cloud.relative
    problem = RobustSquares(best.cloud, form, best.noise, best.point)
    result = search.solve("refinement", problem, verify=True, tol=0.0)
    frame, offset = result.point
    weights = best.cloud.weights[best.inliers]  # all may be far, beside a dense clump
    own_threshold = math.sqrt(best.noise.threshold) * (1.0 if relative else size / weights.max())
    allowed = allowance(X, own_threshold, relative)
    distances = form.distances(X, frame, centre + size * offset)
    if not complete:  # one more fit, to the inliers among all the rows
        rows = X.compress(distances <= allowed, axis=0)
        rows = rows if math.isnan(winner.code) else rows[(rows != winner.code).all(axis=1)]
        inliers = Cloud.of(rows, best.cloud.units, relative)
        frame, offset = inliers.least_squares(form, np.ones(len(inliers.points)), near=frame)
        distances = form.distances(X, frame, centre + size * offset)
    return SubspaceFit(
        offset=centre + size * offset,
        distances=labels.per_row(distances),
        inliers=labels.per_row(distances <= (allowed if threshold is None else threshold)),
        threshold=own_threshold if threshold is None else threshold,
        relative=relative and threshold is None,
        result=budget.conclude(replace(result, point=frame), winner.doubts),
        stages=search.stages,
        _form=form,
        _columns=Labels(columns=labels.columns),
    )
