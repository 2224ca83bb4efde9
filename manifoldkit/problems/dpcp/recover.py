"""Robust subspace recovery in one call."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.arrays import Seed
from ..._utils.inputs import Labels, as_matrix, check_positive
from ...limits import require_memory
from ...solver.result import Status
from ..stages import Stages
from .cloud import Cloud, working_set
from .dimension import doubt_about_span, require_span, search_any_dimension
from .fit import SubspaceFit, allowance
from .search import polish, refit, search
from .sides import requested_dim


def fit_subspace(
    X: Any,
    codim: int | None = None,
    affine: bool = False,
    rng: Seed = None,
    *,
    dim: int | None = None,
    threshold: float | None = None,
) -> SubspaceFit:
    """Find the subspace that holds the inliers among the rows of `X`, and say which those are.

    Guesses from DPCP (the least sum of distances), from a robust scatter matrix and from minimal
    samples compete under one score. The winner starts a maximum-likelihood fit of the distances by
    two laws, one for inliers and one for outliers. Noiseless inliers give an exact subspace.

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

    Returns
    -------
    SubspaceFit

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
    labels, X = Labels.of(X), as_matrix(X)
    (n, width), generator, stages = X.shape, np.random.default_rng(rng), Stages()
    dim = requested_dim(width, codim, dim)
    if affine not in (True, False):
        raise TypeError(f"affine must be True or False, got {affine!r}.")
    if threshold is not None:
        threshold = check_positive(threshold, "threshold", or_zero=True)
    breadth = min(n, width) if dim is None else min(4 * dim + 32, width)
    require_memory(8 * width * (4 * n + 6 * breadth), f"A subspace of {n} × {width} samples")

    if dim is None and width == 1:  # a location, or else the whole line
        dim = int(not affine and X.any())
    rows, complete = working_set(X, dim, affine, generator)
    if not len(rows):
        if dim:
            raise ValueError(f"X is all zero, so it defines no subspace of dimension {dim}.")
        rows, dim, threshold = np.ones((1, width)), 0, threshold or 0.0
    cloud = Cloud.of(rows, bool(affine))
    if dim is None:
        estimate = search_any_dimension(cloud, stages, generator)
    else:
        require_span(cloud, dim)
        estimate = search(cloud, dim, stages, generator)
    if complete:
        estimate = polish(estimate, stages)
    result, side, noise = estimate.result, estimate.problem.side, estimate.beliefs.noise
    if result.converged and (doubt := doubt_about_span(estimate)):
        result = replace(result, status=Status.STALLED, message=doubt)

    relative = not noise.additive
    own_threshold = math.sqrt(noise.cutoff(n)) * (1.0 if relative else cloud.size)
    allowed, (frame, offset) = allowance(X, own_threshold, relative), result.point
    distances = side.distances(X, frame, cloud.place_of(offset))
    if not complete:
        frame, offset = refit(estimate, X.compress(distances <= allowed, axis=0))
        distances = side.distances(X, frame, cloud.place_of(offset))
    return SubspaceFit(
        offset=cloud.place_of(offset),
        distances=labels.per_row(distances),
        inliers=labels.per_row(distances <= (allowed if threshold is None else threshold)),
        threshold=own_threshold if threshold is None else threshold,
        relative=relative and threshold is None,
        result=stages.conclude(result, frame),
        stages=stages.results,
        _side=side,
    )
