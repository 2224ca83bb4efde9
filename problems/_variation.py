"""A second method for total variation on a manifold, which the scripts compare their answers to."""

import numpy as np


def cyclic_proximal_point(manifold, noisy, weight, n_sweeps=200):
    """Minimize ½ Σ dist(X, noisy)² + weight · Σ dist(neighbours), to about three digits.

    This is the method of Weinmann, Demaret and Storath (2014). The proximal map of each term moves
    its pixels along a geodesic.
    """
    X = noisy
    for length in 2 / np.arange(1, n_sweeps + 1):
        X = manifold.exp(X, length / (1 + length) * manifold.log(X, noisy))
        for lines in X, X.swapaxes(0, 1):
            for first in 0, 1:
                A, B = lines[first:-1:2], lines[first + 1 :: 2]
                share = length * weight / np.maximum(manifold.dist(A, B), 2 * length * weight)
                share = np.expand_dims(share, tuple(range(2, X.ndim)))
                A[:], B[:] = (
                    manifold.exp(P, share * manifold.log(P, Q)) for P, Q in [(A, B), (B, A)]
                )
    return X
