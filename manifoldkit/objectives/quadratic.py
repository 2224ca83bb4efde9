"""The gradient of xᵀSx without a second product with S, if S is symmetric."""

import numpy as np

from .._utils.arrays import Array
from .._utils.linalg import norm

LARGE = 2**16
"""The entries of a matrix from which this pays."""

_probes: dict[tuple[int, int, float], tuple[Array, Array]] = {}


def transposed_product(S: Array, x: Array, product: Array, outer: Array) -> Array | None:
    """Sᵀ·outer from `product` = Sx, if `outer` is a multiple of x and Sᵀx = Sx; otherwise `None`.

    The second condition is tested on every call, against one random vector (Freivalds, 1977).
    """
    if S.shape != (len(x), len(x)) or not S.dtype == x.dtype == outer.dtype == float:
        return None
    factor = np.vdot(x, outer) / (np.vdot(x, x) or 1.0)
    if not norm(outer - factor * x) <= 1e-14 * norm(outer):
        return None
    r, Sr = _probe(S)
    mismatch = norm(np.atleast_1d(r @ product - Sr @ x))
    return factor * product if mismatch <= 1e-12 * norm(product) else None


def _probe(S: Array) -> tuple[Array, Array]:
    """A random r, and Sr. An entry that has gone out of date only fails the test."""
    key = S.ctypes.data, len(S), S.trace()
    if (found := _probes.get(key)) is None:
        if len(_probes) > 16:
            _probes.clear()
        r = np.random.default_rng(0).standard_normal(len(S))
        found = _probes[key] = r, S @ r
    return found
