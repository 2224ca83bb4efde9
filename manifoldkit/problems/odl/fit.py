"""A learned dictionary, and the coding of new samples with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ..._utils.inputs import Labels, as_matrix, check_count
from ..._utils.report import Report
from ...solver.result import Result
from ..samples import blocks, check_width, row_lengths


@dataclass(frozen=True, repr=False, eq=False)
class DictionaryFit(Report):
    """The outcome of `learn_dictionary`: `Y ≈ codes @ dictionary.T`.

    Attributes
    ----------
    dictionary
        D × D, with one unit atom a column; orthogonal unless the data was whitened. The most used
        atom comes first, and the largest entry of each is positive.
    codes
        One row a sample, under its label if Y was a data frame.
    analysis
        The D × D matrix that turns samples into codes: the inverse of `dictionary.T`.
    exact
        Whether the codes are exactly sparse. On noisy data they are only small.
    zero_level
        Codes below this share of their sample's length are rounding errors, and are set to zero.
    result
        The verdict on the last stage, with the time and evaluations of all.
    stages
        The result of each stage, by name.
    """

    dictionary: Array
    codes: Any
    analysis: Array
    exact: bool
    zero_level: float
    result: Result
    stages: Mapping[str, Result]
    _labels: Labels

    def encode(self, Y: Any, n_nonzero: int | None = None) -> Any:
        """The codes of new samples; with `n_nonzero`, only that many of the largest in each."""
        samples = check_width(as_matrix(Y, "Y"), len(self.dictionary), "Y")
        codes = sparsify(samples @ self.analysis, self.zero_level, n_nonzero)
        return Labels.of(Y).table(codes, columns=False)

    def decode(self, codes: Any) -> Any:
        """The samples that `codes` stand for."""
        values = check_width(as_matrix(codes, "codes"), len(self.dictionary), "codes")
        return Labels(Labels.of(codes).index, self._labels.columns).table(
            values @ self.dictionary.T
        )

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "atoms": len(self.dictionary),
            "samples": len(self.codes),
            "nonzero codes": f"{np.mean(np.asarray(self.codes) != 0):.1%}",
            "stages": ", ".join(self.stages),
            "time": f"{self.result.time:.3g} s",
        }
        return f"Dictionary: {self.result.status.value}", values, self.result.message


def sparsify(codes: Array, zero_level: float, n_nonzero: int | None) -> Array:
    """Zero the rounding errors in `codes`, and all but `n_nonzero` entries a row, in place."""
    D = codes.shape[1]
    n_dropped = 0 if n_nonzero is None else D - check_count(n_nonzero, "n_nonzero", 1, D)
    for block in blocks(codes):
        sizes = np.abs(block)
        block *= sizes > zero_level * row_lengths(block)[:, None]
        if n_dropped:
            smallest = np.argpartition(sizes, n_dropped - 1, axis=1)[:, :n_dropped]
            np.put_along_axis(block, smallest, 0.0, axis=1)
    codes += 0.0  # turns −0 into 0
    return codes
