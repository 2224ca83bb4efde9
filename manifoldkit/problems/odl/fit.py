"""Dictionary learning in one call, and the coding of new samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import Labels, as_matrix, check_count
from ..._utils.linalg import norm
from ..._utils.report import Report
from ...limits import require_memory
from ...solver.budget import Budget
from ...solver.result import Result
from ...solver.solve import solve
from ...steps import Iterate
from ..robust import magnitude_quantile
from ..samples import blocks, check_width, row_lengths, with_positive_peaks
from .coordinates import Coordinates
from .doubts import mixed, too_dense, too_few_zeros, unexplained_constant
from .problem import ShiftedODL
from .smoothed import NARROWEST, Smoothed
from .steps import UntilFlat


@dataclass(frozen=True, repr=False, eq=False)
class DictionaryFit(Report):
    """The outcome of `learn_dictionary`: ``Y ≈ codes @ dictionary.T``.

    Attributes
    ----------
    dictionary
        D × D, with one unit atom a column; orthogonal unless the data was whitened. The most used
        atom comes first, and the largest entry of each is positive.
    codes
        One row a sample, under its label if Y was a data frame.
    offset
        The point around which the samples are sparse. `codes` include it, so the sparse codes of
        shifted data are ``encode(Y - offset)``.
    analysis
        The D × D matrix that turns samples into codes: the inverse of `dictionary.T`.
    exact
        Whether the codes, less the offset, are exactly sparse. On noisy data they are only small.
    zero_level
        Codes below this share of their sample's length are rounding errors, and are set to zero.
    n_left_out
        The number of samples that were not learned from, as they hold a fill value such as −9999.
    result
        The verdict on the last stage, with the time and evaluations of all.
    stages
        The result of each stage, by name.
    """

    dictionary: Array
    codes: Any
    offset: Array
    analysis: Array
    exact: bool
    zero_level: float
    n_left_out: int
    result: Result
    stages: Mapping[str, Result]
    _labels: Labels
    _spread: float

    def encode(self, Y: Any, n_nonzero: int | None = None) -> Any:
        """The codes of new samples; with `n_nonzero`, only that many of the largest in each."""
        samples = as_matrix(self._labels.align(Y, "Y"), "Y")
        codes = check_width(samples, len(self.dictionary), "Y") @ self.analysis
        return Labels.of(Y).table(self._sparsify(codes, n_nonzero), columns=False)

    def decode(self, codes: Any) -> Any:
        """The samples that `codes` stand for."""
        atoms, columns = range(len(self.dictionary)), Labels.of(codes).columns
        if columns is not None and set(columns) == set(atoms):  # as `encode` labels them
            codes = Labels(columns=atoms).align(codes, "codes")
        values = check_width(as_matrix(codes, "codes"), len(self.dictionary), "codes")
        return Labels(Labels.of(codes).index, self._labels.columns).table(
            values @ self.dictionary.T
        )

    def _sparsify(self, codes: Array, n_nonzero: int | None) -> Array:
        """Zero the rounding errors in `codes`, and all but `n_nonzero` entries a row, in place."""
        D = len(self.dictionary)
        n_dropped = 0 if n_nonzero is None else D - check_count(n_nonzero, "n_nonzero", 1, D)
        for block in blocks(codes):
            # An offset leaves rounding errors of one size in all samples, short or long.
            lengths = self._spread if self.offset.any() else row_lengths(block)[:, None]
            sizes = np.abs(block)
            block *= sizes > self.zero_level * lengths
            block += 0.0  # turns −0 into 0
            if n_dropped:
                smallest = np.argpartition(sizes, n_dropped - 1, axis=1)[:, :n_dropped]
                np.put_along_axis(block, smallest, 0.0, axis=1)
        return codes

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "atoms": len(self.dictionary),
            "samples": len(self.codes),
            "nonzero codes": f"{np.mean(np.asarray(self.codes) != 0):.1%}",
            "size of the offset": f"{norm(self.offset):.3g}",
            **({"samples with fill values": self.n_left_out} if self.n_left_out else {}),
            "stages": ", ".join(self.stages),
            "time": f"{self.result.time:.3g} s",
        }
        return f"Dictionary: {self.result.status.value}", values, self.result.message


def learn_dictionary(
    Y: Any,
    rng: Seed = None,
    *,
    whiten: bool = False,
    n_nonzero: int | None = None,
    max_time: float | None = None,
    callback: Callable[[Iterate[Any]], Any] | None = None,
    progress: bool | None = None,
) -> DictionaryFit:
    """Find the orthogonal dictionary in which the rows of `Y` are sparsest.

    This minimizes ‖(Y − offset)·B‖₁ over orthogonal B and the offset, with the samples weighted
    so that none dominates. If the codes are exactly sparse, the dictionary is exact to rounding.
    If they are noisy, the kinks of the norm are smoothed at the size of the noise.

    Parameters
    ----------
    Y
        N × D, one sample a row.
    rng
        A seed or a `Generator`, for the start.
    whiten
        Whether to whiten first, which allows any invertible dictionary.
    n_nonzero
        Keep only this many of each sample's codes, the largest. The dictionary is the same.
    max_time, callback, progress
        As for `manifoldkit.solve`, and shared by all the stages.

    Returns
    -------
    DictionaryFit
        With `Y ≈ fit.codes @ fit.dictionary.T`.

    Examples
    --------
    >>> from manifoldkit.problems import odl
    >>> planted = odl.random_instance(n_features=10, rng=0)
    >>> fit = odl.learn_dictionary(planted.Y, rng=0)
    >>> fit.result.converged, planted.error(fit.dictionary) < 1e-9
    (True, True)
    """
    budget = Budget(max_time, callback, progress)
    labels, Y = Labels.of(Y), as_matrix(Y, "Y")
    N, D = Y.shape
    if n_nonzero is not None:
        check_count(n_nonzero, "n_nonzero", 1, D)
    require_memory(8 * D * (5 * N + 40 * D), f"A dictionary of {D} atoms from {N} samples")

    coordinates = Coordinates.of(Y, whiten)
    problem = coordinates.problem
    result = solve(problem, x0=problem.initial_point(rng), budget=budget)
    stages, noisy = {"sharp": result}, problem
    if not (result.converged or budget.ended):
        with budget:
            noisy = coordinates.with_lengths()
            widths = _widths(noisy, result.point)
            smoothed = Smoothed(noisy, widths, rough=widths.min() > 0.015)  # for the line search
            result = stages["smoothed"] = solve(
                smoothed, UntilFlat(), result.point, tol=0, budget=budget
            )

    exact = problem.has_zeros(result.point)
    doubts = _doubts(coordinates, problem if exact else noisy, result.point, exact)
    zero_level = _zero_level(problem, result.point) if exact else 1e-14
    atoms, offset = coordinates.model(result.point)
    if not (exact or doubts or coordinates.n_left_out):
        doubts = unexplained_constant(Y, atoms)
    if norm(offset) <= zero_level * coordinates.spread:
        offset = np.zeros(D)
    dictionary = with_positive_peaks(_completed(atoms, offset))
    analysis = np.linalg.inv(dictionary).T if whiten else dictionary
    codes, shift = Y @ analysis, offset @ analysis
    use = sum(np.einsum("ij->j", np.abs(block - shift)) for block in blocks(codes))
    order = np.argsort(-use, kind="stable")
    dictionary, analysis = dictionary[:, order], analysis[:, order]
    for block in blocks(codes):
        block[:] = block.take(order, axis=1)
    fit = DictionaryFit(
        dictionary=dictionary,
        codes=None,
        offset=offset,
        analysis=analysis,
        exact=exact,
        zero_level=zero_level,
        n_left_out=coordinates.n_left_out,
        result=result,
        stages=stages,
        _labels=labels,
        _spread=coordinates.spread,
    )
    codes = labels.table(fit._sparsify(codes, n_nonzero), columns=False)
    result = budget.conclude(replace(result, point=dictionary), doubts)
    return replace(fit, codes=codes, result=result)


def _widths(problem: ShiftedODL, point: Array) -> Array:
    """About 1.4 standard deviations of the noise; but wider for an atom that is not sparse."""
    small = problem.small_codes(point)
    return np.maximum(np.maximum(5 * magnitude_quantile(small), 2 * small), NARROWEST)


def _doubts(coordinates: Coordinates, problem: ShiftedODL, point: Array, exact: bool) -> list[str]:
    if exact:
        is_complete = point.shape[1] == len(coordinates.centre)
        return too_few_zeros(problem, point, is_complete) or mixed(problem, point)
    if coordinates.n_filled > coordinates.n_left_out:
        return [f"{coordinates.n_filled} samples seem to hold a fill value, too many to leave out."]
    return too_dense(problem, point) or mixed(problem, point)


def _zero_level(problem: ShiftedODL, point: Array) -> float:
    """Well above the codes that should be zero, which are as accurate as the data and B allow."""
    rounding = np.median(problem.few.small_codes(point)) * problem.scale
    return float(np.clip(300 * rounding, 1e-10, 1e-6))


def _completed(atoms: Array, offset: Array) -> Array:
    """`atoms`, and an orthonormal basis of the directions in which no sample varies."""
    D, rank = atoms.shape
    if rank == D:
        return atoms
    basis = np.linalg.qr(np.column_stack([atoms, offset]), mode="complete")[0]
    return np.hstack([atoms, basis[:, rank:]])
