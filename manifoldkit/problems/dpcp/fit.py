"""A fitted subspace, and what it says about new samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ..._utils.inputs import Labels, as_matrix
from ..._utils.report import Report
from ...solver.result import Result
from ..samples import check_width, row_lengths, with_positive_peaks
from .representation import Representation


@dataclass(frozen=True, repr=False, eq=False)
class SubspaceFit(Report):
    """The outcome of `fit_subspace`.

    Attributes
    ----------
    offset
        A point on the subspace: the mean of the inliers if it is affine, and else the origin.
    distances
        The Euclidean distance of each sample from the subspace.
    inliers
        Whether each sample is an inlier. Both carry the row labels if X was a data frame.
    threshold
        The largest distance of an inlier; or, if `relative`, that over the sample's length.
    relative
        True for a linear subspace whose noise grows with the samples' lengths, or is zero.
    result
        The verdict on the refinement, with the time and evaluations of all. Its point is `normals`
        or `basis`, whichever has fewer columns.
    stages
        The result of each stage, by name.
    """

    offset: Array
    distances: Any
    inliers: Any
    threshold: float
    relative: bool
    result: Result
    stages: Mapping[str, Result]
    _form: Representation
    _columns: Labels

    @property
    def dim(self) -> int:
        """The dimension d of the subspace."""
        return self._form.dim

    @property
    def codim(self) -> int:
        """The number c = D − d of its normals."""
        return self._form.codim

    @cached_property
    def normals(self) -> Array:
        """D × c, orthonormal columns orthogonal to the subspace."""
        return with_positive_peaks(self._form.normals(self.result.point))

    @cached_property
    def basis(self) -> Array:
        """D × d, orthonormal columns along the subspace."""
        return with_positive_peaks(self._form.basis(self.result.point))

    def distance(self, X: Any) -> Any:
        """The distance of each new sample from the subspace."""
        distances = self._form.distances(self._samples(X), self.result.point, self.offset)
        return Labels.of(X).per_row(distances)

    def margin(self, X: Any) -> Any:
        """How far each new sample is within the threshold: negative for an outlier."""
        samples = self._samples(X)
        room = allowance(samples, self.threshold, self.relative)
        return Labels.of(X).per_row(room - self.distance(samples))

    def is_inlier(self, X: Any) -> Any:
        """Whether each new sample is an inlier."""
        return self.margin(X) >= 0

    def transform(self, X: Any) -> Any:
        """The coordinates in `basis` of each new sample's nearest point on the subspace."""
        return Labels.of(X).table((self._samples(X) - self.offset) @ self.basis, columns=False)

    def project(self, X: Any) -> Any:
        """Each new sample's nearest point on the subspace."""
        nearest = self.transform(self._samples(X)) @ self.basis.T + self.offset
        labels = Labels.of(X)
        table = Labels.of(self._columns.align(X)).table(nearest)
        return table if labels.index is None else labels.align(table)

    def _samples(self, X: Any) -> Array:
        return check_width(as_matrix(self._columns.align(X)), self._form.width, "X")

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "dimension": f"{self.dim} in {self._form.width}",
            "inliers": f"{np.sum(self.inliers)} of {len(self.inliers)}",
            "threshold": f"{self.threshold:.3g}" + " of a sample's length" * self.relative,
            "time": f"{self.result.time:.3g} s",
        }
        return f"Subspace: {self.result.status.value}", values, self.result.message


def allowance(X: Array, threshold: float, relative: bool) -> Array | float:
    """The largest distance at which each sample is an inlier."""
    return threshold * row_lengths(X) if relative else threshold
