"""The chain rule for one operation of a tape.

autograd has a rule for every operation. Its rules are themselves traceable, which makes them slow,
so those of the few operations that every cost uses are written here in plain NumPy.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import autograd.numpy as anp
import numpy as np
import scipy
from autograd.core import SparseObject, primitive_vjps, vspace
from autograd.numpy.numpy_boxes import ArrayBox

from .._utils.arrays import Array
from .quadratic import LARGE, transposed_product

_PRODUCTS = anp.matmul, anp.dot
_ORDER_STATISTIC = (
    "To fit a median, minimize mk.atoms.l1(residuals). The k-th largest entry is "
    "mk.atoms.sum_largest(x, k) - mk.atoms.sum_largest(x, k - 1), or np.sort(x)[-k]."
)
_REMEDIES = {
    "median": _ORDER_STATISTIC,
    "quantile": _ORDER_STATISTIC,
    "percentile": _ORDER_STATISTIC,
    "sort": "Sort a vector, or use mk.atoms.sum_largest.",
    "eigvalsh": "Use mk.atoms.max_eigenvalue(S), or np.linalg.eigh(S)[0].",
    "norm(x, 1)": "Use mk.atoms.l1(x).",
    "norm(x, 2)": "Use mk.atoms.spectral(x).",
    "norm(x, inf)": "Use mk.atoms.max_norm(x).",
    "norm(x, -inf)": "Use -mk.atoms.max(-abs(x)).",
}


class _Slice(NamedTuple):
    """An array like `whole` that is zero, except for `part` at `index`."""

    whole: Array
    index: Any
    part: Array


class Sum:
    """The sum of the derivatives that reach one value, with as few copies as it can."""

    __slots__ = ("_own", "value")

    def __init__(self, first: Any) -> None:
        self.value, self._own = first, False
        if type(first) is _Slice:
            self.value, self._own = np.zeros_like(first.whole), True
            self.value[first.index] = first.part
        elif type(first) is SparseObject:
            self.value = first.mut_add(first.vs.zeros())

    def add(self, term: Any) -> None:
        if type(term) is _Slice:
            if not self._own:
                self.value, self._own = np.array(self.value, term.whole.dtype), True
            self.value[term.index] += term.part
        elif isinstance(self.value, tuple | list):  # the several results of eigh or svd
            self.value = vspace(self.value).add(self.value, Sum(term).value)
        else:
            self.value = self.value + Sum(term).value


def pull_back(operation: Any, value: Any, arguments: Any, outer: Any) -> Iterable[Any]:
    """The derivative in each argument that varies, from the derivative `outer` in the value."""
    function, places = operation.function, operation.places
    if function in _PRODUCTS and len(places) == 1:
        share = _of_quadratic_form(places[0], outer, value, *arguments)
        if share is not None:
            return [share]
    if (rule := RULES.get(function)) and not operation.options:
        shares = [rule(place, outer, *arguments) for place in places]
        if shares[0] is not None:
            return shares
    if function not in primitive_vjps:
        raise _no_derivative(function.__name__)
    if function.__name__ == "norm" and (order := _order(*arguments, **operation.options)):
        raise _no_derivative(f"norm(x, {order})")
    try:
        return primitive_vjps[function](places, value, arguments, operation.options)(outer)
    except NotImplementedError as error:
        raise _no_derivative(function.__name__) from error


def _of_quadratic_form(place: int, outer: Any, value: Any, A: Any, B: Any) -> Array | None:
    S, x = (A, B) if place else (B, A)
    if not (type(S) is type(x) is np.ndarray and S.size >= LARGE and S.ndim == 2 >= x.ndim > 0):
        return None
    if place:
        return transposed_product(S, x, value, np.asarray(outer))
    share = transposed_product(S.T, x.T, value.T, np.asarray(outer).T)
    return None if share is None else share.T


def _order(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """The order of a norm, if it is one for which autograd's rule is missing or gives NaN."""
    of_matrix = isinstance(axis, tuple) or (axis is None and np.ndim(x) == 2)
    return ord if ord in (1, np.inf, -np.inf) or (of_matrix and ord == 2) else None


def _no_derivative(name: str) -> TypeError:
    remedy = _REMEDIES.get(name, "Write it another way, or pass subgradient= to Problem.")
    return TypeError(f"autograd has no derivative of `{name}`. {remedy}")


def _like(share: Any, argument: Any) -> Any:
    """Undo broadcasting, and the promotion of real to complex."""
    if share.shape != (shape := getattr(argument, "shape", ())):
        extra = share.ndim - len(shape)
        ones = [extra + axis for axis, size in enumerate(shape) if size == 1]
        share = share.sum(axis=(*range(extra), *ones)).reshape(shape)
    return share.real if share.dtype.kind == "c" and np.isrealobj(argument) else share


def _add(place: int, outer: Any, *terms: Any) -> Any:
    return _like(np.asarray(outer), terms[place])


def _subtract(place: int, outer: Any, *terms: Any) -> Any:
    return _like(np.negative(outer) if place else np.asarray(outer), terms[place])


def _negative(place: int, outer: Any, array: Any) -> Any:
    return -outer


def _multiply(place: int, outer: Any, *factors: Any) -> Any:
    return _like(np.asarray(np.multiply(outer, factors[1 - place])), factors[place])


def _power(place: int, outer: Any, base: Any, exponent: Any) -> Any:
    squared = place == 0 and isinstance(exponent, int | float) and exponent == 2
    return 2 * outer * base if squared else None


def _matmul(place: int, outer: Any, A: Any, B: Any) -> Any:
    A, B, outer = np.asarray(A), np.asarray(B), np.asarray(outer)
    if A.ndim > 1 and B.ndim > 1:
        return _like(_transposed(A) @ outer, B) if place else _like(outer @ _transposed(B), A)
    if A.ndim > 2 or B.ndim > 2:
        return None
    if place:
        return _like(outer @ A if A.ndim == 2 else np.multiply.outer(A, outer), B)
    return _like(B @ outer if B.ndim == 2 else np.multiply.outer(outer, B), A)


def _dot(place: int, outer: Any, A: Any, B: Any) -> Any:
    return _matmul(place, outer, A, B) if {np.ndim(A), np.ndim(B)} <= {1, 2} else None


def _transposed(M: Array) -> Array:
    """Stacks of small matrices are multiplied several times faster in C order."""
    return np.ascontiguousarray(M.mT) if M.ndim > 2 and M.shape[-1] * M.shape[-2] < 100 else M.mT


def _sum(place: int, outer: Any, array: Any, *axis: Any) -> Any:
    return None if axis else np.full(np.shape(array), outer)


def _reshape(place: int, outer: Any, array: Any, *shape: Any) -> Any:
    return None if len(shape) > 1 or "F" in map(str, shape) else np.reshape(outer, np.shape(array))


def _transpose(place: int, outer: Any, array: Any, *axes: Any) -> Any:
    return None if axes else np.transpose(outer)


def _index(place: int, outer: Any, array: Any, index: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return None
    parts = index if type(index) is tuple else (index,)
    if all(type(part) in (int, slice) or part is None or part is ... for part in parts):
        return _Slice(array, index, outer)
    if not all(type(part) is np.ndarray and part.dtype.kind == "i" for part in parts):
        return None
    # Rows that were gathered, perhaps more than once: add them up with a sparse product.
    leading = array.shape[: len(parts)]
    rows = np.ravel_multi_index(parts, leading, mode="wrap").ravel()
    if not rows.size:
        return None
    n_rows, outer = math.prod(leading), np.reshape(outer, (len(rows), -1))
    if outer.shape[1] == 1 and outer.dtype.kind == "f":
        return np.bincount(rows, outer[:, 0], n_rows).reshape(array.shape)
    if outer.size < 1000:
        return None
    pointers = np.arange(len(rows) + 1)
    gather = scipy.sparse.csc_array((np.ones(len(rows)), rows, pointers), (n_rows, len(rows)))
    return (gather @ outer).reshape(array.shape)


RULES: dict[Any, Callable[..., Any]] = {
    anp.add: _add,
    anp.subtract: _subtract,
    anp.negative: _negative,
    anp.multiply: _multiply,
    anp.power: _power,
    anp.matmul: _matmul,
    anp.dot: _dot,
    anp.sum: _sum,
    anp.reshape: _reshape,
    anp.ravel: _reshape,
    anp.transpose: _transpose,
    ArrayBox.__getitem__: _index,
}
