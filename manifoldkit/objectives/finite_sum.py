"""A cost that is a sum over samples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._utils.arrays import Array, Point, Vector
from .._utils.inputs import as_array
from .problem import Problem


class FiniteSum(Problem):
    """A cost that is a sum over samples, so that `MinibatchRSGM` can take a few at a time.

    Parameters
    ----------
    manifold, symmetry
        As in `Problem`.
    loss
        `loss(point, *batch)` is the sum of the losses of some samples.
    *data
        One or more arrays with one sample a row. A batch has the same rows of each.
    subgradient
        `subgradient(point, *batch)`, if not autograd's.
    """

    def __init__(
        self,
        manifold: Any,
        loss: Callable[..., Any],
        *data: Any,
        subgradient: Callable[..., Vector] | None = None,
        symmetry: Callable[[Point, Point], Point] | None = None,
    ) -> None:
        self.data = tuple(np.atleast_1d(as_array(array, "data")) for array in data)
        lengths = {len(array) for array in self.data}
        if len(lengths) != 1 or 0 in lengths:
            raise ValueError(
                f"FiniteSum needs arrays of one length above 0, got {sorted(lengths)}."
            )
        self.n_samples = lengths.pop()
        self._loss, self._loss_gradient = loss, subgradient
        super().__init__(manifold, *self._bound_to(self.data), symmetry=symmetry)

    def batch(self, rows: Array) -> Problem:
        """The problem on those samples alone."""
        return Problem(self.manifold, *self._bound_to(tuple(array[rows] for array in self.data)))

    def _bound_to(self, data: tuple[Array, ...]) -> tuple[Any, Any]:
        gradient = self._loss_gradient and partial(_call_on, self._loss_gradient, data)
        return partial(_call_on, self._loss, data), gradient


def _call_on(function: Callable[..., Any], data: tuple[Array, ...], point: Point) -> Any:
    return function(point, *data)
