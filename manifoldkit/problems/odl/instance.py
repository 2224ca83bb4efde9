"""Random data with a planted dictionary."""

from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import as_array, check_count, check_positive
from ..._utils.linalg import norm
from ...limits import require_memory
from ...manifolds import Stiefel
from ...symmetries import signed_permutation


@dataclass(frozen=True, eq=False)
class Instance:
    """Samples `Y = codes @ dictionary.T`, plus any noise."""

    Y: Array
    dictionary: Array
    codes: Array

    def error(self, atoms: Array) -> float:
        """The Frobenius distance of one atom, several or all from the nearest planted ones."""
        atoms = as_array(atoms, "atoms").reshape(len(self.dictionary), -1)
        return norm(atoms - signed_permutation(self.dictionary, atoms))


def random_instance(
    n_features: int = 70,
    n_samples: int | None = None,
    sparsity: float = 0.3,
    *,
    noise: float = 0.0,
    rng: Seed = None,
) -> Instance:
    """The Bernoulli–Gaussian model, with a uniformly random orthogonal dictionary.

    Parameters
    ----------
    n_features
        The dimension D.
    n_samples
        N; by default 10·D^1.5.
    sparsity
        The probability that a code is not zero. If so, it is standard normal.
    noise
        The standard deviation of Gaussian noise on every entry of Y.
    rng
        A seed or a `Generator`.
    """
    D = check_count(n_features, "n_features")
    N = round(10 * D**1.5) if n_samples is None else check_count(n_samples, "n_samples")
    if check_positive(sparsity, "sparsity") > 1:
        raise ValueError(f"sparsity is a probability and must be at most 1, got {sparsity}.")
    require_memory(32 * D * (N + D), f"An instance with {N} samples in dimension {D}")
    generator = np.random.default_rng(rng)
    # The codes come first, so that a random start from the same seed is not the answer.
    codes = generator.standard_normal((N, D)) * (generator.random((N, D)) < sparsity)
    dictionary = Stiefel(D, D).random_point(generator)
    Y = codes @ dictionary.T
    if check_positive(noise, "noise", or_zero=True):
        Y += noise * generator.standard_normal(Y.shape)
    return Instance(Y, dictionary, codes)
