"""Robust subspace recovery in one call."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Point, Seed
from ..._utils.inputs import Labels, as_matrix, check_positive
from ...limits import require_memory
from ...solver.budget import Budget
from ...steps import Iterate
from .cloud import prepare
from .dimension import find_any_dimension, require_span
from .estimate import Candidate
from .fit import SubspaceFit, allowance
from .refinement import WeightedPoints
from .representation import requested_dim
from .search import SubspaceSearch, Winner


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
    (n, width), search = X.shape, SubspaceSearch(budget, np.random.default_rng(rng))
    dim = requested_dim(width, codim, dim)
    if affine not in (True, False):
        raise TypeError(f"affine must be True or False, got {affine!r}.")
    if threshold is not None:
        threshold = check_positive(threshold, "threshold", or_zero=True)
    breadth = min(n, width) if dim is None else min(4 * dim + 32, width)
    require_memory(8 * width * (4 * n + 6 * breadth), f"A subspace of {n} × {width} samples")

    if dim is None and width == 1:  # a location, or else the whole line
        dim = int(not affine and X.any())
    cloud, complete = prepare(X, dim, bool(affine), search.rng)
    if dim is not None:
        require_span(cloud, dim)
    elif not (affine or cloud.points.any()):
        dim = 0

    finding = None
    with budget:
        finding = find_any_dimension(cloud, search) if dim is None else search.find(cloud, dim)
    estimate, doubts = finding or Winner(search.fallback(cloud, dim), [])

    form, relative, (frame, offset) = estimate.form, estimate.relative, estimate.result.point
    own_threshold = math.sqrt(estimate.noise.threshold) * (1.0 if relative else cloud.size)
    allowed = allowance(X, own_threshold, relative)
    distances = form.distances(X, frame, cloud.place_of(offset))
    if not complete:
        frame, offset = _refit(estimate, X.compress(distances <= allowed, axis=0))
        distances = form.distances(X, frame, cloud.place_of(offset))
    return SubspaceFit(
        offset=cloud.place_of(offset),
        distances=labels.per_row(distances),
        inliers=labels.per_row(distances <= (allowed if threshold is None else threshold)),
        threshold=own_threshold if threshold is None else threshold,
        relative=relative and threshold is None,
        result=budget.conclude(replace(estimate.result, point=frame), doubts),
        stages=search.stages,
        _form=form,
        _columns=Labels(columns=labels.columns),
    )


def _refit(estimate: Candidate, inliers: Array) -> Point:
    """Least squares on all the `inliers`, of which the estimate saw only some."""
    cloud = estimate.cloud.holding(inliers)
    samples = WeightedPoints(
        cloud.points, cloud.weights(estimate.relative), estimate.form, cloud.affine
    )
    return samples.least_squares(np.ones(len(inliers), dtype=bool), estimate.result.point[0])
