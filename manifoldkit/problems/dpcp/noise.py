"""A model of the squared distances from a subspace: small for inliers, large for outliers."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammainccinv

from ..._utils.arrays import Array
from .cloud import Cloud


@dataclass(frozen=True)
class Noise:
    """A mixture of two gamma laws for the squared distances q of a cloud's points.

    Attributes
    ----------
    share
        The share of inliers.
    variance
        Their mean q, in the units of `profile`.
    stray_variance
        The outliers' mean q, in units of the cloud's `reach`.
    shape
        Half the degrees of freedom: c/2 for Gaussian noise in c normal directions, and less if
        its size varies between directions or samples.
    additive
        Whether the noise has one size for all samples, rather than growing with their lengths.
    codim
        The number c of normal directions.
    """

    share: float
    variance: float
    stray_variance: float
    shape: float
    additive: bool
    codim: int

    @classmethod
    def estimate(cls, cloud: Cloud, q: Array, membership: Array, rank: int, codim: int) -> "Noise":
        """The maximum-likelihood model, given how surely each point is an inlier (the M step)."""
        count, stray = float(membership.sum()), 1 - membership
        additive = cloud.affine or _looks_additive(cloud, q, membership)
        inlier_q, stray_q = q / profile(cloud, additive), q / cloud.reach
        variance = float(membership @ inlier_q) / count
        stray_variance = float(stray @ stray_q + variance) / float(stray.sum() + 1e-9 * len(q))
        shape = 0.5
        if codim > 1:  # Minka's approximation to the gamma law's likelihood equation
            spread = count * math.log(variance) - membership @ np.log(inlier_q)
            spread += stray.sum() * math.log(stray_variance) - stray @ np.log(stray_q)
            s = max(spread / len(q), 1e-9)
            shape = float(
                np.clip((3 - s + math.hypot(s + 3, (12 * s) ** 0.5)) / 12 / s, 0.5, codim / 2)
            )
        unbiased = variance * count / max(count - rank, 1.0)  # the fit absorbs `rank` distances
        return cls(count / len(q), unbiased, stray_variance, shape, additive, codim)

    def memberships(self, cloud: Cloud, q: Array) -> tuple[Array, float]:
        """How surely each point is an inlier (the E step), and minus the log-likelihood."""
        k, inside = self.shape, self.variance * profile(cloud, self.additive)
        as_inlier = math.log(self.share) - k * (np.log(inside) + q / inside)
        constant = len(q) * (k * math.log(k) - math.lgamma(k))
        if k < self.codim / 2:  # the density of the residual vectors, which other subspaces share
            constant += (k - self.codim / 2) * np.log(q).sum()
        if self.share >= 1:
            return np.ones(len(q)), -float(as_inlier.sum() + constant)
        outside = np.maximum(self.stray_variance * cloud.reach, self._separation * inside)
        as_outlier = math.log(1 - self.share) - k * (np.log(outside) + q / outside)
        odds = np.clip(as_inlier - as_outlier, -300, 300)
        membership = expit(odds)
        total = np.maximum(as_inlier, as_outlier) - np.log(np.maximum(membership, 1 - membership))
        return membership, -float(total.sum() + constant)

    def cutoff(self, n_samples: int) -> float:
        """The q, in the units of `profile`, past which a typical sample is likelier an outlier."""
        k = self.shape
        if self.share >= 1:  # nothing to weigh against, so let hardly any inlier fall outside
            return self.variance * gammainccinv(k, 1e-3 / n_samples) / k
        ratio = max(self.stray_variance / self.variance, self._separation)
        even = (math.log(ratio) + math.log(self.share / (1 - self.share)) / k) / (1 - 1 / ratio)
        return self.variance * max(even, gammainccinv(k, 0.05) / k)

    @property
    def _separation(self) -> float:
        """The least ratio of the two variances. Closer laws would only split the inliers."""
        return (1.5 + 1.75 / math.sqrt(self.shape)) ** 2


def profile(cloud: Cloud, additive: bool) -> Array | float:
    """How the variance of the noise differs between a cloud's points."""
    return cloud.lengths**-2 if additive and not cloud.affine else 1.0


def _looks_additive(cloud: Cloud, q: Array, membership: Array) -> bool:
    """Whether the inliers' distances are likelier to have one size than their angles are."""
    squares, count = cloud.lengths**2, membership.sum()
    gain = math.log((membership @ q) / (membership @ (q * squares))) * count
    return bool(gain + membership @ np.log(squares) > 2)
