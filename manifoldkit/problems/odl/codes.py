"""The ℓ1 norm of the codes R = Y·B, its zeros, and its curvature."""

import copy
import math
from functools import cached_property, partial
from typing import Self

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from ..exact_finish import Linearization, Residuals, SumOfNorms
from ..samples import blocks, evenly_spaced, sum_over_blocks


class SparseCodes(SumOfNorms):
    """What the steps know of a dictionary problem, whose cost is ‖Y·B‖₁ + penalty(B).

    A point has a column for each atom. If it has one row more than it has columns, the last row
    is the offset of the codes.
    """

    Y: Array
    trusted = True
    search_components = False  # negating an atom crosses to the other one at the same cost
    orthogonal = True
    residual_scale = 1.0
    precision = 5e-12
    typical_slope = 0.19
    _last_cost: tuple[Array, float] | None = None

    def penalty(self, point: Array) -> tuple[float, Array | float]:
        """A smooth term of the cost, and its gradient."""
        return 0.0, 0.0

    def cost(self, point: Array) -> float:
        """The last answer is kept, as each stage starts where the one before it ended."""
        if not ((last := self._last_cost) and np.array_equal(point, last[0])):
            sizes = (np.abs(R := Y @ point, out=R).sum() for Y in blocks(self.Y))
            last = self._last_cost = point.copy(), float(sum(sizes)) + self.penalty(point)[0]
        return last[1]

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        def terms(Y: Array) -> tuple[float, Array]:
            codes = Y @ point
            return float(np.abs(codes).sum()), Y.T @ np.sign(codes)

        (cost, gradient), (penalty, slope) = sum_over_blocks(self.Y, terms), self.penalty(point)
        return cost + penalty, gradient + slope

    @cached_property
    def scale(self) -> float:
        """The size of a typical entry of Y, and the unit of residuals and widths."""
        return norm(self.Y) / math.sqrt(self.Y.size) or 1.0

    @cached_property
    def single(self) -> Array:
        """Y / `scale` in single precision, in which a pass takes half the time."""
        out = np.empty(self.Y.shape, np.float32)
        return np.multiply(self.Y, 1 / self.scale, out=out, casting="same_kind")

    @property
    def zero_level(self) -> float:  # type: ignore[override]
        """Such a code has its kink within 2e-7. That covers data stored in single precision."""
        return 2e-7 * math.sqrt(self.Y.shape[1])

    def residuals(self, point: Array) -> Residuals:
        return CodeResiduals(self, point)

    def with_samples(self, Y: Array) -> Self:
        """The same problem on other samples."""
        other = copy.copy(self)
        other.Y = Y
        for cached in ("scale", "single", "probe", "few", "_moments", "_last_cost"):
            vars(other).pop(cached, None)
        return other

    def thinned(self, count: float) -> Self:
        """The same problem on `count` samples, or as many more as it takes to see rare atoms."""
        part = self.with_samples(evenly_spaced(self.Y, count))
        if part.Y is self.Y:
            return part
        margin = np.linalg.eigvalsh(part._moments - 0.2 * self._moments)[0]
        return part if margin > -1e-5 else self.thinned(4 * count)

    @cached_property
    def _moments(self) -> Array:
        return self.single.T @ self.single / len(self.Y)

    @cached_property
    def few(self) -> Self:
        """The same problem on a third of the usual 10·D^1.5 samples, which is mostly enough."""
        return self.thinned(max(3.3 * (self.Y.shape[1] - 1) ** 1.5, 1000))

    @cached_property
    def probe(self) -> Array:
        """A few distinct samples, in units of `scale`. Copies of one would pass for sparsity."""
        D = self.Y.shape[1]
        fingerprints = (self.Y @ (np.cos(np.arange(D)) / self.scale)).round(9)
        distinct = np.unique(fingerprints, return_index=True)[1]
        return self.Y[evenly_spaced(distinct, 2 * D + 250)] / self.scale

    def small_codes(self, point: Array) -> Array:
        """For each atom, the size that 15% of the codes stay below, beyond those it can fit."""
        codes = (point.T @ self.probe.T).astype(np.float32)
        count = int(min(0.15 + 0.5 * len(point) / len(self.Y), 0.5) * len(self.probe))
        # Codes of one sign push the offset aside. Their zeros then cluster, but not around zero.
        codes.sort()
        cluster = (codes[:, count:] - codes[:, : len(self.probe) - count]).min(axis=1)
        return np.minimum(np.sort(np.abs(codes))[:, count], 1.5 * cluster if count > 20 else np.inf)

    def point_of(self, atoms: Array) -> Array:
        """The point with these orthonormal atoms."""
        return atoms

    def newton_step(self, point: Array, curvature: Array, gradient: Array) -> Array:
        """H⁻¹·gradient, if `curvature[i, j]` is that of adding the codes i to the codes j.

        Codes are nearly independent, and so the Hessian H is nearly diagonal in these moves
        (Ablin, Cardoso and Gramfort, 2018). A rotation makes the moves (i, j) and (j, i) at once.
        """
        D = point.shape[1]
        B, pairs = point[:D], curvature[:D]
        turn = B.T @ gradient[:D] / ((pairs + pairs.T) / 2 if self.orthogonal else pairs)
        step = np.concatenate([B @ turn, gradient[D:] / curvature[D:]])
        return self.manifold.projection(point, step)


def density(codes: Array) -> Array:
    """For each column, ‖·‖₁²/‖·‖₂², scaled to be the share of Gaussian codes among zeros."""
    mass, energy = np.einsum("ij->j", np.abs(codes)), np.einsum("ij,ij->j", codes, codes)
    return math.pi / 2 * mass**2 / (len(codes) * energy + 1e-30)


def energies(codes: Array, Y: Array, weights: Array) -> Array:
    """At (i, j), the sum of the squared codes i, under the samples' weights for atom j.

    The column of `Y` for an offset, if any, counts as one more code. `codes` is overwritten.
    """
    squares = np.square(codes, out=codes), np.square(Y[:, codes.shape[1] :], dtype=codes.dtype)
    return np.concatenate([each.T @ weights for each in squares], dtype=float)


class CodeResiduals(Residuals):
    """The codes at one point. Once computed, tiny ones keep their digits in single precision."""

    def __init__(self, problem: SparseCodes, point: Array) -> None:
        self.problem, self.point, self.scale = problem, point, problem.scale
        self.tangent = partial(problem.manifold.projection, point)
        self.codes = np.empty((len(problem.Y), point.shape[1]), np.float32)
        done = 0
        for Y in blocks(problem.Y):
            self.codes[done : (done := done + len(Y))] = Y @ (point / self.scale)
        self.norms = np.abs(self.codes)
        self.n_free = problem.manifold.dim // point.shape[1]

    def linearize(self, chosen: Array) -> Linearization:
        rows = np.flatnonzero(chosen.any(axis=1))
        Y, codes = self.problem.single.take(rows, axis=0), self.codes.take(rows, axis=0)
        mask = chosen.take(rows, axis=0).astype(np.float32)
        values, curvature = codes * mask, energies(codes, Y, mask)
        curvature += 1e-9 * curvature.max() + 1e-30

        def times(V: Array) -> Array:
            moved = Y @ V.astype(np.float32)
            return np.multiply(moved, mask, out=moved)

        def transposed_times(S: Array) -> Array:
            return self.tangent((Y.T @ S).astype(float))

        def solve(G: Array, tolerance: float) -> Array:
            """Conjugate gradients, as far as single precision allows."""
            enough, V, direction, last = max(tolerance, 3e-6) * norm(G), 0 * G, 0 * G, math.inf
            for _ in range(30):
                guess = self.problem.newton_step(self.point, curvature, G)
                direction = guess + (slope := float(np.vdot(G, guess))) / last * direction
                image = transposed_times(times(direction))
                if not (bend := np.vdot(direction, image)) > 1e-7 * slope:  # no zero resists it
                    break
                V, G, last = V + slope / bend * direction, G - slope / bend * image, slope
                if norm(G) <= enough:
                    break
            return V

        return Linearization(values, times, transposed_times, solve)

    def gradient_without(self, chosen: Array) -> Array:
        signs = np.copysign(~chosen, self.codes, dtype=np.float32)
        slope = self.problem.penalty(self.point)[1] / self.scale
        return self.tangent((self.problem.single.T @ signs).astype(float) + slope)

    def norms_of(self, values: Array) -> Array:
        return np.abs(values)
