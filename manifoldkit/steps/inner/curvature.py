"""The memory of L-BFGS, in the compact form of Byrd, Nocedal and Schnabel (1994)."""

from collections.abc import Callable

import numpy as np

from ..._utils.arrays import Array


class Curvature:
    """An estimate H of the inverse Hessian, from the last few moves s and changes y of gradient.

    With the pairs as the rows of S and Y, and R the upper triangle of SYᵀ, the two loops of L-BFGS
    become five products with a matrix. A new pair overwrites the oldest, so this is mutable.
    """

    def __init__(self, n: int) -> None:
        # A step should cost about one evaluation.
        room = min(max(200_000 // (n or 1), 3 if n > 200_000 else 5), 40)
        self._S, self._Y = np.empty((room, n)), np.empty((room, n))
        self._inverse_R, self._products = np.zeros((room, room)), np.zeros(room)
        self.count = 0
        self._stretch = 1.0

    @property
    def last_pair(self) -> tuple[Array, Array]:
        """The newest s and y."""
        last = (self.count - 1) % len(self._S)
        return self._S[last], self._Y[last] / self._stretch

    def forget(self) -> None:
        """Drop all pairs."""
        self.count, self._stretch = 0, 1.0
        self._inverse_R[:] = 0.0

    def stretch(self, factor: float) -> None:
        """Multiply H by `factor`."""
        self._stretch *= factor

    def learn(self, s: Array, y: Array) -> None:
        """Add a pair, unless it shows no positive curvature."""
        y = y if self._stretch == 1 else self._stretch * y
        if not (product := s @ y) > 0:
            return
        row, used = self.count % len(self._S), min(self.count + 1, len(self._S))
        self._S[row], self._Y[row], self._products[row] = s, y, product
        inverse = self._inverse_R[:used, :used]
        inverse[row] = inverse[:, row] = 0.0
        inverse[:, row] = (inverse @ (self._S[:used] @ y)) / -product
        inverse[row, row] = 1 / product
        self.count += 1

    def times(self, g: Array, guess: Callable[[Array], Array] | None, to_scale: bool) -> Array:
        """H·g. `guess` is H before any pair; unless it is `to_scale`, the last pair scales it."""
        guess = guess or np.asarray
        if not self.count:
            return guess(g)
        used, last = min(self.count, len(self._S)), (self.count - 1) % len(self._S)
        S, Y, inverse = self._S[:used], self._Y[:used], self._inverse_R[:used, :used]
        alpha = inverse @ (S @ g)
        r = guess(g - alpha @ Y)
        if to_scale:
            r = r / self._stretch
        else:
            r *= self._products[last] / (Y[last] @ guess(Y[last]))
        r += ((self._products[:used] * alpha - Y @ r) @ inverse) @ S
        return r if self._stretch == 1 else self._stretch * r
