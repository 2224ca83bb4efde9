"""Sparsity penalties with their proximal maps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import atoms
from .._utils.arrays import Array
from .._utils.inputs import check_positive
from ..manifolds.stiefel import masked_gram

_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Penalty(ABC):
    """`weight` times the sum of the Euclidean norms of some groups of entries."""

    weight: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "weight", check_positive(self.weight, "weight", or_zero=True))

    def __call__(self, X: Array) -> float:
        return self.weight * float(self._group_norms(X).sum())

    def subgradient(self, X: Array) -> Array:
        """The shortest subgradient."""
        return self.weight * X / np.maximum(self._group_norms(X), _TINY)

    def prox(self, Y: Array, t: float) -> Array:
        """argmin ½‖Z − Y‖² + t·penalty(Z): each group shrinks, and the small ones vanish."""
        norms = self._group_norms(Y)
        return Y * (np.maximum(norms - t * self.weight, 0.0) / np.maximum(norms, _TINY))

    @abstractmethod
    def curvature(self, X: Array, Y: Array, t: float) -> Array:
        """The derivative of Λ ↦ Xᵀ·prox(Y + XΛ) at zero, as a p × p × p × p array."""

    @abstractmethod
    def _group_norms(self, X: Array) -> Any: ...


class L1(Penalty):
    """weight·Σ |xᵢⱼ|, which sets entries to zero."""

    def curvature(self, X: Array, Y: Array, t: float) -> Array:
        return masked_gram(X, np.abs(Y) > t * self.weight)

    def _group_norms(self, X: Array) -> Array:
        return np.abs(X)


class L21(Penalty):
    """weight·Σ ‖row i‖, which sets whole rows to zero."""

    def curvature(self, X: Array, Y: Array, t: float) -> Array:
        p, norms = X.shape[1], self._group_norms(Y)
        active = norms[:, 0] > t * self.weight
        X, Y, shrink = X[active], Y[active] / norms[active], t * self.weight / norms[active]
        # On a row with direction y, the derivative of prox is (1 − shrink)·I + shrink·yyᵀ.
        pairs = (X[:, :, None] * Y[:, None, :]).reshape(len(X), p * p)
        along = (pairs.T @ (shrink * pairs)).reshape(p, p, p, p)
        return along + (X.T @ ((1 - shrink) * X))[:, None, :, None] * np.eye(p)[:, None, :]

    def _group_norms(self, X: Array) -> Array:
        return np.abs(X) if X.ndim == 1 else atoms.norm(X, axis=1)[:, None]
