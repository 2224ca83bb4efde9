"""Find low-rank structure in a residual: the start, and every later rise of the rank."""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..robust import cauchy_weights
from ..sketch import leading_directions
from .observations import Observations
from .systems import LineSystems
from .weights import local_scales, standardize

SIGNIFICANT = 1.1
"""The strength above which a component is not noise."""


class Components(NamedTuple):
    """The matrix U·Vᵀ, and the strength of each column pair: pure noise reaches about 1."""

    U: Array
    V: Array
    strengths: Array


def leading_components(
    data: Observations,
    residual: Array,
    count: int,
    rng: np.random.Generator,
    *,
    keep_weak: bool = False,
    passes: int = 3,
) -> Components:
    """Up to `count` components of `residual`; the strongest always, weak ones only if asked.

    Outliers are weighted down, and rows and columns are scaled to unit mean square. Noise of any
    pattern then has singular values up to about √n₁ + √n₂, the Marchenko–Pastur edge, and neither a
    few large entries nor a few crowded lines can pass for structure.
    """
    pattern, (n1, n2) = data.pattern, data.pattern.shape
    rows, cols = pattern.sides
    scale = 3 * data.quantile(residual, 0.5) or 1.0
    z = standardize(residual, scale)
    local = local_scales(pattern, z)
    z /= local
    weights = cauchy_weights(z, 1.0)
    bounded = weights * z
    squares = bounded * bounded
    row_gains: Array = np.ones(n1, np.float32)
    for _ in range(2):  # Sinkhorn's iteration; the floors keep lines of zeros from being blown up
        col_gains = n1 / _floored(cols.multiply(squares, row_gains))
        row_gains = n2 / _floored(rows.multiply(squares, col_gains))
    whitened = bounded * rows.spread(np.sqrt(row_gains)) * cols.spread(np.sqrt(col_gains))

    V = leading_directions(
        lambda V: cols.multiply(whitened, rows.multiply(whitened, V)),
        rng.standard_normal((n2, min(count + 3, n1, n2)), np.float32),
        passes,
    )
    image = rows.multiply(whitened, V).astype(float)
    energies, rotation = np.linalg.eigh(image.T @ image)
    strengths = np.sqrt(energies[::-1].clip(0))[:count] / (np.sqrt(n1) + np.sqrt(n2))
    if not keep_weak:
        # Bounding a strong component gives it overtones, so far weaker ones wait for their turn.
        strengths = strengths[: max(1, np.sum(strengths > max(SIGNIFICANT, strengths[0] / 2.5)))]
    found = len(strengths)
    V = np.linalg.qr(V @ rotation[:, ::-1][:, :found] / np.sqrt(col_gains)[:, None])[0]
    basis, ridge = V.astype(np.float32), np.eye(found) * (found / n2 * (1 - pattern.density) / 2)
    # A line that is far off must not make the component its own.
    target = bounded * local.clip(1, 3)
    U = LineSystems(rows, weights, basis, ridge).solve(rows.multiply(target, basis))
    return Components(scale * U.astype(float), V, strengths)


def _floored(sums: Array) -> Array:
    return np.maximum(sums, 1e-3 * sums.mean() + 1e-10)
