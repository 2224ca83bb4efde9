"""The strongest directions of a large matrix, from a few products with it."""

from collections.abc import Callable

import numpy as np

from .._utils.arrays import Array


def leading_directions(times_gram: Callable[[Array], Array], start: Array, passes: int) -> Array:
    """Orthonormal columns that about span the leading right singular vectors of a matrix A.

    `times_gram(V)` is AᵀA·V. From a Gaussian `start` this is the randomized range finder of Halko,
    Martinsson and Tropp (2011). The result has the shape and the precision of `start`.
    """
    for _ in range(passes):
        start = np.linalg.qr(times_gram(start))[0]
    return start
