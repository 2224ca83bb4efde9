"""scikit-learn estimators over the one-call functions. They need the `sklearn` extra."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from ._utils.arrays import Array
from ._utils.inputs import as_entries, as_matrix
from .limits import require_memory
from .problems import dpcp, odl, rgnmr
from .solver.result import warn_caller

__all__ = ["OrthogonalDictionaryLearning", "RobustImputer", "RobustSubspace"]


class _Transformer(TransformerMixin, BaseEstimator):
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _take(self, X: Any, *, fitting: bool = False) -> Any:
        """Check `X` against the fit, and give it without labels."""
        if not fitting:
            check_is_fitted(self)
        # scikit-learn would drop masks, sum repeated coordinates, read dates as numbers and not
        # name a text column.
        if issparse(X) or np.ma.isMaskedArray(X) or hasattr(X, "columns") or hasattr(X, "iloc"):
            values = X if issparse(X) else as_matrix(X, allow_nan=True)
            validate_data(self, X, reset=fitting, skip_check_array=True)
            return values
        return validate_data(self, X, reset=fitting, dtype=float, ensure_all_finite=False)

    def _rng(self) -> Any:
        legacy = isinstance(self.random_state, np.random.RandomState)
        return self.random_state.randint(2**31 - 1) if legacy else self.random_state


class RobustSubspace(ClassNamePrefixFeaturesOutMixin, _Transformer):
    """PCA that ignores outliers, and says which they are. See `dpcp.fit_subspace`.

    It has the methods of scikit-learn's outlier detectors. Unlike those it flags no fixed share of
    the samples: on clean data it flags none.

    Parameters
    ----------
    n_components, codim
        The subspace's dimension, or its number of normals. With neither, it is chosen.
    affine
        Whether the subspace may miss the origin.
    threshold
        The largest distance of an inlier. By default it is estimated.
    random_state
        A seed, a `Generator` or a `RandomState`.

    Attributes
    ----------
    components_, normals_
        Orthonormal rows along the subspace, and across it.
    center_
        A point on the subspace.
    inlier_mask_
        Which training samples are inliers.
    fit_
        The whole `SubspaceFit`, with its verdict in `fit_.result`.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        codim: int | None = None,
        affine: bool = False,
        threshold: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.codim = codim
        self.affine = affine
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the subspace."""
        X, dim = self._take(X, fitting=True), self.n_components
        fit = dpcp.fit_subspace(
            X, self.codim, self.affine, self._rng(), dim=dim, threshold=self.threshold
        )
        self.fit_, self.components_, self.center_ = fit, fit.basis.T, fit.offset
        self.n_components_ = self._n_features_out = fit.dim
        self.inlier_mask_, self.offset_ = fit.inliers, -fit.threshold
        return self

    @property
    def normals_(self) -> Array:
        return self.fit_.normals.T  # on demand: a small subspace has very many normals

    def transform(self, X: Any) -> Array:
        """The coordinates of each sample's nearest point on the subspace."""
        X = self._take(X)
        return self.fit_.transform(X)

    def inverse_transform(self, X: Any) -> Array:
        """The points of the subspace that have these coordinates."""
        check_is_fitted(self)
        return as_matrix(X) @ self.components_ + self.center_

    def decision_function(self, X: Any) -> Array:
        """How far each sample is within the threshold: negative for an outlier."""
        X = self._take(X)
        return self.fit_.margin(X)

    def score_samples(self, X: Any) -> Array:
        """`decision_function` shifted by `offset_`: minus the distance, if noise has one size."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Array:
        """1 for an inlier and −1 for an outlier."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and label the same samples as `predict` does."""
        return np.where(self.fit(X).inlier_mask_, 1, -1)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean distance from the subspace, which is DPCP's cost."""
        X = self._take(X)
        return -float(np.mean(self.fit_.distance(X)))


class OrthogonalDictionaryLearning(ClassNamePrefixFeaturesOutMixin, _Transformer):
    """The basis in which the samples are sparsest. See `odl.learn_dictionary`.

    Parameters
    ----------
    whiten
        Whether to whiten first, which allows any invertible dictionary.
    n_nonzero
        How many codes of each sample `transform` keeps. By default all.
    random_state
        A seed, a `Generator` or a `RandomState`.

    Attributes
    ----------
    components_
        The atoms, as rows.
    offset_
        The point around which the samples are sparse. The codes include it.
    fit_
        The whole `DictionaryFit`, with its verdict in `fit_.result`.
    """

    def __init__(
        self, *, whiten: bool = False, n_nonzero: int | None = None, random_state: Any = None
    ) -> None:
        self.whiten = whiten
        self.n_nonzero = n_nonzero
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the dictionary."""
        X = self._take(X, fitting=True)
        fit = odl.learn_dictionary(X, self._rng(), whiten=self.whiten, n_nonzero=self.n_nonzero)
        self.fit_, self.components_, self.offset_ = fit, fit.dictionary.T, fit.offset
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Any) -> Array:
        """The sparse codes."""
        X = self._take(X)
        return self.fit_.encode(X, self.n_nonzero)

    def inverse_transform(self, X: Any) -> Array:
        """The samples that these codes stand for."""
        check_is_fitted(self)
        return self.fit_.decode(as_matrix(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean l1 norm of the full codes: sparser is better."""
        X = self._take(X)
        return -float(np.abs(self.fit_.encode(X)).sum(axis=1).mean())


class RobustImputer(OneToOneFeatureMixin, _Transformer):
    """Fill gaps from a low-rank model that ignores corrupted entries. See `rgnmr.complete`.

    The next step of a pipeline needs numbers, so unlike `complete` this leaves no NaN. A row with
    too few entries gets its most likely values. A column that the model cannot determine gets its
    median, or zero if it was empty; `fit` warns of these.

    Parameters
    ----------
    rank
        An upper bound on the rank. By default there is none.
    n_outliers
        The number of corrupted entries, if known.
    bounds
        The lowest and the highest value to fill in: each a number, one a column, or ``None``.
    keep_observed
        False replaces the observed entries by the model's too, which removes their errors.
    random_state
        A seed, a `Generator` or a `RandomState`.

    Attributes
    ----------
    rank_
        The rank found.
    fit_
        The `CompletionFit` without its rows: `V`, `column_noise`, and the verdict in `result`.
    """

    def __init__(
        self,
        rank: int | None = None,
        *,
        n_outliers: int | None = None,
        bounds: tuple[Any, Any] | None = None,
        keep_observed: bool = True,
        random_state: Any = None,
    ) -> None:
        self.rank = rank
        self.n_outliers = n_outliers
        self.bounds = bounds
        self.keep_observed = keep_observed
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the low-rank model."""
        X = self._take(X, fitting=True)
        fit = rgnmr.complete(
            X, self.rank, self.n_outliers, self._rng(), bounds=self.bounds, warn=False
        )
        if fit.result.converged and fit.undetermined_cols.size:
            message = f"The entries do not determine the columns {fit.undetermined_cols}."
            warn_caller(message, rgnmr.UndeterminedWarning)
        fit.result.warn()
        _, cols, values, _ = as_entries(X)
        self._medians = np.zeros(len(fit.undetermined_cols))
        for k in np.flatnonzero(np.isin(fit.undetermined_cols, cols)):
            self._medians[k] = np.median(values[cols == fit.undetermined_cols[k]])
        self.fit_, self.rank_ = fit.without_rows(), fit.rank
        return self

    def transform(self, X: Any) -> Array:
        """`X` with its gaps filled. Each row is fitted on its own."""
        X = self._take(X)
        filled, open_ = self.fit_.complete_rows(X, guess=True), self.fit_.undetermined_cols
        filled[:, open_] = self._medians.clip(*self.fit_.bounds[:, open_])
        rows, cols, values, _ = as_entries(X)
        kept = (self.fit_.col_blocks[cols] < 0) | self.keep_observed
        filled[rows[kept], cols[kept]] = values[kept]
        return filled

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the median error on a fifth of the observed entries, predicted from the others."""
        rows, cols, values, shape = as_entries(self._take(X))
        require_memory(8 * shape[0] * shape[1], f"Scoring {shape[0]} × {shape[1]} entries")
        hidden = np.random.default_rng(0).permutation(len(values)) % 5 == 0
        shown = np.full(shape, np.nan)
        shown[rows[~hidden], cols[~hidden]] = values[~hidden]
        errors = self.fit_.complete_rows(shown, guess=True)[rows, cols] - values
        return -float(np.nanmedian(np.abs(errors[hidden])))
