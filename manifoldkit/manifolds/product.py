"""Products of manifolds, ours and pymanopt's."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from .._utils.arrays import Array, Parts, Point, Seed, Vector
from .base import as_manifold
from .compound import Compound, CompoundCoordinates
from .coordinates import Coordinates
from .stacks import Shape, leading_shape


class Product(Compound):
    """Several unknowns at once. A point is a tuple with one point of each factor.

    `dist` is the norm of the vector of the factors' distances.
    """

    def __init__(self, manifolds: Sequence[Any]) -> None:
        if not isinstance(manifolds, Sequence) or not manifolds:
            raise ValueError(f"Product takes a list of one or more manifolds, got {manifolds!r}.")
        self.manifolds = factors = tuple(as_manifold(factor) for factor in manifolds)
        super().__init__(
            " × ".join(map(str, factors)),
            sum(factor.dim for factor in factors),
            tuple(factor.shape for factor in factors),
            tuple(factor.num_values for factor in factors),
        )
        self.max_step = math.hypot(*(factor.max_step for factor in factors))

    @cached_property
    def broadcasts(self) -> bool:  # type: ignore[override]
        return all(factor.broadcasts for factor in self.manifolds)

    @cached_property
    def has_own_metric(self) -> bool:
        own = type(self).coordinates is not Product.coordinates
        return own or any(factor.has_own_metric for factor in self.manifolds)

    def coordinates(self, point: Point) -> Coordinates:
        return _ProductCoordinates(self, point)

    def _each(self, method: str, *arguments: Any, **options: Any) -> Parts:
        return Parts(
            getattr(factor, method)(*(parts[i] for parts in arguments), **options)
            for i, factor in enumerate(self.manifolds)
        )

    def random_point(self, rng: Seed = None, leading: Shape = ()) -> Point:
        return self._each("random_point", rng=np.random.default_rng(rng), **_stack(leading))

    def other_components(self, point: Point) -> list[Point]:
        """Up to 15 of them: their number doubles with every factor O(n)."""
        choices = [[x, *others] for x, others in zip(point, self._each("other_components", point))]
        return [Parts(parts) for parts in itertools.islice(itertools.product(*choices), 1, 16)]

    def check_point(self, point: Any, name: str = "point", leading: Shape = ()) -> Point:
        self._require_parts(point, name)
        names = [f"{name}[{i}]" for i in range(len(point))]
        return self._each("check_point", point, names, **_stack(leading))

    _axes = (-1,)

    def _chord(self, x: Point, y: Point) -> Any:
        return self._joined(self._each("_separation", x, y, chordal=True))

    def _arc(self, x: Point, y: Point) -> Any:
        return self._joined(self._each("_separation", x, y, chordal=False))

    def _joined(self, arrays: Parts) -> Any:
        """The factors' arrays, side by side along one real axis."""
        rows = []
        for factor, z in zip(self.manifolds, arrays):
            z = anp.reshape(z, (*z.shape[: -len(factor._axes)], -1))
            rows += [anp.real(z), anp.imag(z)] if z.dtype.kind == "c" else [z]
        leading = np.broadcast_shapes(*(row.shape[:-1] for row in rows))
        rows = [row if row.shape[:-1] == leading else row + np.zeros((*leading, 1)) for row in rows]
        return anp.concatenate(rows, axis=-1)

    def _size(self, point: Point) -> float:
        return math.hypot(*self._each("_size", point))

    def _operand(self, point: Any) -> Point:
        self._require_parts(getval(point), "The point")
        return point

    def _require_parts(self, point: Any, name: str) -> None:
        count = len(self.manifolds)
        if not isinstance(point, tuple | list) or len(point) != count:
            found = f"{len(point)}" if isinstance(point, tuple | list) else type(point).__name__
            raise ValueError(f"{name} must be a tuple of {count} parts for {self}, got {found}.")


class _ProductCoordinates(CompoundCoordinates):
    """Those of the factors, one after the other; in a stack of points, for each point in turn."""

    def __init__(self, manifold: Product, point: Point) -> None:
        super().__init__(manifold, point)
        self.factors = manifold._each("coordinates", point)
        self.copies = math.prod(leading_shape(point, manifold.shape))

    def to_tangent(self, numbers: Array) -> Vector:
        rows, parts, end = numbers.reshape(self.copies, -1), [], 0
        for factor in self.factors:
            start, end = end, end + math.prod(factor.manifold.blocks)
            parts.append(factor.to_tangent(rows[:, start:end].ravel()))
        return Parts(parts)

    def _joined(self, method: str, parts: Vector) -> Array:
        numbers = (getattr(factor, method)(part) for factor, part in zip(self.factors, parts))
        return np.concatenate([each.reshape(self.copies, -1) for each in numbers], axis=1).ravel()


def _stack(leading: Shape) -> dict[str, Shape]:
    """A factor that does not broadcast need not know this keyword."""
    return {"leading": leading} if leading else {}
